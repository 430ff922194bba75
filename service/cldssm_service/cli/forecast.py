"""`cldssm forecast`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, echo

from cldssm.errors import InvalidInputError
from cldssm_service.cli import options as opt
from cldssm_service.cli.display import counted, print_json, print_table, say, warn
from cldssm_service.cli.files import DayFirst, Decimal, read_file, unused_lines

if TYPE_CHECKING:
    import pandas as pd

    from cldssm_service.client import Client

_PANEL = "What to forecast"


def _key(description: str, metavar: str, **more: Any) -> Any:
    return Option(help=description, metavar=metavar, rich_help_panel=_PANEL, **more)


def forecast(
    url: opt.Url = None,
    stream: opt.Streams = "default",
    horizon: Annotated[str | None, _key("Steps, or a duration like P1D.", "N", show_default="the stream's")] = None,
    start: Annotated[str | None, _key("The first step wanted: a time, or now.", "TIME")] = None,
    target: Annotated[list[str] | None, _key("Only this target. May be repeated.", "NAME")] = None,
    quantiles: Annotated[str | None, _key("Quantiles.", "LIST", show_default="0.1,0.5,0.9")] = None,
    level: Annotated[str | None, _key("Central intervals in percent, like 80,95.", "LIST")] = None,
    aggregate: Annotated[str | None, _key("sum, mean, max or min over the steps.", "NAME")] = None,
    every: Annotated[str | None, _key("One aggregate for each period, like P1D.", "PERIOD")] = None,
    above: Annotated[float | None, _key("Give the probability of a value above this.", "X")] = None,
    below: Annotated[float | None, _key("Give the probability of a value below this.", "X")] = None,
    samples: Annotated[int | None, _key("Add this many paths.", "N")] = None,
    explain: Annotated[bool, Option("--explain", help="Add what the mean is made of.", rich_help_panel=_PANEL)] = False,
    component: Annotated[str | None, _key("blend, or dssm for the network alone.", "NAME")] = None,
    controls: Annotated[Path | None, _key("A file of future controls.", "FILE")] = None,
    times: Annotated[str | None, Option(help="utc, or local for the stream's clock.", metavar="CLOCK")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write CSV to this file.", metavar="FILE")] = None,
    as_json: opt.Json = False,
    series: Annotated[str | None, Option(help="The series column of --controls.", metavar="NAME")] = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Forecast a stream, or many: a table on a terminal, and CSV in a file or a pipe."""
    from cldssm.questions.question import Question
    from cldssm_service.client.payloads import by_stream
    from cldssm_service.spreadsheet import forecast_table

    keys = opt.given(horizon=horizon, start=start, target=target, quantiles=quantiles, level=level, times=times)
    keys |= opt.given(aggregate=aggregate, every=every, above=above, below=below, samples=samples)
    keys |= opt.given(explain=explain or None, component=component)
    Question.of(**keys)  # its errors name the option, where the service's would name a place in a batch
    with opt.connect(url, stream) as client:
        many = client.is_pattern(stream)
        names = client.names(stream) if many else [stream]
        file_options = opt.given(series=series, day_first=day_first, decimal=decimal)
        future = _future_controls(controls, client, names, file_options) if controls else None
        answers, failed = client.forecast_many(names, controls=future, **keys)
    if output or not as_json:
        say(f"Forecast {counted(len(answers), 'stream')}." if many else _status(answers[stream]), err=True)
        tables = {name: forecast_table(answer) for name, answer in answers.items()}
        _write(by_stream(tables) if many else tables[stream], output)
    if as_json:
        print_json({"streams": answers, "failed": failed} if many else answers[stream])
    opt.fail_for(failed)


def _future_controls(file: Path, client: "Client", names: list[str], file_options: dict[str, Any]) -> dict[str, Any]:
    """By stream. A series of a long table belongs to the stream whose name ends in it."""
    first = client.stream(names[0])
    table = read_file(file, known=first, **file_options)
    warn(table.warnings + unused_lines(table.rejected))
    frames = {series: frame.drop(columns=first.targets, errors="ignore") for series, frame in table.frames.items()}
    if not table.series:
        return dict.fromkeys(names, frames[None])
    found = {name: frames[series] for name in names for series in _endings(name) if series in frames}
    if not found:
        raise InvalidInputError(f"no series of {file} ends the name of a stream, such as {names[0]!r}")
    if missing := [name for name in names if name not in found]:
        warn([f"{file} has no controls for {name!r}" for name in missing])
    return found


def _endings(name: str) -> list[str]:
    """c, b/c and a/b/c of a/b/c."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def _status(answer: dict[str, Any]) -> str:
    steps = sum(answer["steps"]) if "steps" in answer else len(answer["time"])
    notes = [f"{counted(steps, 'step')} from {answer['time'][0]}"]
    if answer["controls"] != "none":
        notes.append(f"future controls: {answer['controls']}")
    if answer["pending_tasks"]:
        notes.append(f"{counted(answer['pending_tasks'], 'task')} still being learned")
    elif answer["status"] == "warming_up":
        notes.append("no task is learned yet (`cldssm close` learns one now)")
    return f"Stream {answer['stream']!r}: {'; '.join(notes)}."


def _write(table: "pd.DataFrame", output: Path | None) -> None:
    from cldssm_service.spreadsheet import as_csv

    if output:
        output.write_text(as_csv(table), encoding="utf-8", newline="")
        say(f"Wrote {output}.", err=True)
    elif sys.stdout.isatty():
        print_table(list(table.columns), table.itertuples(index=False), labels=2 + ("stream" in table))
    else:
        echo(as_csv(table), nl=False)
