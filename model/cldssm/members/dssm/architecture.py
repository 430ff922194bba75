"""The network's sizes, where each matrix lies in the flat vector of weights, and how the weights start."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from cldssm.arrays import Floats, Ints
from cldssm.members.dssm.kernels import parts
from cldssm.settings.network import ModelSettings

DAILY_HARMONICS = 8
YEARLY_HARMONICS = 2
SEASONS = 12
RECOGNITION_UNITS = 16
LOGIT_GAIN = 3.0  # lets Adam move rates and noise levels by orders of magnitude within one task
SMALLEST_FRACTION = 1e-4
SMALLEST_OBSERVATION_NOISE = 0.005
FAST_STEPS, SLOW_STEPS = 4.0, 300.0  # the first time scales of each target's two coordinates
SHARED_STEPS = (1.5, 40.0)
FIRST_NOISE = 0.03
FIRST_OBSERVATION_NOISE = 0.1


@dataclass(frozen=True)
class Architecture:
    settings: ModelSettings
    targets: int
    controls: int
    step_days: float  # zero without times

    @property
    def latent(self) -> int:
        return 2 * self.targets + self.settings.shared

    @property
    def transition_drives(self) -> int:
        """The encoder's first outputs go to the transition; an offset and a scale for each target follow."""
        return self.settings.hidden + self.latent

    @property
    def drives(self) -> int:
        return self.transition_drives + 2 * self.targets

    @cached_property
    def calendar(self) -> tuple[int, int, int, int]:
        """Daily harmonics, weekday flags, and either yearly harmonics or seasons: those that the step can resolve.

        A task of rows within the day covers only a part of the year. Harmonics would extrapolate from that part,
        whereas a season's own feature has no effect until the season is seen, and leaves the others' weights alone.
        """
        if not (self.settings.calendar and self.step_days):
            return 0, 0, 0, 0
        if self.step_days < 1:
            return min(DAILY_HARMONICS, int(0.501 / self.step_days)), 7, 0, SEASONS
        return 0, 7 if self.step_days < 7 else 0, min(YEARLY_HARMONICS, int(183 / self.step_days)), 0

    @property
    def features(self) -> int:
        daily, weekdays, yearly, seasons = self.calendar
        return 1 + self.controls + 2 * daily + weekdays + 2 * yearly + seasons

    @property
    def correction_inputs(self) -> int:
        """The encoder's units and its features but the seasons, or none if the live correction is not worth having.

        It pays where a task covers only a part of the year, and there are controls for the network to add to what
        simpler members know.
        """
        seasons = self.calendar[-1]
        return self.settings.encoder + self.features - seasons if self.controls and seasons else 0

    @cached_property
    def layout(self) -> Ints:
        """[part, (offset, inputs, outputs)]"""
        hidden, width = self.settings.hidden, self.settings.encoder
        shapes = {
            parts.RATE: (1, self.latent),
            parts.PROCESS_NOISE: (1, self.latent),
            parts.OBSERVATION_NOISE: (1, self.targets),
            parts.TRANSITION_IN: (self.latent, hidden),
            parts.TRANSITION_OUT: (hidden, self.latent),
            parts.ENCODER_IN: (self.features, width),
            parts.ENCODER_BIAS: (1, width),
            parts.ENCODER_MIDDLE: (width, width),
            parts.ENCODER_OUT: (width, self.drives),
            parts.ENCODER_DIRECT: (1 + self.controls, self.drives),
            parts.RECOGNITION_IN: (1 + 2 * self.targets, RECOGNITION_UNITS),
            parts.RECOGNITION_LOOP: (RECOGNITION_UNITS, RECOGNITION_UNITS),
            parts.RECOGNITION_OUT: (RECOGNITION_UNITS, 2 * self.latent),
        }
        table = np.array([shapes[index] for index in range(len(shapes))], np.int64)
        sizes = table.prod(axis=1)
        return np.column_stack([sizes.cumsum() - sizes, table])

    @cached_property
    def size(self) -> int:
        return int(self.layout[:, 1:].prod(axis=1).sum())

    @cached_property
    def fractions(self) -> slice:
        """The weights that are logits."""
        return slice(0, int(self.layout[parts.TRANSITION_IN, 0]))

    @cached_property
    def reach(self) -> Ints:
        """[target, coordinate that its observation updates]. Few members give spurious covariances between targets."""
        if not self.settings.localised:
            return np.tile(np.arange(self.latent), (self.targets, 1))
        return np.array([[2 * j, 2 * j + 1, *range(2 * self.targets, self.latent)] for j in range(self.targets)])

    def matrix(self, weights: Floats, part: int) -> Floats:
        offset, inputs, outputs = self.layout[part]
        return weights[offset : offset + inputs * outputs].reshape(inputs, outputs)

    def constrained(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weights as the kernels take them, and the derivative of those that were logits."""
        fraction = 0.5 + 0.5 * np.tanh(0.5 * LOGIT_GAIN * weights[self.fractions])
        result = weights.copy()
        result[self.fractions] = SMALLEST_FRACTION + fraction
        self.matrix(result, parts.OBSERVATION_NOISE)[:] += SMALLEST_OBSERVATION_NOISE
        return result, LOGIT_GAIN * fraction * (1 - fraction)

    def resting_weights(self) -> Floats:
        """The centre of the prior: spread time scales, a little noise, and every matrix zero."""
        weights = np.zeros(self.size, np.float32)
        steps = [*[FAST_STEPS, SLOW_STEPS] * self.targets, *np.geomspace(*SHARED_STEPS, self.settings.shared)]
        for part, fraction in (
            (parts.RATE, 1 / np.array(steps)),
            (parts.PROCESS_NOISE, np.array(FIRST_NOISE)),
            (parts.OBSERVATION_NOISE, np.array(FIRST_OBSERVATION_NOISE)),
        ):
            self.matrix(weights, part)[:] = np.log(fraction / (1 - fraction)) / LOGIT_GAIN
        return weights

    def first_weights(self, random: np.random.Generator) -> Floats:
        """Random layers with small outputs, so that the model starts as a set of decaying levels."""
        weights = self.resting_weights()
        gains = {
            parts.TRANSITION_IN: 1.0,
            parts.TRANSITION_OUT: 0.1,
            parts.ENCODER_IN: 1.0,
            parts.ENCODER_MIDDLE: 1.0,
            parts.ENCODER_OUT: 0.1,
            parts.RECOGNITION_IN: 1.0,
            parts.RECOGNITION_LOOP: 0.5,
            parts.RECOGNITION_OUT: 0.1,
        }
        for part, gain in gains.items():
            matrix = self.matrix(weights, part)
            matrix[:] = random.normal(0, gain / math.sqrt(len(matrix)), matrix.shape)
        self.matrix(weights, parts.ENCODER_IN)[self.features - self.calendar[-1] :] = 0
        return weights


shared_architecture = lru_cache(maxsize=256)(Architecture)
