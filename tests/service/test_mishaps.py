"""Ordinary trouble with the stores, on real parts."""

import asyncio
import os
import re
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from cldssm_service.store.base import Change, Stamp
from cldssm_service.worker.polling import work_from_store
from cldssm_service.worker.queue import work_from_queue
from tests.support.api import Api, at, checked, hourly
from tests.support.neighbours import fill, small_disk
from tests.support.processes import START_SECONDS, RedisServer, cldssm, wait_until

MANUAL = Path(__file__).parents[2] / "docs" / "operations.md"


def work_until(service, condition, loop=work_from_queue):
    """Run a worker's loop beside the API until the coroutine function `condition` gives something true."""

    async def work():
        stop = asyncio.Event()
        working = asyncio.create_task(loop(service.store, service.config, stop))
        try:
            async with asyncio.timeout(START_SECONDS):
                while not await condition() and not working.done():
                    await asyncio.sleep(0.05)
        finally:
            stop.set()
            await working

    service.run(work())


def drain(service, loop=work_from_queue):
    async def idle():
        return not await service.store.busy()

    work_until(service, idle, loop)


def with_tasks(service, *names):
    """Streams with one closed task of 30 rows, and 10 open rows."""
    apis = [Api(service.http, name) for name in names]
    for api in apis:
        api.ingest(hourly(0, 30), close=True)
        api.ingest(hourly(30, 40))
    return apis


def check_that_a_full_store_can_be_freed(service, learned, discarded, deleted, loop):
    assert "full" in checked(service.http.get("/health"), 503)["detail"]
    learned.ingest(hourly(40, 41), status=503)
    Api(service.http, "new").ingest(hourly(0, 1), status=503)
    assert discarded.call("DELETE", "/tasks/1")["discarded"]
    discarded.call("DELETE", "/rows", first=at(35))
    assert discarded.describe()["raw_rows"] == 5
    deleted.delete()
    drain(service, loop)
    assert (learned.job(1)["status"], learned.job(1)["error"], learned.describe()["raw_rows"]) == ("done", None, 10)
    assert service.run(service.store.count()) == 2


def test_a_full_disk_says_so_can_be_freed_and_recovers(in_process, tmp_path):
    with small_disk(tmp_path / "disk", 64) as disk:
        service = in_process(data_dir=disk / "data")
        apis = with_tasks(service, "learned", "discarded", "deleted")
        filler = fill(disk)
        check_that_a_full_store_can_be_freed(service, *apis, work_from_store)
        filler.unlink()
        checked(service.http.get("/health"))
        assert apis[0].ingest(hourly(40, 41))["accepted"] == 1


def test_deleting_a_stream_larger_than_the_reserve_frees_a_full_disk(in_process, tmp_path):
    with small_disk(tmp_path / "disk", 128) as disk:
        service = in_process(data_dir=disk / "data")
        store, stamp = service.store, Stamp("id", 0, 0)
        for change in [Change(record=b"record", put={str(n): os.urandom(2**22)}) for n in range(12)]:
            assert service.run(store.commit("large", stamp, change))
            stamp = change.after(stamp)
        service.run(store.scrub(1))
        fill(disk)
        checked(service.http.get("/health"), 503)
        assert service.run(store.delete("large"))
        checked(service.http.get("/health"))


def test_a_job_that_meets_a_full_disk_waits_and_then_succeeds(in_process, tmp_path, monkeypatch):
    async def fill_after_the_claim(commits):
        try:
            return await commit_many(commits)
        finally:
            tries.append(commits)
            if len(tries) == 1:
                await asyncio.to_thread(leave_no_room)
            elif sum(bool(commit.change.put) for batch in tries for commit in batch) == 2:
                (disk / "filler").unlink(missing_ok=True)

    def leave_no_room():
        with closing(sqlite3.connect(disk / "data" / "cldssm.sqlite")) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (disk / "data" / "cldssm.reserve").unlink()
        fill(disk)

    with small_disk(tmp_path / "disk", 64) as disk:
        service, tries = in_process(data_dir=disk / "data"), []
        (api,), commit_many = with_tasks(service, "s"), service.store.commit_many
        monkeypatch.setattr(service.store, "commit_many", fill_after_the_claim)
        drain(service, work_from_store)
        assert not (disk / "filler").exists()
        assert [api.job(1)[key] for key in ("status", "attempts", "error")] == ["done", 1, None]


def test_a_redis_at_maxmemory_says_so_can_be_freed_and_recovers(in_process, tmp_path):
    with RedisServer(tmp_path) as redis:
        apis = with_tasks(service := in_process(redis_url=redis.url), "learned", "discarded", "deleted")
        redis.call("CONFIG SET", "maxmemory", "1")
        in_process(redis_url=redis.url)  # a start succeeds too
        check_that_a_full_store_can_be_freed(service, *apis, work_from_queue)
        redis.call("CONFIG SET", "maxmemory", "0")
        checked(service.http.get("/health"))
        assert apis[0].ingest(hourly(40, 41))["accepted"] == 1


