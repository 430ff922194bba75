"""The backtest's HTML page. It holds its own scripts and makes no request."""

from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from cldssm.backtest import Backtest
from cldssm_service.report import findings, plots

PLOTTED_TARGETS = 12  # over all series; the tables cover every one


def render_page(
    title: str,
    facts: Mapping[str, object],
    warnings: list[str],
    results: Mapping[str | None, Backtest],
    controls: list[str],
) -> str:
    plotted = [(name, index) for name, result in results.items() for index in range(len(result.targets))]
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=title,
        facts=facts,
        warnings=warnings,
        results=results,
        controls=controls,
        plotted=plotted[:PLOTTED_TARGETS],
        unplotted=len(plotted[PLOTTED_TARGETS:]),
        findings=findings,
        plots=plots,
        plotly=get_plotlyjs(),
    )
