"""`cldssm backtest`: how the service would have done on a file."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cldssm.errors import InvalidInputError
from cldssm_service.cli import options as opt
from cldssm_service.cli.display import choices, plain, print_facts, print_json, print_table, progress_bar, say, warn
from cldssm_service.cli.files import File, Reading, clock_of, read_file, unused_lines, with_file_options

if TYPE_CHECKING:
    from cldssm.backtest import Backtest
    from cldssm_service.tables import Table

_USUAL_HORIZON = 200
_HORIZONS_IN_A_FILE = 5  # the default horizon shrinks, so that a short file still has room for many forecasts


class Component(StrEnum):
    blend = "blend"
    dssm = "dssm"


@with_file_options
def backtest(
    file: File,
    reading: Reading,
    horizon: Annotated[
        int | None, Option(help="Steps ahead.", show_default="200, or a fifth of a short file", metavar="N")
    ] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page with plots.", metavar="FILE")] = None,
    future_controls: Annotated[
        bool, Option("--future-controls/--blind", help="Give each forecast the true future controls, or estimate them.")
    ] = False,
    country: Annotated[str | None, Option(help="Use its public holidays, like DE or AU-VIC.", metavar="CODE")] = None,
    origins: Annotated[int, Option(help="How many forecasts to score.", min=1, metavar="N")] = 56,
    season: Annotated[int | None, Option(help="Seasonal naive's cycle, in steps.", min=2, metavar="N")] = None,
    component: Annotated[Component, Option(help="dssm scores the network alone.")] = Component.blend,
    train_all: Annotated[bool, Option("--train-all", help="Train on every task, also in a very long file.")] = False,
    as_json: opt.Json = False,
) -> None:
    """Replay a file with no look at the future, and score the forecasts beside two baselines. Needs no server."""
    if report and (not report.parent.is_dir() or report.is_dir() or report.resolve() == file.resolve()):
        raise InvalidInputError(f"the report cannot be written to {report}; name a new file in a folder that exists")
    table = read_file(file, **reading)
    if not as_json:
        print_facts(choices(table))
    plan = {"origins": origins, "season": season, "future_controls": future_controls, "component": component.value}
    settings = clock_of(reading) | opt.given(country=country)
    results, skipped = _run(table, horizon, settings, plan | ({"max_trainings": None} if train_all else {}))
    warnings = table.warnings + skipped + unused_lines(table.rejected)
    if as_json:
        _print_json(table, results, warnings)
    else:
        _print_text(table, results)
        warn(warnings)  # last, because they may undo the verdict, and the tables would push them off the screen
    if report:
        from cldssm_service.report.page import render_page

        page = render_page(file.name, choices(table), warnings, results, table.controls)
        report.write_text(page, encoding="utf-8", errors="replace")
        say(f"Wrote {report}.", err=True)


def _run(
    table: "Table", horizon: int | None, settings: dict[str, Any], plan: dict[str, Any]
) -> tuple[dict[str | None, "Backtest"], list[str]]:
    """The results by series, and why any series has none."""
    from cldssm.backtest import backtest as replay
    from cldssm.settings import Settings

    results, skipped = {}, []
    with progress_bar() as bar:
        line = bar.add_task("Replaying", total=len(table.frames))
        for done, (name, frame) in enumerate(table.frames.items()):
            ahead = _fitting_horizon(frame, table.step) if horizon is None else horizon
            chosen = Settings(targets=table.targets, controls=table.controls, horizon=ahead, **settings)
            bar.update(line, description=plain(f"Replaying {name or ''}"))
            show: Callable[[float], None] = partial(lambda done, share: bar.update(line, completed=done + share), done)
            try:
                results[name] = replay(frame, chosen, progress=show, **plan)
            except InvalidInputError as error:
                skipped.append(str(error) if name is None else f"series {name!r}: {error}")
    if not results:
        raise InvalidInputError(skipped[0])
    return results, skipped


def _fitting_horizon(frame: Any, step: str | None) -> int:
    from cldssm.time.durations import Duration

    steps = len(frame)
    if step and "time" in frame:
        span = (frame["time"].max() - frame["time"].min()).total_seconds()
        steps = min(steps, round(1e6 * span / Duration.parse(step).length) + 1)
    return max(1, min(_USUAL_HORIZON, steps // _HORIZONS_IN_A_FILE))


def _print_json(table: "Table", results: dict[str | None, "Backtest"], warnings: list[str]) -> None:
    from cldssm_service.report import findings

    scored = [{"series": name} | findings.as_json(result, table.controls) for name, result in results.items()]
    print_json({"read": table.choices(), "warnings": warnings, "results": scored})


def _print_text(table: "Table", results: dict[str | None, "Backtest"]) -> None:
    from cldssm_service.report import findings

    for name, result in results.items():
        warn(result.warnings)
        say(f"\n{f'Series {name!r}: ' if name else ''}{findings.method(result)}.")
        tables = {"steps ahead": findings.rows_by_horizon(result)}
        if len(result.targets) > 1:
            tables = {"target": findings.rows_by_target(result)} | tables
        for heading, rows in tables.items():
            say()
            print_table(
                [heading, "method", "CRPS", "MSE", "in 80%", ""], [(*row[:5], "*" * row.best) for row in rows], 2
            )
        say("\nErrors are in standard deviations of the target; * marks the lowest CRPS.\n")
        for sentence in (findings.verdict(result), *findings.caveats(result, table.controls)):
            say(sentence)
