"""Leads fall into bands, each with its own weights and calibration. Between their centres these are interpolated."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cldssm import limits
from cldssm.arrays import Flags, Floats, Ints

BANDS = 6
SCORED_LEADS = 8  # in each band; errors at neighbouring leads say nearly the same


class Bands(NamedTuple):
    """Tables by lead."""

    band: Ints
    share: Floats  # of its band's evidence from one forecast; 0 where the lead is not scored
    lower: Ints  # the band whose centre lies just below
    blend: Floats  # how far it lies from that centre to the next, which passes 1 beyond the last
    log_centres: Floats

    @property
    def scored(self) -> Flags:
        return self.share > 0


def band_ends(reach: int) -> Ints:
    ends = np.rint(np.geomspace(1, reach, BANDS + 1)[1:] ** 0.8 * np.linspace(0.4, 1, BANDS) * reach**0.2)
    return np.asarray(np.maximum(ends, np.arange(1, BANDS + 1)), np.int64)


@lru_cache(maxsize=32)
def bands_for(reach: int) -> Bands:
    ends = band_ends(reach)
    starts = np.concatenate([[1], ends[:-1] + 1])
    leads = np.arange(limits.MAX_HORIZON + 1)
    share = np.zeros(reach + 1)
    for start, end in zip(starts, ends, strict=True):
        scored = np.unique(np.rint(np.linspace(start, end, SCORED_LEADS)).astype(int))
        share[scored] = 1 / len(scored)
    centres, logs = np.log((starts + ends) / 2), np.log(np.maximum(leads, 1))
    lower = np.clip(centres.searchsorted(logs, "right") - 1, 0, BANDS - 2)
    blend = (logs - centres[lower]) / np.diff(centres)[lower]
    return Bands(ends.searchsorted(leads[: reach + 1]), share, lower, blend, centres)
