"""A sender of Prometheus's remote write. It spells out the wire format, and shares no code with the receiver."""

import struct

import cramjam

HEADERS = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
(STALE,) = struct.unpack("<d", struct.pack("<Q", 0x7FF0000000000002))


def _varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, content):
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def series(metric, samples, *pairs, **labels):
    """`samples` are pairs of seconds since 1970 and a value."""
    named = [("__name__", metric), *pairs, *labels.items()]
    parts = [_field(1, _field(1, name.encode()) + _field(2, value.encode())) for name, value in named]
    parts += [_field(2, struct.pack("<BdB", 9, value, 16) + _varint(round(1000 * at))) for at, value in samples]
    return _field(1, b"".join(parts))


def packed(*encoded):
    return bytes(cramjam.snappy.compress_raw(b"".join(encoded)))


def write(http, *encoded, status=204):
    reply = http.post("/api/v1/write", content=packed(*encoded), headers=HEADERS)
    assert reply.status_code == status, reply.text
    return reply
