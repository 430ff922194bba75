"""A million rows and 10,000 forecasts through one stream, watching the memory and the disk. Linux only.

python -m benchmarks.soak [--rows 1000000]
"""

import argparse
import json
import tempfile

from benchmarks.serving import MEBIBYTE, Connection, body, resident_bytes
from tests.support.processes import Server

BATCH_ROWS = 1000
FORECASTS_PER_BATCH = 10
REPORTS = 10


def report(server, http):
    """Once the worker has caught up, so that the figures are comparable."""
    latest = json.loads(http.call("GET", "/tasks"))["tasks"][-1]["number"]
    assert json.loads(http.call("GET", f"/tasks/{latest}?wait=3600"))["status"] == "done"
    state, (worker,) = json.loads(http.call("GET", "/streams/default")), server.children()
    disk = sum(path.stat().st_size for path in server.data_dir.iterdir())
    sizes = (f"{size / MEBIBYTE:.1f}" for size in (resident_bytes(server.child.pid), resident_bytes(worker), disk))
    print(f"{state['rows']:,}", state["tasks_closed"], f"{state['state_bytes']:,}", *sizes, sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, Connection(server.url) as http:
        http.create("default")
        print("rows | tasks | state bytes | API MiB | worker MiB | disk MiB")
        for end in range(BATCH_ROWS, rows + 1, BATCH_ROWS):
            assert json.loads(http.call("POST", "/ingest", body(end - BATCH_ROWS, end)))["accepted"] == BATCH_ROWS
            for number in range(FORECASTS_PER_BATCH):
                http.call("GET", f"/forecast?horizon={200 - number}")
            if end % (rows // REPORTS) == 0:
                report(server, http)


if __name__ == "__main__":
    main()
