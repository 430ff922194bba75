"""Export and import, and what earlier releases have stored."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from cldssm.storage.archive import FORMAT_VERSION
from cldssm_service.streams import transfer
from tests.support.api import Api, at, hourly

FIXTURES = Path(__file__).parent / "fixtures"
FORMATS = range(1, FORMAT_VERSION + 1)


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
    "newer release (format 9)": lambda file: file.replace(b"\n%c\x00" % FORMAT_VERSION, b"\n\x09\x00", 1),
    "newer release (format 7)": lambda file: with_record(file, format=7),
    "record is damaged": lambda file: with_record(file, jobs=1),
    "file is damaged": lambda file: with_record(file, lineage=[{"state": "absent"}]),
    "other columns": lambda file: with_record(file, settings={"targets": ["load"]}),
    "rows are damaged": lambda file: repacked(file, lambda parts: parts | {"log": parts["log"][:-1]}),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_or_newer_file_is_refused_by_name(exported, api, cause):
    assert cause in api.import_(DAMAGE[cause](exported[1]), 422)["detail"]
    api.describe(404)


def error_of(answer):
    """Against the rows that would have followed the fixture's."""
    return np.abs(np.subtract(answer["forecast"]["load"]["mean"], [row["load"] for row in hourly(85, 109)])).mean()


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
    assert error_of(answer) < 1.25 * error_of(expected) + 0.1
    state = api.describe()
    assert (state["rows"], state["raw_rows"], state["horizon"], state["open_task"]["name"]) == (85, 25, 8, "open")
    assert [(version["version"], version["last_time"]) for version in state["versions"]] == [(1, at(59))]
    assert service.work("kept")
    assert [job["status"] for job in api.jobs()] == ["done", "done"]
    assert api.rollback()["model_version"] == 1
    assert api.ingest(hourly(50, 80, heat=1))["accepted"] == 20


def test_the_versions_that_format_1_kept_can_all_be_restored(in_process):
    """The fixture's one version stands for three, of which the last was rolled back."""
    parts = transfer.unpack((FIXTURES / "format-1" / "stream.cldssm").read_bytes())
    record = json.loads(parts.pop("record"))
    learned, state = record["jobs"][0], parts[record["state"]]
    versions = [{"version": number, "task": number, "state": f"kept {number}"} for number in (1, 2, 3)]
    jobs = [learned | {"number": number} for number in (1, 2, 3)]
    record |= {"versions": versions, "model_version": 2, "jobs": jobs, "tasks_closed": 3}
    parts |= {version["state"]: state for version in versions} | {"record": json.dumps(record).encode()}
    del parts["log"]
    api = Api(in_process().http, "s")
    kept = api.import_(transfer.pack(parts))["versions"]
    assert [(version["version"], version["undone"]) for version in kept] == [(1, False), (2, False), (3, True)]
    assert [job["undone"] for job in api.jobs()] == [False, False, True]
    for number in (3, 1, 2):
        assert api.rollback(version=number)["model_version"] == api.forecast()["model_version"] == number
