"""A commit of many streams, with what the index and the feed must know before and after it."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from redis.exceptions import OutOfMemoryError

from cldssm_service.errors import UnavailableError
from cldssm_service.limits import KEPT_INCIDENTS
from cldssm_service.store.base import Commit
from cldssm_service.store.redis import feed
from cldssm_service.store.redis.connection import Call, Connection, Script
from cldssm_service.store.redis.keys import INDEX, incident_field, keys_of

_ADD = Script.load("commit")
_REWRITE = Script.load("commit", "allow-oom")
_INDEX = Script.load("index", "allow-oom")


async def commit_many(redis: Connection, commits: Sequence[Commit]) -> list[bool]:
    new = [commit for commit in commits if commit.expected.revision == 0]
    if new:
        await redis.send([("ZADD", INDEX, *chain.from_iterable((0, _member(commit)) for commit in new))])
    await _tell_index(redis, [commit for commit in commits if commit.change.busy])
    await feed.tell(redis, [("announce", news[1]) for one in commits for news in _news(one) if news[0] == "publish"])
    try:
        script = _ADD if any(commit.adds_data for commit in commits) else _REWRITE
        replies = await redis.run_for_streams(script, [_call(commit) for commit in commits])
    except UnavailableError as error:
        if isinstance(error.__cause__, OutOfMemoryError):  # unlike a lost reply, this leaves nothing under way
            await _forget_unborn(redis, new)
        raise
    won = [(commit, reply) for commit, reply in zip(commits, replies, strict=True) if reply != 0]
    await feed.tell(redis, [news for commit, forgotten in won for news in _news(commit, forgotten)])
    await _tell_index(
        redis, [one for one, _ in won if one.change.record and one.expected.revision and not one.change.busy]
    )
    if len(won) < len(commits):
        await _forget_unborn(redis, new)
    return [reply != 0 for reply in replies]


def _member(commit: Commit) -> str:
    return f"{commit.expected.id} {commit.name}"


async def _tell_index(redis: Connection, commits: Sequence[Commit]) -> None:
    if commits:
        triples = [(_member(commit), commit.expected.revision + 1, int(commit.change.busy)) for commit in commits]
        await redis.run(_INDEX, [INDEX], list(chain.from_iterable(triples)))


async def _forget_unborn(redis: Connection, new: Sequence[Commit]) -> None:
    ids = await redis.send([("HGET", keys_of(commit.name).head, "id") for commit in new])
    unborn = [commit for commit, found in zip(new, ids, strict=True) if found != commit.expected.id.encode()]
    await redis.send([("ZREM", INDEX, _member(commit)) for commit in unborn])


def _news(commit: Commit, forgotten: Sequence[bytes] = ()) -> Iterator[tuple[feed.Verb, feed.Pointer]]:
    for key, value in commit.change.incidents.items():
        yield (
            "remove" if value is None else "publish",
            feed.Pointer(commit.name, incident_field(commit.expected.id, key)),
        )
    for field in forgotten:
        yield "remove", feed.Pointer(commit.name, field.decode())


def _call(commit: Commit) -> Call:
    """As commit.lua reads it."""
    name, expected, change = commit
    writes = list(chain.from_iterable(_writes(commit)))
    length = b"" if change.any_length else expected.length
    return keys_of(name), [expected.id, expected.revision, length, len(writes), *writes]


def _writes(commit: Commit) -> Iterator[tuple[Any, ...]]:
    _, (stream_id, revision, _), change = commit
    if revision == 0:
        yield "set", "id", stream_id, "set", "outline", "{}"
    if change.record is not None:
        yield "set", "revision", revision + 1, "set", "record", change.record
    if change.outline is not None:
        yield "set", "outline", change.outline
    for verb, operand in (("trim", change.trim), ("prepend", change.prepend), ("append", change.append)):
        if operand:
            yield verb, operand
    for key in change.drop:
        yield "drop", f"{stream_id}:{key}"
    for key, blob in change.put.items():
        yield "set", f"{stream_id}:{key}", blob
    if change.receipt:
        yield "receipt", f"{stream_id}:{change.receipt.key}", change.receipt.value, round(change.receipt.seconds * 1000)
    for key, incident in change.incidents.items():
        field = incident_field(stream_id, key)
        yield ("retract", field) if incident is None else ("raise", field, incident)
    if change.incidents:
        yield "keep", KEPT_INCIDENTS
