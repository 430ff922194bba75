"""The backtest's HTML page. It holds its own scripts and makes no request."""

from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from cldssm_service.report import plots
from cldssm_service.report.findings import Findings

DRAWN = 6  # targets of series, the worst first


def render_page(title: str, facts: Mapping[str, object], warnings: list[str], findings: Findings) -> str:
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=title,
        facts=facts,
        warnings=warnings,
        findings=findings,
        drawn=findings.by_series.head(DRAWN).to_dict("records"),
        undrawn=len(findings.by_series[DRAWN:]),
        plots=plots,
        plotly=get_plotlyjs(),
    )
