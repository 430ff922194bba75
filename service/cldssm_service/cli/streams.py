"""The commands that list, move, restore and remove streams."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, confirm

from cldssm.errors import ConflictError
from cldssm_service.cli import options as opt
from cldssm_service.cli.display import counted, listed, print_facts, print_json, print_table, say
from cldssm_service.cli.files import read_bytes

if TYPE_CHECKING:
    from cldssm_service.client import StreamInfo


def streams(
    url: opt.Url = None,
    stream: Annotated[str | None, Option(help="Show this stream in full.", metavar="NAME")] = None,
    as_json: opt.Json = False,
) -> None:
    """List a server's streams, or show one."""
    with opt.connect(url, stream) as client:
        if stream is not None:
            return _show(client.stream(stream), as_json)
        found = client.streams()
    if as_json:
        return print_json({"streams": [summary.model_dump() for summary in found]})
    if not found:
        return say("There are no streams yet. `cldssm ingest FILE` makes one.")
    return print_table(
        ["stream", "status", "targets", "tasks", "pending", "failed", "model"],
        [
            [s.name, s.status, listed(s.targets, 2), s.tasks_closed, s.pending_tasks, s.failed_tasks, s.model_version]
            for s in found
        ],
        labels=3,
    )


def export(
    file: Annotated[Path, Argument(help="The file to write.")],
    url: opt.Url = None,
    stream: opt.Stream = "default",
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Save a stream to one file: its settings, its models and the rows that are not yet learned."""
    if file.exists() and not force:
        raise ConflictError(f"{file} exists, and may be the only copy of a model; replace it with --force")
    with opt.connect(url, stream) as client:
        content = client.export_stream(stream)
    partial = file.with_name(f"{file.name}.partial")  # a full disk must not destroy the earlier export
    partial.write_bytes(content)
    partial.replace(file)
    say(f"Wrote stream {stream!r} to {file} ({counted(len(content), 'byte')}).")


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
    version: Annotated[int | None, Option(help="A kept version.", show_default="the one before", metavar="N")] = None,
    as_json: opt.Json = False,
) -> None:
    """Restore an earlier model. The tasks learned since become a gap."""
    with opt.connect(url, stream) as client:
        _show(client.rollback(stream, version), as_json)


def delete(
    stream: opt.Stream,
    url: opt.Url = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove a stream with all that it has learned."""
    with opt.connect(url, stream) as client:
        rows = counted(client.stream(stream).rows, "row")
        if not yes:
            confirm(f"Delete stream {stream!r} and what it learned from {rows}?", abort=True, err=True)
        client.delete_stream(stream)
    say(f"Deleted stream {stream!r}.")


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
