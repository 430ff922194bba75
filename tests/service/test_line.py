"""The order in which a worker takes busy streams."""

import pytest

from cldssm_service.config import ServerConfig
from cldssm_service.store import open_store
from cldssm_service.store.base import Change, Commit, Stamp
from cldssm_service.worker.line import Line

pytestmark = pytest.mark.anyio


async def test_a_newcomer_passes_a_backlog_in_which_every_stream_gets_its_turn(tmp_path, monkeypatch):
    async def close(*names):
        await store.commit_many([Commit(name, Stamp(name, 0, 0), Change(record=b"r", busy=True)) for name in names])

    monkeypatch.setattr("cldssm_service.worker.line.LISTING_SECONDS_PER_STREAM", 0)
    async with open_store(ServerConfig(data_dir=tmp_path)) as store:
        line, backlog = Line(store), [f"s{n}" for n in range(100)]
        assert await line.next() is None
        await close(*backlog)
        served = [await line.next() for _ in range(10)]
        await close("newcomer")
        served += [await line.next() for _ in range(91)]
        assert "newcomer" in served[10:12]
        assert sorted(served) == sorted([*backlog, "newcomer"])
        await store.delete(served[0])
        assert await line.next() == served[1]
