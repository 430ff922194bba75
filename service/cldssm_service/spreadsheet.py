"""A forecast as CSV that is safe to open in a spreadsheet."""

import csv
import io
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@")


def forecast_csv(answer: dict[str, Any]) -> str:
    """One line for each target and step of an answer of /forecast."""
    text = io.StringIO()
    writer = csv.writer(text)
    levels = next(iter(answer["forecast"].values()))["quantiles"]
    writer.writerow(["time", "target", "mean", *(f"q{level}" for level in levels)])
    for target, series in answer["forecast"].items():
        names = [_as_text(target)] * len(answer["time"])
        writer.writerows(zip(answer["time"], names, series["mean"], *series["quantiles"].values(), strict=True))
    return text.getvalue()


def _as_text(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(FORMULA_STARTS) or name[0].isspace() else name
