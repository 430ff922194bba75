"""One contract, over every store."""

import asyncio
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest

from cldssm.errors import InvalidInputError
from cldssm_service.config import ServerConfig
from cldssm_service.errors import StartupError, UnavailableError
from cldssm_service.limits import KEPT_INCIDENTS
from cldssm_service.store import open_store
from cldssm_service.store.base import Change, Commit, KeptAnswer, Reading, Stamp
from cldssm_service.store.redis import feed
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
        await asyncio.gather(*map(store.delete, await store.outlines()))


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
    change = Change(record=b"x", append=b"x", put={"x": b"x"}, receipt=KeptAnswer("x", b"x", 60))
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
    stamp = await create(store, receipt=KeptAnswer("brief", b"1", 0.001))
    await asyncio.sleep(0.01)
    await commit(store, stamp, receipt=KeptAnswer("lasting", b"2", 60))
    assert [await store.receipt("s", stamp.id, key) for key in ("brief", "lasting")] == [None, b"2"]


async def test_nothing_of_a_deleted_stream_reaches_its_successor(store):
    old = await create(store, append=b"a", put={"model": b"1"}, receipt=KeptAnswer("key", b"1", 60), busy=True)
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


async def test_many_streams_win_or_lose_alone(store):
    stamps = {f"s{n}": Stamp(uuid4().hex, 0, 0) for n in range(511)}
    first = Change(record=b"first", append=b"a", put={"model": b"1"})
    assert all(await store.commit_many([Commit(name, stamp, first) for name, stamp in stamps.items()]))
    stamps = {name: first.after(stamp) for name, stamp in stamps.items()}
    await commit(store, stamps["s300"], "s300", append=b"rival")
    commits = [Commit(name, stamp, Change(append=name.encode())) for name, stamp in stamps.items()]
    won = await store.commit_many([*commits, Commit("gone", Stamp("id", 1, 0), Change(append=b"x"))])
    assert [place for place, has_won in enumerate(won) if not has_won] == [300, 511]
    *readings, gone = await store.read_many(stamps | {"gone": None})
    assert [reading.entries for reading in readings] == [[b"rival" if n == 300 else b"s%d" % n] for n in range(511)]
    assert gone is None
    assert await store.blobs([("s1", stamps["s1"].id, "model"), ("s2", stamps["s2"].id, "other")]) == [b"1", None]
    assert (await store.commit_many([]), await store.read_many({}), await store.count()) == ([], [], 511)


async def test_an_outline_and_a_blob_need_no_record(store):
    stamp = await create(store, outline=b"old", busy=True)
    await commit(store, stamp, outline=b"new", put={"checkpoint": b"1"})
    stamp = await commit(store, stamp, append=b"a")
    assert (await store.outlines(), await store.busy()) == ({"s": b"new"}, ["s"])
    assert await store.blob("s", stamp.id, "checkpoint") == b"1"


async def test_the_feed_keeps_the_order_in_which_incidents_were_raised(store):
    start = (await store.incidents(None, 10)).next
    b = await create(store, "b", incidents={"z": b"1", "y": b"2"})
    a = await create(store, "a", incidents={"z": b"3"})
    await commit(store, b, "b", incidents={"z": b"longer", "x": b"4", "y": None})
    assert not await store.commit("a", a._replace(length=9), Change(incidents={"lost": b"5"}))
    page = await store.incidents(start, 2)
    assert page.incidents == [("b", "z", b"longer"), ("a", "z", b"3")]
    page = await store.incidents(page.next, 2)
    assert page.incidents == [("b", "x", b"4")]
    assert await store.incidents(page.next, 2) == ([], page.next)
    assert [entry.key for entry in (await store.incidents(None, 10, name="b")).incidents] == ["z", "x"]
    assert (await store.incidents(None, 1, matches="a".__eq__)).incidents == [("a", "z", b"3")]
    await store.delete("b")
    await commit(store, a, "a", incidents={"w": b"6"})
    assert [entry.value for entry in (await store.incidents(None, 10)).incidents] == [b"3", b"6"]
    assert (await store.incidents(page.next, 10, name="a")).incidents == [("a", "w", b"6")]
    with pytest.raises(InvalidInputError, match="not a cursor"):
        await store.incidents("yesterday", 10)


async def test_a_stream_keeps_its_newest_incidents(store):
    keys = [str(n) for n in range(KEPT_INCIDENTS + 30)]
    stamp = await create(store, incidents=dict.fromkeys(keys[:-10], b"x"))
    await commit(store, stamp, incidents=dict.fromkeys(keys[-10:], b"x"))
    assert [entry.key for entry in (await store.incidents(None, 1000)).incidents] == keys[30:]


async def test_a_follower_of_the_feed_misses_nothing_among_rival_writers(store):
    async def write(name):
        stamp = await create(store, name)
        for n in range(10):
            stamp = await commit(store, stamp, name, append=b"row", incidents={str(n): b"x"})

    writing, seen, cursor = asyncio.gather(*map(write, "abcdef")), [], None
    while True:
        written = writing.done()
        entries, cursor = await store.incidents(cursor, 7)
        seen += [entry[:2] for entry in entries]
        if written and not entries:
            break
        await asyncio.sleep(0.001)
    assert sorted(seen, key=lambda entry: entry[0]) == [(name, str(n)) for name in "abcdef" for n in range(10)]


async def test_an_incident_is_published_though_its_writer_died_after_the_commit(redis_url, monkeypatch):
    async def tell_until_the_commit(redis, news):
        await tell(redis, [(verb, pointer) for verb, pointer in news if verb == "announce"])

    tell = feed.tell
    async with open_store(ServerConfig(redis_url=redis_url)) as store:
        with monkeypatch.context() as patch:
            patch.setattr(feed, "tell", tell_until_the_commit)
            await create(store, incidents={"b": b"1", "a": b"2"})
        assert (await store.incidents(None, 10)).incidents == [("s", "b", b"1"), ("s", "a", b"2")]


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
