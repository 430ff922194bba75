"""One stream's forecast as lines of Prometheus's text format."""

import math
from collections.abc import Iterable, Iterator, Mapping

from cldssm.forecast import Forecast
from cldssm.questions.answer import Inquiry
from cldssm.questions.question import Question
from cldssm.time.durations import SECOND
from cldssm_service.offload import offload
from cldssm_service.prometheus.labels import exported, parts_of, written
from cldssm_service.streams.forecasts import Allowance
from cldssm_service.streams.live import Live

Lines = dict[str, str]  # by gauge

FORECAST = "cldssm_forecast"
ORIGIN = "cldssm_forecast_origin_seconds"
REACHED = "cldssm_reached_probability"
SCORE = "cldssm_anomaly_score"
INCIDENT = "cldssm_incident_open"
SCRAPED = "cldssm_scraped_streams"
GAUGES = {
    FORECAST: "A quantile of the value at the lead, which counts from the origin.",
    ORIGIN: "The time of the stream's latest value.",
    REACHED: "The probability of passing the threshold at some step up to the lead.",
    SCORE: "How far the latest value lay from its forecast, in standard deviations.",
    INCIDENT: "Whether an incident is open.",
    SCRAPED: "The matching streams, by what this scrape gives of them.",
}
OUR_LABELS = frozenset(("stream", "metric", "target", "quantile", "lead", "above", "below"))


async def lines_of(live: Live, question: Question, paths: int) -> Lines:
    inquiry = Inquiry(live.forecaster.standpoint(await live.planned_controls()), question, paths)
    Allowance().take(inquiry.values)
    lines = dict.fromkeys(GAUGES, "")
    for gauge, labels, value in _samples(live, question, await offload(inquiry.work, inquiry.answer)):
        if not math.isnan(value):
            lines[gauge] += line(gauge, labels, value)
    return lines


def line(gauge: str, labels: str, value: float) -> str:
    return f"{gauge}{{{labels}}} {float(value)!r}\n"


def page(streams: Iterable[Mapping[str, str]]) -> str:
    """The format wants each gauge's lines together."""
    parts = {gauge: [f"# HELP {gauge} {meaning}\n# TYPE {gauge} gauge\n"] for gauge, meaning in GAUGES.items()}
    for lines in streams:
        for gauge, text in lines.items():
            parts[gauge].append(text)
    return "".join(text for texts in parts.values() for text in texts)


def _samples(live: Live, question: Question, forecast: Forecast) -> Iterator[tuple[str, str, float]]:
    metric, own = parts_of(live.stored.name)
    stream = written(exported(own, OUR_LABELS) | {"stream": live.stored.name, "metric": metric})
    lead, threshold = _asked(lead=question.horizon), _asked(above=question.above, below=question.below)
    alarming = {incident.target for incident in live.forecaster.incidents() if incident.open}
    scores = live.forecaster.latest_scores()
    for place, target in enumerate(forecast.targets):
        labels = f"{stream},{written({'target': target})}"
        for level, value in zip(forecast.levels, forecast.quantiles[-1, place], strict=True):
            yield FORECAST, f'{labels}{lead},quantile="{level}"', value
        if forecast.reached is not None:
            yield REACHED, f"{labels}{lead}{threshold}", forecast.reached[-1, place]
        if forecast.timed:
            yield ORIGIN, labels, forecast.origin / SECOND
        yield SCORE, labels, scores[place]
        yield INCIDENT, labels, target in alarming


def _asked(**keys: float | str | None) -> str:
    """As labels, so that two scrapes with different questions give different series."""
    return "".join(f',{key}="{str(value).removesuffix(".0")}"' for key, value in keys.items() if value is not None)
