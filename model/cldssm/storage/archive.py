"""The saved form of a state: safetensors that hold the arrays, a JSON header and a checksum of both."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from cldssm.arrays import Arrays
from cldssm.errors import StateFormatError

FORMAT_VERSION = 2  # of states, records, exports and stores alike


def pack(header: dict[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps({"format": FORMAT_VERSION} | header).encode()
    contents = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    contents["header"] = np.frombuffer(text, np.uint8)
    return safetensors.numpy.save(contents | {"checksum": np.array([_checksum(contents)], np.uint32)})


def write(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.write(pack(header, arrays))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def unpack(content: bytes) -> tuple[dict[str, Any], Arrays]:
    try:
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays["header"].tobytes())
        newer = header["format"] > FORMAT_VERSION
        intact = newer or arrays.pop("checksum").tolist() == [_checksum(arrays)]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise StateFormatError("this is not a saved cldssm state, or it is damaged") from error
    if newer:
        raise StateFormatError(
            f"the saved state has format {header['format']}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade cldssm"
        )
    if not intact:
        raise StateFormatError("the saved state is damaged: its checksum does not match")
    return header, arrays


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum
