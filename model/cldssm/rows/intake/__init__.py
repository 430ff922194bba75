"""From what a user hands over (records, numbers, lists, frames, arrays) to a `Batch`."""

from cldssm.rows.intake.columns import infer_columns
from cldssm.rows.intake.reader import read_rows

__all__ = ["infer_columns", "read_rows"]
