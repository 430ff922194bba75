"""A whole stream as one file: a signature, the format version, a SHA-256 of the rest, then safetensors of bytes."""

import asyncio
import hashlib
import struct
from dataclasses import replace

import numpy as np
import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError

from cldssm import Forecaster
from cldssm.errors import ConflictError, StateFormatError
from cldssm.rows.batch import Rows
from cldssm.storage.archive import FORMAT_VERSION
from cldssm_service.errors import TooLargeError
from cldssm_service.limits import MEBIBYTE
from cldssm_service.streams.entries import decode_rows, encode_rows
from cldssm_service.streams.incidents import Changes, decode_all, encode_all, published_of
from cldssm_service.streams.live import replay
from cldssm_service.streams.record import Record, decode_record
from cldssm_service.streams.stored import StaleError, Stored, retrying
from cldssm_service.streams.streams import Streams

SIGNATURE = b"cldssm stream\n"
RECORD, LOG, INCIDENTS = "record", "log", "incidents"

_HEADER = struct.Struct(f"<{len(SIGNATURE)}sH32s")


async def export_stream(streams: Streams, name: str) -> bytes:
    async def gather() -> dict[str, bytes]:
        stored, log = await Stored.read_with_log(streams.store, name)
        parts = {key: await stored.blob(key) for key in stored.record.blobs}
        parts |= {RECORD: stored.record.encode(), INCIDENTS: encode_all(await published_of(streams.store, name))}
        return parts | ({LOG: encode_rows(log)} if log else {})

    file = await asyncio.to_thread(pack, await retrying(gather))
    if len(file) > streams.config.max_import_mb * MEBIBYTE:
        raise TooLargeError(
            f"the export takes {len(file) // MEBIBYTE + 1} MiB, which this server would not import; "
            "raise CLDSSM_MAX_IMPORT_MB"
        )
    return file


async def import_stream(streams: Streams, name: str, file: bytes) -> None:
    record, log, blobs, incidents = await asyncio.to_thread(_open, file)
    await streams.check_room()
    try:
        await Stored.new(streams.store, name, record, blobs).rewrite(record, log, incidents=incidents, keep_tail=False)
    except StaleError:
        raise ConflictError(f"there already is a stream {name!r}; delete it first, or choose another name") from None


def pack(parts: dict[str, bytes]) -> bytes:
    body = safetensors.numpy.save({key: np.frombuffer(part, np.uint8) for key, part in parts.items()})
    return _HEADER.pack(SIGNATURE, FORMAT_VERSION, hashlib.sha256(body).digest()) + body


def unpack(file: bytes) -> dict[str, bytes]:
    if not file.startswith(SIGNATURE) or len(file) < _HEADER.size:
        raise StateFormatError("this is not an exported stream; send the file that GET /streams/{name}/export gives")
    _, version, digest = _HEADER.unpack_from(file)
    if version > FORMAT_VERSION:
        raise StateFormatError(f"the file comes from a newer release (format {version}); upgrade cldssm")
    body = file[_HEADER.size :]
    if hashlib.sha256(body).digest() != digest:
        raise StateFormatError("the file is damaged or cut short; export it again, and send it as binary")
    return {key: array.tobytes() for key, array in safetensors.numpy.load(body).items()}


def _open(file: bytes) -> tuple[Record, Rows | None, dict[str, bytes], Changes]:
    """Take a file apart, and make sure that its parts make a stream before anything is stored."""
    try:
        parts = unpack(file)
        record = decode_record(parts[RECORD])
        log = decode_rows(parts[LOG]) if LOG in parts else None
        blobs = {key: parts[key] for key in record.blobs}
        _check_columns(record, log, blobs)
        incidents = decode_all(parts.get(INCIDENTS, b"[]"))
        sealed = replay(record, blobs[record.present.state] if record.present.state else None, log).sealed
        if [len(rows) for rows in sealed] != [job.rows for job in record.in_log]:
            raise StateFormatError("the file is damaged: its tasks lack their rows")
    except (KeyError, SafetensorError, ValidationError) as error:
        raise StateFormatError(f"the file is damaged ({error!r:.200}); export it again") from error
    jobs = tuple(replace(job, status="queued", reserved_until=0.0) if job.pending else job for job in record.jobs)
    return replace(record, jobs=jobs), log, blobs, incidents


def _check_columns(record: Record, log: Rows | None, blobs: dict[str, bytes]) -> None:
    """The kernels check no bounds, so rows of the wrong shape must not reach them."""
    settings = record.settings
    expected = [(decode_rows(blobs[job.parked]), settings.columns) for job in record.jobs if job.parked]
    expected += [(log, settings.columns)] if log else []
    expected += [(decode_rows(blobs[record.controls]), settings.controls)] if record.controls else []
    states = {version.state for version in record.lineage + record.undone if version.state}
    if any(Forecaster.restore(blobs[key]).settings.columns != settings.columns for key in states):
        raise StateFormatError("the file is damaged: its model has other columns than its settings")
    for rows, columns in expected:
        if rows.values.shape[1] != len(columns) or (np.diff(rows.keys) <= 0).any() or np.isinf(rows.values).any():
            raise StateFormatError("the file is damaged: its rows do not fit its settings")
