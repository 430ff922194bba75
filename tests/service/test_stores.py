"""One contract, over every store."""

import asyncio
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest

from cldssm_service.config import ServerConfig
from cldssm_service.errors import StartupError, UnavailableError
from cldssm_service.store import open_store
from cldssm_service.store.base import Change, Reading, Receipt, Stamp
from tests.support.processes import RedisServer, wait_until

pytestmark = pytest.mark.anyio

SECRET = b"a row that must leave the disk"


@pytest.fixture(params=["sqlite", "redis_url", "cluster_url"])
def config(request, tmp_path):
    if request.param == "sqlite":
        return ServerConfig(data_dir=tmp_path)
    return ServerConfig(redis_url=request.getfixturevalue(request.param))


@pytest.fixture
async def store(config):
    async with open_store(config) as store:
        yield store
        for name in await store.outlines():
            await store.delete(name)


async def commit(store, stamp, name="s", **writes):
    change = Change(**writes)
    assert await store.commit(name, stamp, change)
    return change.after(stamp)


async def create(store, name="s", **writes):
    return await commit(store, Stamp(uuid4().hex, 0, 0), name, record=b"first", **writes)


async def test_an_unknown_stream_reads_as_none(store):
    await store.ping()
    assert await store.read("s") is None
    assert await store.record("s") is None
    assert not await store.delete("s")
    assert (await store.count(), await store.outlines(), await store.busy()) == (0, {}, [])


async def test_a_commit_is_there_for_another_client(store, config):
    stamp = await create(store, append=b"\x00\xff", put={"model": b"weights"}, outline=b"brief")
    async with open_store(config) as other:
        assert await other.read("s") == Reading(Stamp(stamp.id, 1, 1), b"first", [b"\x00\xff"])
        assert await other.outlines() == {"s": b"brief"}
        assert await other.record("s") == (stamp, b"first")
        assert await other.blob("s", stamp.id, "model") == b"weights"


async def test_a_reader_gets_only_what_it_lacks(store):
    known = await create(store, append=b"a")
    assert await store.read("s", known) == Reading(known, None, [])
    stamp = await commit(store, known, append=b"b")
    assert await store.read("s", known) == Reading(stamp, None, [b"b"])
    stamp = await commit(store, stamp, record=b"second")
    assert await store.read("s", known) == Reading(stamp, b"second", [b"b"])


async def test_a_stale_commit_writes_nothing(store):
    created = await create(store)
    appended = await commit(store, created, append=b"a")
    stamp = await commit(store, appended, record=b"second")
    change = Change(record=b"x", append=b"x", put={"x": b"x"}, receipt=Receipt("x", b"x", 60))
    for stale in (created, appended, stamp._replace(length=0), stamp._replace(id="other"), Stamp("other", 0, 0)):
        assert not await store.commit("s", stale, change)
    assert await store.read("s") == Reading(stamp, b"second", [b"a"])
    assert await store.blob("s", stamp.id, "x") is None
    assert await store.receipt("s", stamp.id, "x") is None
    assert await store.count() == 1


async def test_one_of_many_rivals_wins(store):
    stamp = await create(store)
    won = await asyncio.gather(*(store.commit("s", stamp, Change(append=b"%d" % n)) for n in range(200)))
    assert sum(won) == 1
    assert (await store.read("s")).entries == [b"%d" % won.index(True)]


async def test_the_head_is_replaced_while_the_tail_grows(store):
    seen = await commit(store, await create(store, append=b"a"), append=b"b")
    await commit(store, seen, append=b"c")
    await commit(store, seen, record=b"second", trim=2, prepend=b"rest of b", any_length=True)
    stamp, _, entries = await store.read("s")
    assert (stamp.length, entries) == (2, [b"rest of b", b"c"])
    stamp = await commit(store, stamp, record=b"third", trim=2)
    stamp = await commit(store, stamp, record=b"fourth", prepend=b"d", append=b"e")
    assert await store.read("s") == Reading(stamp, b"fourth", [b"d", b"e"])


async def test_blobs_are_put_and_dropped(store):
    stamp = await create(store, put={"old": b"1", "record": b"2"})
    await commit(store, stamp, record=b"second", put={"new": b"3"}, drop=["old"])
    assert [await store.blob("s", stamp.id, key) for key in ("old", "record", "new")] == [None, b"2", b"3"]


async def test_a_receipt_expires(store):
    stamp = await create(store, receipt=Receipt("brief", b"1", 0.001))
    await asyncio.sleep(0.01)
    await commit(store, stamp, receipt=Receipt("lasting", b"2", 60))
    assert [await store.receipt("s", stamp.id, key) for key in ("brief", "lasting")] == [None, b"2"]


async def test_nothing_of_a_deleted_stream_reaches_its_successor(store):
    old = await create(store, append=b"a", put={"model": b"1"}, receipt=Receipt("key", b"1", 60), busy=True)
    assert await store.delete("s")
    assert not await store.commit("s", old, Change(record=b"back"))
    new = await create(store)
    assert not await store.commit("s", old, Change(record=b"late", busy=True, any_length=True))
    assert await store.read("s") == Reading(new, b"first", [])
    for stream_id in (old.id, new.id):
        assert await store.blob("s", stream_id, "model") is None
        assert await store.receipt("s", stream_id, "key") is None
    assert (await store.count(), await store.busy()) == (1, [])


async def test_busy_follows_the_record(store):
    stamp = await commit(store, await create(store), record=b"work", busy=True)
    stamp = await commit(store, stamp, append=b"a")
    assert await store.busy() == ["s"]
    await commit(store, stamp, record=b"rest")
    assert await store.busy() == []


async def test_any_text_is_a_name(store):
    names = ["a:b{c}", "{}", "a b", "a%20b", "../x", "*", "x'; DROP TABLE streams; --", "Ünï ☃"]
    for name in names:
        await create(store, name, append=name.encode(), busy=True)
    assert sorted(await store.outlines()) == sorted(await store.busy()) == sorted(names)
    assert [(await store.read(name)).entries for name in names] == [[name.encode()] for name in names]
    await store.scrub(every=1)


def on_disk(folder):
    return any(SECRET in path.read_bytes() for path in folder.rglob("*") if path.is_file())


async def test_trimmed_rows_leave_the_data_folder(tmp_path):
    async with open_store(ServerConfig(data_dir=tmp_path)) as store:
        stamp = await create(store, append=SECRET * 1000)
        assert on_disk(tmp_path)
        await commit(store, stamp, record=b"second", trim=1)
        assert not on_disk(tmp_path)


async def test_trimmed_rows_leave_the_append_only_file(redis_server, redis_url):
    wait_until(lambda: not redis_server.call("INFO")["aof_rewrite_in_progress"], "an earlier test's rewrite")
    async with open_store(ServerConfig(redis_url=redis_url)) as store:
        await commit(store, await create(store, append=SECRET), record=b"second", trim=1)
        assert on_disk(redis_server.folder)
        await store.scrub(every=60)
    wait_until(lambda: len(list(redis_server.folder.rglob("*.incr.aof"))) == 1, "the rewrite")
    wait_until(lambda: not redis_server.call("INFO")["aof_rewrite_in_progress"], "the rewrite")
    wait_until(lambda: len(list(redis_server.folder.rglob("*.base.*"))) == 1, "the old files to go")
    assert not on_disk(redis_server.folder)


async def test_a_redis_that_evicts_is_refused_and_a_full_one_writes_nothing(tmp_path):
    with RedisServer(tmp_path, "--maxmemory-policy", "allkeys-lru") as redis:
        config = ServerConfig(redis_url=redis.url)
        with pytest.raises(StartupError, match="set maxmemory-policy noeviction"):
            await open_store(config).__aenter__()
        redis.call("CONFIG SET", "maxmemory-policy", "noeviction")
        async with open_store(config) as store:
            stamp = await create(store, append=b"a")
            redis.call("CONFIG SET", "maxmemory", "1")
            with pytest.raises(UnavailableError, match="maxmemory"):
                await store.commit("s", stamp, Change(record=b"second", trim=1, append=b"b"))
            assert await store.read("s") == Reading(stamp, b"first", [b"a"])
            assert await store.delete("s")


async def test_a_newer_or_damaged_data_file_is_refused(tmp_path):
    path = tmp_path / "cldssm.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StartupError, match="newer release"):
        await open_store(ServerConfig(data_dir=tmp_path)).__aenter__()
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(StartupError, match="damaged"):
        await open_store(ServerConfig(data_dir=tmp_path)).__aenter__()
