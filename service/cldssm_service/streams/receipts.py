"""What lets a request that is sent again count once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import orjson

from cldssm.errors import InvalidInputError
from cldssm_service import limits
from cldssm_service.answers import IngestReport
from cldssm_service.store.base import KeptAnswer
from cldssm_service.streams.record import Record, Span
from cldssm_service.streams.stored import Stored

REMEMBERED_REMOVALS = 16


class Idempotency(NamedTuple):
    key: str
    fingerprint: bytes  # of the request, at a fixed length
    implied: bool = False  # the request has no key, and is known by its content


class Taken(NamedTuple):
    """What a request did."""

    report: IngestReport
    last_key: int | None  # of the rows that it brought
    removals: int  # as in the record then

    def receipt(self, idempotency: Idempotency | None) -> KeptAnswer | None:
        if idempotency is None:
            return None
        fields = self.report.model_dump() | {"last_key": self.last_key, "removals": self.removals}
        return KeptAnswer(idempotency.key, idempotency.fingerprint + orjson.dumps(fields), limits.RECEIPT_SECONDS)


async def taken_earlier(stored: Stored, idempotency: Idempotency | None) -> Taken | None:
    """What the same request did before, unless its rows have been taken back since."""
    if idempotency is None:
        return None
    receipt = await stored.store.receipt(stored.name, stored.stamp.id, idempotency.key)
    if receipt is None:
        return None
    fields = orjson.loads(receipt[len(idempotency.fingerprint) :])
    last_key, removals, record = fields.pop("last_key", None), fields.pop("removals", 0), stored.record
    since = record.last_removals[::-1][: record.removals - removals]
    if last_key is not None and any(span.after < last_key <= span.through for span in since):
        return None
    if not receipt.startswith(idempotency.fingerprint):
        raise InvalidInputError("this Idempotency-Key was used for another request; give each batch a key of its own")
    return Taken(IngestReport(**fields), last_key, removals)


def with_removal(record: Record, spans: Sequence[Span]) -> Record:
    recent = (*record.last_removals, *spans)[-REMEMBERED_REMOVALS:]
    return replace(record, removals=record.removals + len(spans), last_removals=recent)
