"""The answer to an ingest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cldssm.errors import InvalidInputError
from cldssm.rows.batch import Batch, RowError
from cldssm.rows.review import Review
from cldssm_service import limits
from cldssm_service.answers import IngestReport, Trace, UnusedRow
from cldssm_service.streams.showing import show_times

SHOWN_CAUSES = 3
FIRST_SAMPLED, LAST_SAMPLED = 3, 2


class Remarks(NamedTuple):
    """What the table reader adds to the answer."""

    rejected: Sequence[RowError] = ()
    warnings: Sequence[str] = ()
    notes: dict[str, Any] | None = None


def report_of(stream: str, observations: list[Any] | pd.DataFrame, remarks: Remarks, review: Review) -> IngestReport:
    errors = review.errors[: limits.MAX_REPORTED_ROWS]
    if isinstance(observations, pd.DataFrame):
        errors = [error._replace(row=int(observations.index[error.row])) for error in errors]
        errors = sorted([*errors, *remarks.rejected], key=lambda error: error.row)[: limits.MAX_REPORTED_ROWS]
    return IngestReport(
        stream=stream,
        accepted=review.accepted,
        updated=review.updated,
        duplicate=review.duplicate,
        late=review.late,
        rejected=review.rejected + len(remarks.rejected),
        errors=[UnusedRow(row=int(row), column=column, cause=cause) for row, column, cause in errors],
        warnings=[*remarks.warnings, *review.warnings],
        notes=remarks.notes,
    )


def with_sample(report: IngestReport, batch: Batch, columns: list[str]) -> None:
    """Add the span of the rows as they were read, and the first and last few."""
    order = np.arange(len(batch.values)) if batch.times is None else batch.times.argsort(kind="stable")
    shown = np.concatenate([order[:FIRST_SAMPLED], order[FIRST_SAMPLED:][-LAST_SAMPLED:]])
    times = [] if batch.times is None else show_times(batch.times[shown], timed=True)
    report.sample = Trace(time=times, values=dict(zip(columns, batch.values[shown].T.tolist(), strict=True)))
    if times:
        report.first_time, report.last_time = times[0], times[-1]


def as_repeat(first: IngestReport) -> IngestReport:
    """The answer to a table that was taken before."""
    warning = "the same rows were taken within the last day; to add them again, send a new Idempotency-Key"
    changes = {"accepted": 0, "updated": 0, "duplicate": first.duplicate + first.accepted + first.updated}
    return first.model_copy(update=changes | {"created": None, "closed": None, "warnings": [warning]})


def nothing_usable(errors: Sequence[RowError | UnusedRow]) -> InvalidInputError:
    causes = [
        f"row {error.row}{'' if error.column is None else f', column {error.column!r}'}: {error.cause}"
        for error in errors[:SHOWN_CAUSES]
    ]
    return InvalidInputError(f"no row could be used. {'. '.join(causes)}")
