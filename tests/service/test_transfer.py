"""Export and import, and what earlier releases have stored."""

import json
import shutil
from pathlib import Path

import pytest

from cldssm_service.streams import transfer
from cldssm_service.streams.record import FORMAT
from tests.support.api import Api, hourly

FIXTURES = Path(__file__).parent / "fixtures"
FORMATS = range(1, FORMAT + 1)


@pytest.fixture(scope="module")
def exported(http):
    api = Api(http, "to be exported")
    api.put(controls=["heat"])
    api.learn(hourly(0, 30, heat=1))
    api.ingest(hourly(30, 35, heat=2), task="open")
    return api, api.export()


def test_a_stream_moves_between_the_stores_with_its_pending_task(exported, in_process, redis_url, api):
    source, file = exported
    service = in_process(redis_url=redis_url)
    moved = Api(service.http, source.name)
    assert moved.import_(file) == source.describe()
    assert moved.numbers() == source.numbers()
    assert "already" in moved.import_(file, 409)["detail"]
    moved.ingest(hourly(35, 50, heat=1), close=True)
    api.import_(moved.export())
    assert service.work(moved.name)
    assert api.job(2, wait=300)["status"] == "done"
    assert api.numbers() == moved.numbers()


def repacked(file, change):
    return transfer.pack(change(transfer.unpack(file)))


def with_record(file, **changes):
    return repacked(file, lambda parts: parts | {"record": json.dumps(json.loads(parts["record"]) | changes).encode()})


DAMAGE = {
    "not an exported stream": lambda file: b"time,load\n",
    "damaged or cut short": lambda file: file[:-1],
    "damaged or cut": lambda file: file[:999] + bytes([file[999] ^ 1]) + file[1000:],
    "newer release (format 2)": lambda file: file.replace(b"\n\x01\x00", b"\n\x02\x00", 1),
    "newer release (format 7)": lambda file: with_record(file, format=7),
    "record is damaged": lambda file: with_record(file, jobs=1),
    "file is damaged": lambda file: with_record(file, state="absent"),
    "other columns": lambda file: with_record(file, settings={"targets": ["load"]}),
    "rows are damaged": lambda file: repacked(file, lambda parts: parts | {"log": parts["log"][:-1]}),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_or_newer_file_is_refused_by_name(exported, api, cause):
    assert cause in api.import_(DAMAGE[cause](exported[1]), 422)["detail"]
    api.describe(404)


@pytest.mark.parametrize("version", FORMATS)
@pytest.mark.parametrize("kind", ["export", "data folder"])
def test_what_each_format_stored_still_opens_and_learns(in_process, tmp_path, kind, version):
    folder = FIXTURES / f"format-{version}"
    if kind == "data folder":
        shutil.copy(folder / "cldssm.sqlite", tmp_path)
    service = in_process()
    api = Api(service.http, "kept")
    if kind == "export":
        api.import_((folder / "stream.cldssm").read_bytes())
    expected = json.loads((folder / "forecast.json").read_text())
    answer = api.forecast()
    assert (answer["time"], answer["controls"]) == (expected["time"], "given")
    assert answer["forecast"]["load"]["mean"] == pytest.approx(expected["forecast"]["load"]["mean"], rel=1e-3)
    assert service.work("kept")
    assert [job["status"] for job in api.jobs()] == ["done", "done"]
