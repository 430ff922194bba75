"""Write the tests' fixture of the present storage format: `python -m scripts.make_format_fixture`.

Run it when a release brings a new format. The fixture of a released format never changes.
"""

import json
from pathlib import Path

from cldssm.storage.archive import FORMAT_VERSION
from tests.support.api import Api, at, hourly
from tests.support.in_process import InProcess

folder = Path(__file__).parents[1] / "tests" / "service" / "fixtures" / f"format-{FORMAT_VERSION}"
folder.mkdir(exist_ok=True)
(folder / "cldssm.sqlite").unlink(missing_ok=True)
with InProcess(data_dir=folder) as service:
    api = Api(service.http, "kept")
    api.put(controls=["heat"], horizon=8)
    api.ingest(hourly(0, 60, heat=1), task="learned", close=True)
    service.work(api.name)
    api.ingest(hourly(60, 80, heat=2), task="queued", close=True)
    api.ingest(hourly(80, 85, heat=1), task="open")
    api.call("POST", "/controls", {"controls": [{"time": at(hour), "heat": 2} for hour in range(85, 109)]})
    (folder / "stream.cldssm").write_bytes(api.export())
    (folder / "forecast.json").write_text(json.dumps(api.forecast()) + "\n")
for scratch in ("cldssm.lock", "cldssm.reserve"):
    (folder / scratch).unlink()
