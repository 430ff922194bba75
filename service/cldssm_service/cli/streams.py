"""The commands that list, move, restore and remove streams, and list their incidents."""

from collections import Counter
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from typer import Argument, Option, confirm

from cldssm.errors import ConflictError
from cldssm_service.cli import options as opt
from cldssm_service.cli.display import counted, listed, plain, print_facts, print_json, print_table, say
from cldssm_service.cli.files import read_bytes

if TYPE_CHECKING:
    from cldssm_service.client import StreamInfo, StreamSummary

_LONGEST_STEM = 200  # file systems allow 255 bytes


def streams(
    url: opt.Url = None,
    stream: Annotated[str | None, Option(help="Show this stream in full, or list a pattern.", metavar="NAME")] = None,
    match: Annotated[str | None, Option(help="List only the names that fit, like 'shop/*'.", metavar="GLOB")] = None,
    sort: Annotated[str | None, Option(help="name, attention, skill or last_time.", metavar="KEY")] = None,
    limit: Annotated[int | None, Option(help="List at most this many.", metavar="N")] = None,
    after: Annotated[str | None, Option(help="Go on from an earlier answer's `next`.", metavar="CURSOR")] = None,
    as_json: opt.Json = False,
) -> None:
    """List a server's streams, or show one."""
    with opt.connect(url, stream) as client:
        if stream is not None and not client.is_pattern(stream):
            return _show(client.stream(stream), as_json)
        match = stream or match
        page = client.stream_page(match=match, sort=sort, limit=limit, after=after)
    if as_json:
        return print_json(page.model_dump())
    if not page.streams:
        return say(
            f"No stream matches {match!r}." if match else "There are no streams yet. `cldssm ingest FILE` makes one."
        )
    header = ["stream", "state", "targets", "last time", "skill", "incidents", "tasks", "pending", "failed"]
    print_table(header, map(_line, page.streams), labels=4)
    return say(f"There are more: go on with --after {page.next}", err=True) if page.next else None


def _line(stream: "StreamSummary") -> list[object]:
    last_time = "" if stream.last_time is None else stream.last_time
    skill = "" if stream.skill is None else f"{stream.skill:+.0%}"
    counts = stream.open_incidents, stream.tasks_closed, stream.pending_tasks, stream.failed_tasks
    return [stream.name, stream.state, listed(stream.targets, 2), last_time, skill, *counts]


def anomalies(
    url: opt.Url = None,
    stream: Annotated[str | None, Option(help="Only this stream, or a pattern like 'shop/*'.", metavar="NAME")] = None,
    match: Annotated[str | None, Option(help="Only the streams whose names fit.", metavar="GLOB")] = None,
    after: Annotated[str | None, Option(help="Go on from an earlier answer's `next`.", metavar="CURSOR")] = None,
    as_json: opt.Json = False,
) -> None:
    """List incidents, in the order in which they were raised."""
    with opt.connect(url, stream) as client:
        if stream is not None and client.is_pattern(stream):
            stream, match = None, stream
        found = client.anomalies(stream, match=match, after=after)
    if as_json:
        return print_json(found.model_dump())
    if not found.incidents:
        return say("There are no incidents.")
    fields = ["stream", "target", "time", "last_time", "value", "expected", "score"]
    print_table(fields, ([getattr(incident, field) for field in fields] for incident in found.incidents), labels=4)
    return say(f"For later ones, go on with --after {found.next}", err=True)


def export(
    file: Annotated[Path, Argument(help="The file to write or, for a pattern, the folder.")],
    url: opt.Url = None,
    stream: opt.Streams = "default",
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Save a stream to one file: its settings, its models and the rows that are not yet learned."""
    with opt.connect(url, stream) as client:
        many = client.is_pattern(stream)
        files = _files_for(client.names(stream), file) if many else {stream: file}
        if not force and (taken := [path for path in files.values() if path.exists()]):
            raise ConflictError(f"{taken[0]} exists, and may be the only copy of a model; replace it with --force")
        if many:
            file.mkdir(parents=True, exist_ok=True)
        for name, path in files.items():
            content = client.export_stream(name)
            partial = path.with_name(f"{path.name}.partial")  # a full disk must not destroy the earlier export
            partial.write_bytes(content)
            partial.replace(path)
            say(f"Wrote stream {name!r} to {path} ({counted(len(content), 'byte')}).")


def _files_for(names: list[str], folder: Path) -> dict[str, Path]:
    """Names are percent-encoded. One that is too long, or differs from another only by case, ends in its hash."""
    folded, files = Counter(name.lower() for name in names), {}
    for name in names:
        stem = quote(name, safe="")
        if len(stem) > _LONGEST_STEM or folded[name.lower()] > 1:
            stem = f"{stem[:_LONGEST_STEM]}-{sha256(name.encode()).hexdigest()[:12]}"
        files[name] = folder / f"{stem}.cldssm"
    return files


def import_(
    file: Annotated[Path, Argument(help="A file from `cldssm export`.", allow_dash=True)],
    url: opt.Url = None,
    stream: opt.Stream = "default",
    as_json: opt.Json = False,
) -> None:
    """Create a stream from an export."""
    with opt.connect(url) as client:
        _show(client.import_stream(stream, read_bytes(file)), as_json)


def rollback(
    url: opt.Url = None,
    stream: opt.Stream = "default",
    version: Annotated[
        int | None, Option(help="Go back to this kept version; 0 is the empty model.", metavar="N")
    ] = None,
    as_json: opt.Json = False,
) -> None:
    """Undo the last request that closed tasks, so that their times take rows again."""
    with opt.connect(url, stream) as client:
        _show(client.rollback(stream, version), as_json)


def delete(
    stream: opt.Streams,
    url: opt.Url = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove a stream with all that it has learned."""
    with opt.connect(url, stream) as client:
        if client.is_pattern(stream):
            names = client.names(stream)
            doomed = f"{counted(len(names), 'stream')} ({listed(names)}) and what they learned"
        else:
            names = [stream]
            doomed = f"stream {stream!r} and what it learned from {counted(client.stream(stream).rows, 'row')}"
        if not yes:
            confirm(plain(f"Delete {doomed}?"), abort=True, err=True)
        for name in names:
            client.delete_stream(name)
            say(f"Deleted stream {name!r}.")


def _show(stream: "StreamInfo", as_json: bool) -> None:
    if as_json:
        return print_json(stream.model_dump())
    span = f", {stream.first_time} to {stream.last_time}" if stream.rows else ""
    kept = listed([str(version["version"]) for version in stream.versions]) or "none"
    return print_facts(
        {
            "Stream": f"{stream.name} ({stream.status})",
            "Targets": listed(stream.targets),
            "Controls": listed(stream.controls),
            "Step": stream.step and f"{stream.step} in {stream.timezone}",
            "Rows": f"{stream.rows:,}{span}; {stream.raw_rows:,} still stored",
            "Tasks": f"{stream.tasks_closed} closed, {stream.pending_tasks} pending, {stream.failed_tasks} failed",
            "Model": f"version {stream.model_version}, {counted(stream.state_bytes, 'byte')}; versions kept: {kept}",
        }
    )
