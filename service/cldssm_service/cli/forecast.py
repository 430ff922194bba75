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

    from cldssm_service.client import StreamInfo


def forecast(
    url: opt.Url = None,
    stream: opt.Stream = "default",
    horizon: Annotated[int | None, Option(help="Steps ahead.", show_default="the stream's", metavar="N")] = None,
    quantiles: Annotated[str | None, Option(help="Quantiles.", show_default="0.1,0.5,0.9", metavar="LIST")] = None,
    level: Annotated[str | None, Option(help="Central intervals in percent, like 80,95.", metavar="LIST")] = None,
    controls: Annotated[Path | None, Option(help="A file of future controls.", metavar="FILE")] = None,
    component: Annotated[str | None, Option(help="blend, or dssm for the network alone.", metavar="NAME")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write CSV to this file.", metavar="FILE")] = None,
    as_json: opt.Json = False,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Forecast a stream: a table on a terminal, and CSV in a file or a pipe."""
    request = opt.given(
        horizon=horizon,
        quantiles=_numbers(quantiles, "--quantiles"),
        level=_numbers(level, "--level"),
        component=component,
    )
    with opt.connect(url, stream) as client:
        if controls:
            request["controls"] = _future_controls(
                controls, client.stream(stream), day_first=day_first, decimal=decimal
            )
        answer = client.forecast_json(stream, **request)
    if output or not as_json:
        _print_status(answer)
        _write(answer, output)
    if as_json:
        print_json(answer)


def _numbers(text: str | None, option: str) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InvalidInputError(f"{option} takes numbers with commas between them, not {text!r}") from None


def _future_controls(file: Path, stream: "StreamInfo", **spelling: Any) -> "pd.DataFrame":
    table = read_file(file, step=stream.step, timezone=stream.timezone, **spelling)
    if table.series:
        raise InvalidInputError(f"{file} holds several series; give the controls of one stream")
    warn(table.warnings + unused_lines(table.rejected))
    return table.frames[None].drop(columns=stream.targets, errors="ignore")


def _print_status(answer: dict[str, Any]) -> None:
    notes = [f"{counted(len(answer['time']), 'step')} after {answer['origin']}"]
    if answer["controls"] != "none":
        notes.append(f"future controls: {answer['controls']}")
    if answer["pending_tasks"]:
        notes.append(f"{counted(answer['pending_tasks'], 'task')} still being learned")
    elif answer["status"] == "warming_up":
        notes.append("no task is learned yet (`cldssm close` learns one now)")
    say(f"Stream {answer['stream']!r}: {'; '.join(notes)}.", err=True)


def _write(answer: dict[str, Any], output: Path | None) -> None:
    from cldssm_service.client.payloads import forecast_frame
    from cldssm_service.spreadsheet import forecast_csv

    if output:
        output.write_text(forecast_csv(answer), encoding="utf-8", newline="")
        say(f"Wrote {output}.", err=True)
    elif sys.stdout.isatty():
        frame = forecast_frame(answer)
        print_table(list(frame.columns), frame.itertuples(index=False), labels=2)
    else:
        echo(forecast_csv(answer), nl=False)
