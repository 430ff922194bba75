"""Rows as the bytes of a log entry: a header, the keys, then the values, all little-endian."""

import struct
from collections.abc import Sequence

import numpy as np

from cldssm.errors import StateFormatError
from cldssm.rows.batch import Rows, concatenate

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
    return concatenate([decode_rows(entry) for entry in entries]) if entries else None
