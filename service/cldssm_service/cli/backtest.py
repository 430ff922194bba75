"""`cldssm backtest`: how the service would have done on a file."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cldssm.errors import InvalidInputError
from cldssm.progress import progress_bar
from cldssm_service.cli import options as opt
from cldssm_service.cli.display import choices, print_facts, print_json, print_table, say, warn
from cldssm_service.cli.files import File, FileOptions, clock_of, read_file, unused_lines, with_file_options

if TYPE_CHECKING:
    from cldssm.backtest import TableBacktest
    from cldssm_service.report.findings import Findings
    from cldssm_service.tables import Table

_USUAL_HORIZON = 200
_HORIZONS_IN_A_FILE = 5  # the default horizon shrinks, so that a short file still has room for many forecasts


class Component(StrEnum):
    blend = "blend"
    dssm = "dssm"


class Aggregate(StrEnum):
    sum = "sum"
    mean = "mean"
    max = "max"
    min = "min"


def _schedule(description: str, metavar: str) -> Any:
    return Option(help=description, metavar=metavar, rich_help_panel="Schedule")


@with_file_options
def backtest(
    file: File,
    file_options: FileOptions,
    horizon: Annotated[
        int | None, Option(help="Steps ahead.", show_default="200, or a fifth of a short file", metavar="N")
    ] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page with plots.", metavar="FILE")] = None,
    future_controls: Annotated[
        bool, Option("--future-controls/--blind", help="Give each forecast the true future controls, or estimate them.")
    ] = False,
    country: Annotated[str | None, Option(help="Use its public holidays, like DE or AU-VIC.", metavar="CODE")] = None,
    origins: Annotated[int, Option(help="How many forecasts to score in a series.", min=1, metavar="N")] = 56,
    aggregate: Annotated[
        list[Aggregate] | None, Option(help="Also score totals (sum), peaks (max) and the like; may repeat.")
    ] = None,
    every: Annotated[str | None, Option(help="Aggregate by calendar period, like P1D.", metavar="DURATION")] = None,
    issue_at: Annotated[
        str | None, _schedule("When forecasts are made: 09:00, or cron like '0 9 * * THU'.", "TIME")
    ] = None,
    for_next: Annotated[str | None, _schedule("Score the next whole period: P1D is tomorrow.", "DURATION")] = None,
    delay: Annotated[str | None, _schedule("How late the rows arrive, like P1D.", "DURATION")] = None,
    season: Annotated[int | None, Option(help="Seasonal naive's cycle, in steps.", min=2, metavar="N")] = None,
    component: Annotated[Component, Option(help="dssm scores the network alone.")] = Component.blend,
    train_all: Annotated[bool, Option("--train-all", help="Train on every task, also in a very long file.")] = False,
    workers: Annotated[
        int | None, Option(help="Processes for a long table.", show_default="all cores", min=1, metavar="N")
    ] = None,
    as_json: opt.Json = False,
) -> None:
    """Replay a file with no look at the future, and score the forecasts beside simple baselines. Needs no server."""
    from cldssm.backtest import Schedule
    from cldssm_service.report import document
    from cldssm_service.report.findings import Findings

    if report and (not report.parent.is_dir() or report.is_dir() or report.resolve() == file.resolve()):
        raise InvalidInputError(f"the report cannot be written to {report}; name a new file in a folder that exists")
    if for_next and horizon is not None:
        raise InvalidInputError("--for-next says which steps are scored, so leave --horizon out")
    schedule = Schedule(issue_at, delay, for_next)
    table = read_file(file, **file_options)
    if not as_json:
        print_facts(choices(table))
    plan: dict[str, Any] = {"origins": origins, "schedule": schedule, "future_controls": future_controls}
    plan |= {"aggregate": [kind.value for kind in aggregate or ()], "every": every}
    plan |= {"season": season, "component": component.value}
    settings = clock_of(file_options) | opt.given(country=country, counters=table.counters)
    results = _run(table, horizon, settings, plan | ({"max_trainings": None} if train_all else {}), workers)
    findings = Findings(results, table.controls, schedule, every)
    warnings = table.warnings + results.warnings + unused_lines(table.rejected)
    if as_json:
        print_json({"read": table.choices(), "warnings": warnings} | document.as_json(findings))
    else:
        _print_text(findings)
        warn(warnings)  # last, because they may undo the verdict, and the tables would push them off the screen
    if report:
        from cldssm_service.report.page import render_page

        page = render_page(file.name, choices(table), warnings, findings)
        report.write_text(page, encoding="utf-8", errors="replace")
        say(f"Wrote {report}.", err=True)


def _run(
    table: "Table", horizon: int | None, settings: dict[str, Any], plan: dict[str, Any], workers: int | None
) -> "TableBacktest":
    from cldssm.backtest import TableBacktest
    from cldssm.backtest import backtest as replay
    from cldssm.settings import Settings

    with progress_bar() as bar:
        line = bar.add_task("Replaying", total=len(table.frames))
        if len(table.frames) == 1:
            plan = plan | {"progress": lambda share: bar.update(line, completed=share)}
        jobs = {}
        for name, frame in table.frames.items():
            ahead = _fitting_horizon(frame, table.step) if horizon is None else horizon
            chosen = Settings.of(targets=table.targets, controls=table.controls, horizon=ahead, **settings)
            jobs[name] = partial(replay, frame, chosen, **plan)
        return TableBacktest.run(jobs, lambda _: bar.advance(line), workers)


def _fitting_horizon(frame: Any, step: str | None) -> int:
    from cldssm.time.durations import Duration

    steps = len(frame)
    if step and "time" in frame:
        span = (frame["time"].max() - frame["time"].min()).total_seconds()
        steps = min(steps, round(1e6 * span / Duration.parse(step).length) + 1)
    return max(1, min(_USUAL_HORIZON, steps // _HORIZONS_IN_A_FILE))


def _print_text(findings: "Findings") -> None:
    say(f"\n{findings.method()}\n")
    for sentence in (str(findings.verdict), *findings.notes()):
        say(sentence)
    for title, header, rows, labels in (findings.errors(), *findings.details()):
        say(f"\n{title}:")
        print_table(header, rows, labels)