def test_after_a_failover_the_api_and_the_worker_find_the_new_primary(in_process, tmp_path):
    """The service knows one address, which moves to the promoted replica and leaves old connections open."""

    def point_at(server):
        address.unlink(missing_ok=True)
        address.symlink_to(server.folder / "s")

    def close_a_task():
        assert [api.http.get("/health").status_code for _ in range(2)] == [503, 200]
        api.ingest(hourly(30, 40), close=True)

    async def fail_over_and_wait():
        if old.call("ROLE")[0] == b"master":
            await asyncio.sleep(0.5)  # the worker connects
            old.call("FAILOVER")
            await asyncio.to_thread(wait_until, lambda: new.call("ROLE")[0] == b"master", "the promotion")
            point_at(new)
            await asyncio.to_thread(close_a_task)
        return not await service.store.busy()

    address, folders = tmp_path / "s", [tmp_path / name for name in "ab"]
    old, new = (RedisServer(at, "--unixsocket", at / "s", "--repl-diskless-sync-delay", 0) for at in folders)
    with old, new:
        new.call("REPLICAOF", "127.0.0.1", old.port)
        wait_until(lambda: old.call("WAIT", 1, 100), "the replica")
        point_at(old)
        service, api = (
            in_process(redis_url=f"unix://{address}"),
            Api(in_process(redis_url=f"unix://{address}").http, "s"),
        )
        api.ingest(hourly(0, 30))
        work_until(service, fail_over_and_wait)
        assert (api.job(1)["status"], api.job(1)["rows"]) == ("done", 40)


@pytest.mark.parametrize(
    ("withheld", "warning"),
    [
        ([], None),
        (["resetchannels"], "needs the channels &cldssm-jobs:*"),
        (["resetchannels", "&cldssm*"], "&cldssm-jobs:cancel:*"),
        (["-info"], "see that its maxmemory-policy is noeviction"),
    ],
)
def test_the_manuals_redis_user_works_and_a_missing_right_is_named(in_process, tmp_path, caplog, withheld, warning):
    (rules,) = re.findall(r"ACL SETUSER cldssm (.*)", MANUAL.read_text())
    with RedisServer(tmp_path) as redis:
        redis.call("ACL SETUSER", "cldssm", *rules.split(), *withheld)
        service = in_process(redis_url=redis.url.replace("//", "//cldssm:PASSWORD@"))
        (api,) = with_tasks(service, "s")
        api.ingest(hourly(40, 41), key="receipt")
        drain(service)
        service.run(service.store.scrub(1))
        assert api.job(1)["status"] == "done"
        api.delete()
        warned = [f"{record.message} {getattr(record, 'cause', '')}" for record in caplog.records]
        assert any(warning in text for text in warned) if warning else (warned, redis.call("ACL LOG")) == ([], [])


def test_a_backup_under_writes_restores_one_instant(in_process, tmp_path):
    def write():
        hour = 40
        while not backed_up.is_set():
            api.ingest(hourly(hour, hour := hour + 1))
        return hour

    service, backed_up = in_process(stream_defaults={"auto_close": False, "training": {"steps": 1}}), threading.Event()
    (api,), command = with_tasks(service, "s"), cldssm("backup", tmp_path / "copy", "--data-dir", tmp_path)
    assert service.work("s")
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        ended = subprocess.run(command, capture_output=True, text=True)
        backed_up.set()
    assert ended.returncode == 0, ended.stderr
    restored = Api(in_process(data_dir=tmp_path / "copy").http, "s")
    rows = restored.describe()["rows"]
    assert 40 < rows <= writing.result()
    api.call("DELETE", "/rows", first=at(rows))
    assert restored.numbers() == api.numbers()
    assert "already holds streams" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_long_reader_stalls_no_write_and_the_log_is_truncated_after_it(in_process, tmp_path):
    service, log = in_process(), tmp_path / "cldssm.sqlite-wal"
    kept, deleted = with_tasks(service, "kept", "deleted")
    with closing(sqlite3.connect(tmp_path / "cldssm.sqlite")) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM log;")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("cldssm_service.store.sqlite.writer.LOCK_SECONDS", 3600)  # a stall would be for good
            deleted.delete()
            service.run(service.store.scrub(1))
            assert kept.ingest(hourly(40, 41))["accepted"] == 1
        assert log.stat().st_size
        reader.rollback()
        wait_until(lambda: not log.stat().st_size, "the truncation", 30)
