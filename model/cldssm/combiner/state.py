"""What the blend remembers. The first axis of every array is the target."""

from typing import NamedTuple

import numpy as np

from cldssm.arrays import Floats
from cldssm.combiner.bands import BANDS
from cldssm.combiner.calibration import BINS, SIGNS

PHASES = 24
SEEN, USUAL, DAYS, ROWS, FORECASTS, WIDENING, HEIGHT, LAST, DRIFT_STEP = range(9)
COUNT, ERROR, BASELINE_ERROR, COVERED, CLIPPED_ERROR, SKEW, SKEW_SQUARED = range(7)
LATELY, RECENTLY, USUALLY, SUSPICION = range(4)


class Record(NamedTuple):
    """Exponentially weighted evidence, by band."""

    weight_evidence: Floats  # (band, member + 1, member + 1), with the blend's error last
    weights: Floats  # (band, member)
    size_evidence: Floats  # (band, sign, sign + 1)
    histograms: Floats  # (band, bin)
    card: Floats  # (band, COUNT..SKEW_SQUARED)
    phases: Floats  # (phase): the errors at each time of day or year, relative to all

    def discount(self, share: float) -> None:
        for evidence in (self.weight_evidence, self.size_evidence, self.histograms, self.card):
            evidence *= share


class Mood(NamedTuple):
    """How the stream has behaved lately."""

    volatility: Floats  # (SEEN..DRIFT_STEP)
    member_errors: Floats  # (LATELY..SUSPICION, member): one-step errors over three spans, and how suspect it is


class Issued(NamedTuple):
    """What each lane knew at its origin. It is frozen there, so that no score is of a forecast that saw ahead."""

    weights: Floats  # (lane, band, member)
    trust: Floats  # (lane, member)
    slopes: Floats  # (lane, band, sign)
    signs: Floats  # (lane, sign + 1), with the unit of error last; all zero for a lane that is not to be scored
    phases: Floats  # (lane, phase), as logarithms
    interval: Floats  # (lane, band, 2): the 80% interval, in sizes of error


class Blend(NamedTuple):
    record: Record
    mood: Mood
    issued: Issued

    @classmethod
    def blank(cls, targets: int, lanes: int, prior: Floats) -> "Blend":
        def zeros(*shape: int) -> Floats:
            return np.zeros((targets, *shape))

        members = len(prior)
        record = Record(
            zeros(BANDS, members + 1, members + 1),
            zeros(BANDS, members) + prior,
            zeros(BANDS, SIGNS, SIGNS + 1),
            zeros(BANDS, BINS),
            zeros(BANDS, SKEW_SQUARED + 1),
            zeros(PHASES) + 1,
        )
        mood = Mood(zeros(DRIFT_STEP + 1), zeros(SUSPICION + 1, members))
        mood.volatility[:, FORECASTS], mood.volatility[:, DRIFT_STEP] = 1, -np.inf
        shapes = ((BANDS, members), (members,), (BANDS, SIGNS), (SIGNS + 1,), (PHASES,), (BANDS, 2))
        return cls(record, mood, Issued(*(zeros(lanes, *shape) for shape in shapes)))
