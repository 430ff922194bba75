"""`cldssm ingest`: a file to one stream, or to one for each of its series."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from cldssm.errors import ConflictError
from cldssm.progress import progress_bar
from cldssm.time.durations import Duration
from cldssm_service.cli import options as opt
from cldssm_service.cli.display import choices, counted, print_facts, print_json, say, warn
from cldssm_service.cli.exits import ExitCode
from cldssm_service.cli.files import File, FileOptions, clock_of, read_bytes, unused_lines, with_file_options
from cldssm_service.cli.tasks import describe_job, wait_for

if TYPE_CHECKING:
    import pandas as pd

    from cldssm_service.client import Client, IngestReport, StreamInfo
    from cldssm_service.tables import Table

_COUNTS = ("accepted", "updated", "duplicate", "late", "rejected")


@with_file_options
def ingest(
    file: File,
    file_options: FileOptions,
    url: opt.Url = None,
    stream: Annotated[
        str | None, Option(help="The stream, or with --series a prefix.", show_default="default", metavar="NAME")
    ] = None,
    like: Annotated[
        str | None, Option(help="Start each new stream from what this one has learned.", metavar="NAME")
    ] = None,
    task: Annotated[str | None, Option(help="Tag the rows. A new tag closes the open task.", metavar="NAME")] = None,
    close: Annotated[bool, Option("--close", help="Then close the task, and wait until it is learned.")] = False,
    as_json: opt.Json = False,
) -> None:
    """Send a file's rows to a server, and create their stream if need be."""
    from cldssm_service.tables import TableFile, TableOptions

    opened, clock = TableFile(read_bytes(file), TableOptions(**file_options)), clock_of(file_options)
    names = {series: _stream_name(stream, series) for series in opened.series_names}
    with opt.connect(url) as client:
        existing = {name: known for name in names.values() if (known := client.find_stream(name))}
        sibling = client.stream(like) if like else next(iter(existing.values()), None)
        table = opened.read(sibling)
        if not as_json:
            print_facts(choices(table))
            warn(table.warnings)
        for known in existing.values():  # all are checked before any is changed
            _check_agreement(known, table, clock)
        if like and sibling:
            _check_agreement(sibling, table, {})
        settings = {"like": like} | clock if like else _first_settings(table, sibling, clock)
        for series in table.frames:
            if settings and names[series] not in existing:
                client.put_stream(names[series], **settings)
        reports = _send(client, table, names, task, close)
    if as_json:
        print_json(_result(table, reports))
    else:
        _print_reports(table, reports)
    if table.rejected or any(report.rejected or report.late for report in reports):
        raise Exit(ExitCode.ROWS_UNUSED)


def _stream_name(stream: str | None, series: str | None) -> str:
    return "/".join(part for part in (stream, series) if part) or "default"


def _first_settings(table: "Table", sibling: "StreamInfo | None", clock: dict[str, str]) -> dict[str, Any]:
    """Nothing, if the first rows tell the server enough. A new series is set up as the table's known ones are."""
    if sibling:
        return (
            sibling.model_dump(include={"targets", "controls", "past_controls", "counters", "timezone", "step"}) | clock
        )
    if table.counters or clock:
        return {"targets": table.targets, "controls": table.controls, "counters": table.counters} | clock
    return {}


def _check_agreement(known: "StreamInfo", table: "Table", clock: dict[str, str]) -> None:
    step, zone = clock.get("step"), clock.get("timezone")
    counters = known.model_dump()["counters"]
    conflicts = [
        f"the targets {known.targets}" if not set(table.targets) <= set(known.targets) else "",
        f"the counters {counters}" if not set(table.counters) <= set(counters) else "",
        f"the controls {known.controls}" if not set(table.controls) <= set(known.controls) else "",
        f"the step {known.step}" if step and known.step and Duration.parse(step) != Duration.parse(known.step) else "",
        f"the time zone {known.timezone}" if zone and zone != known.timezone else "",
    ]
    if any(conflicts):
        raise ConflictError(
            f"stream {known.name!r} exists with {' and '.join(filter(None, conflicts))}; "
            "choose another with --stream, or remove it with `cldssm delete`"
        )


def _send(
    client: "Client", table: "Table", names: dict[str | None, str], task: str | None, close: bool
) -> list["IngestReport"]:
    reports = []
    with progress_bar() as bar:
        advance: Callable[[int], None] = partial(
            bar.advance, bar.add_task("Sending", total=sum(map(len, table.frames.values())))
        )
        for series, frame in table.frames.items():
            report = _send_once(client, frame, names[series], controls=table.controls, task=task, progress=advance)
            for error in report.errors:
                error.row = None if error.row is None else int(frame.index[error.row])
            if close:
                report.closed = client.close_task(report.stream, wait=False)
            reports.append(report)
    for report in reports:
        if close and report.closed:
            report.closed = wait_for(client, report.closed, report.stream)
    return reports


def _send_once(client: "Client", frame: "pd.DataFrame", stream: str, **options: Any) -> "IngestReport":
    """Rows without times go under a key made of their values, so that the server knows them when they come again."""
    from cldssm_service.tables.series import content_digest

    if (digest := content_digest(frame)) is None:
        return client.ingest(frame, stream, **options)
    before = client.find_stream(stream)
    key = sha256(digest + repr((list(frame.columns), options["task"])).encode()).hexdigest()
    report = client.ingest(frame, stream, key=key, **options)
    if before and before.rows == client.stream(stream).rows:  # the server has repeated its first answer
        report.accepted, report.duplicate = 0, report.accepted
    return report


def _unused_rows(table: "Table", reports: list["IngestReport"]) -> list[Any]:
    return [*table.rejected, *(error for report in reports for error in report.errors)]


def _result(table: "Table", reports: list["IngestReport"]) -> dict[str, Any]:
    totals = {count: sum(getattr(report, count) for report in reports) for count in _COUNTS}
    totals["rejected"] += len(table.rejected)
    return totals | {
        "read": table.choices(),
        "errors": [{"line": e.row, "column": e.column, "cause": e.cause} for e in _unused_rows(table, reports)],
        "warnings": table.warnings + [warning for report in reports for warning in report.warnings],
        "streams": [report.model_dump(exclude={"errors", "warnings"}) for report in reports],
    }


def _print_reports(table: "Table", reports: list["IngestReport"]) -> None:
    warn([f"stream {report.stream!r}: {warning}" for report in reports for warning in report.warnings])
    warn(unused_lines(_unused_rows(table, reports)))
    say()
    for report in reports:
        counts = [f"{getattr(report, count):,} {count}" for count in _COUNTS[1:] if getattr(report, count)]
        say(f"Stream {report.stream!r}: {', '.join([counted(report.accepted, 'row') + ' accepted', *counts])}.")
        if report.closed:
            say(describe_job(report.closed))
    if table.rejected:
        say(f"{counted(len(table.rejected), 'row')} of the file could not be read.")
