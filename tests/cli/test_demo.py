import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pandas as pd

from cldssm_service.demo.feed import HISTORY_ROWS, STREAM
from cldssm_service.demo.simulation import simulate
from tests.support.api import Api
from tests.support.processes import START_SECONDS, Process, cldssm, wait_until


def test_the_demo_learns_keeps_feeding_and_leaves_nothing_behind(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    real_setup = {"CLDSSM_REDIS_URL": f"unix://{tmp_path}/absent", "CLDSSM_DATA_DIR": str(temporary / "real")}
    with Process(cldssm("demo"), tmp_path / "log", {"TMPDIR": str(temporary)} | real_setup) as demo:
        wait_until(lambda: "Ctrl-C" in demo.log.read_text() or demo.child.poll() is not None, "the address")
        said = demo.log.read_text()
        assert "simulated" in said
        with httpx.Client(base_url=re.search(r"http://\S+", said)[0], trust_env=False, timeout=START_SECONDS) as http:
            api = Api(http, STREAM)
            assert api.job(3, wait=START_SECONDS)["status"] == "done"
            wait_until(lambda: api.describe()["rows"] > HISTORY_ROWS, "a live row")
            assert api.forecast()["controls"] == "given"
            assert all(band["skill"] > 0 for band in api.describe()["performance"]["load"])
        (worker,) = demo.children()
        os.killpg(demo.child.pid, signal.SIGINT)  # as a terminal does
        assert demo.child.wait(START_SECONDS) == 0
        assert subprocess.run(["ps", "-p", str(worker)], capture_output=True).returncode == 1
    assert demo.log.read_text() == said
    assert [path.name for path in temporary.iterdir()] == []


def test_the_demo_refuses_a_port_that_is_in_use(run):
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "leave out --port" in run("demo", "--port", other.getsockname()[1], code=1).stderr


def test_a_simulated_row_does_not_depend_on_its_batch():
    singly = pd.concat([simulate(row, row + 1) for row in range(450, 550)], ignore_index=True)
    pd.testing.assert_frame_equal(singly, simulate(450, 550))


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "cldssm_service.cli", "demo", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "simulated" in shown.stdout
    assert not re.findall(r"\| +(torch|numba|pandas|httpx)$", shown.stderr, re.MULTILINE)
