"""Where things lie in Redis."""

from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

FORMAT = "cldssm:format"
# Members are "id name". The score is the revision for which work was last announced, or 0.
INDEX = "cldssm:streams"
SCRUBBED = "cldssm:scrubbed"
PINGED = "cldssm:pinged"
FEED, ANNOUNCED, LAST_POSITION = (f"cldssm:{{feed}}:{part}" for part in ("published", "announced", "last"))


class Keys(NamedTuple):
    head: bytes  # a hash: id, revision, record, outline, the blobs and the incidents
    log: bytes
    receipts: bytes
    expiries: bytes
    incidents: bytes  # their fields in the head, oldest first


@lru_cache(maxsize=2**15)
def keys_of(name: str) -> Keys:
    tag = quote(name, safe="")
    return Keys(*(f"cldssm:{{{tag}}}:{part}".encode() for part in Keys._fields))


def incident_field(stream_id: str, key: str) -> str:
    return f"{stream_id}!{key}"


def incident_key(field: str) -> str:
    return field.partition("!")[2]
