"""A forecast as CSV that is safe to open in a spreadsheet."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cldssm.forecast import long_frame

FORMULA_STARTS = ("=", "+", "-", "@")


def forecast_table(answer: Mapping[str, Any]) -> pd.DataFrame:
    """One row for each target and entry of an answer of /forecast, with the times as the answer writes them."""
    return long_frame(pd.Index(answer["time"]), answer.get("steps"), answer["forecast"])


def as_csv(table: pd.DataFrame) -> str:
    names = {column: table[column].map(_as_text) for column in ("stream", "target") if column in table}
    return table.assign(**names).to_csv(index=False, lineterminator="\r\n")


def _as_text(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(FORMULA_STARTS) or name[0].isspace() else name
