"""Rows on the time grid, as the deep model takes them."""

from dataclasses import dataclass

from cldssm.arrays import Floats, Ints


@dataclass(frozen=True)
class Series:
    """Rows in the user's units."""

    steps: Ints  # [row], increasing; consecutive except across a gap, which no window spans
    days: Floats  # [row], local wall-clock days since 1970; zeros without times
    targets: Floats  # [row, target], NaN where missing
    controls: Floats  # [row, control], never NaN

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: slice | Ints) -> "Series":
        return Series(self.steps[rows], self.days[rows], self.targets[rows], self.controls[rows])
