"""Rows as the bytes of a log entry: a header, the keys, then the values, all little-endian."""

import struct
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from cldssm.errors import StateFormatError
from cldssm.rows.batch import Rows, concatenate
from cldssm_service.streams.record import Span

_HEADER = struct.Struct("<I?xH")  # rows, timed, columns
_NUMBER_BYTES = 8


def encode_rows(rows: Rows) -> bytes:
    header = _HEADER.pack(len(rows), rows.timed, rows.values.shape[1])
    return header + rows.keys.astype("<i8", copy=False).tobytes() + rows.values.astype("<f8", copy=False).tobytes()


def decode_rows(entry: bytes) -> Rows:
    count, timed, columns = _HEADER.unpack_from(entry.ljust(_HEADER.size))
    if len(entry) != _HEADER.size + count * (1 + columns) * _NUMBER_BYTES:
        raise StateFormatError("the stream's stored rows are damaged")
    keys = np.frombuffer(entry, "<i8", count, _HEADER.size)
    values = np.frombuffer(entry, "<f8", count * columns, _HEADER.size + keys.nbytes)
    return Rows(keys.copy(), values.reshape(count, columns).copy(), timed)


def decode_log(entries: Sequence[bytes]) -> Rows | None:
    """The rows of all entries, where a later row replaces an earlier one with its key."""
    runs = [_decode_run(list(run)) for _, run in groupby(entries, lambda entry: (len(entry), entry[: _HEADER.size]))]
    return concatenate(runs) if runs else None


def _decode_run(entries: list[bytes]) -> Rows:
    """Entries of one shape in one go, since a live stream's log has one for each row."""
    first = decode_rows(entries[0])
    if len(entries) == 1:
        return first
    words = np.frombuffer(b"".join(entries), "<i8").reshape(len(entries), -1)[:, _HEADER.size // _NUMBER_BYTES :]
    keys, values = words[:, : len(first)].flatten(), words[:, len(first) :].flatten().view("<f8")
    return Rows(keys, values.reshape(len(keys), first.values.shape[1]), first.timed)


def within(log: Rows, span: Span) -> Rows:
    return log[log.through(span.after) : log.through(span.through)]


def without(log: Rows | None, span: Span) -> Rows | None:
    return log and log[(log.keys <= span.after) | (log.keys > span.through)]
