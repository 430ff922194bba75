"""Gzip, for request bodies and files alike."""

import gzip
import io
import zlib

from cldssm.errors import InvalidInputError


def gunzip(packed: bytes, limit: int) -> bytes:
    """Unpacking stops one byte past the limit, so that the caller can tell that there is too much."""
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(packed)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInputError(f"the data is not valid gzip: {error}") from None
