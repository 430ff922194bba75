"""The deep state-space model of one stream, as the forecaster uses it."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import NormalDist

import numpy as np

from cldssm.arrays import Arrays, Flags, Floats, Ints
from cldssm.continual import METHODS, Method, Sizes, Task
from cldssm.continual.adaptation import Adaptation
from cldssm.continual.gaussian import Gaussian
from cldssm.continual.memory import NO_MEMORY, Memory
from cldssm.continual.optimiser import Adam
from cldssm.errors import ConflictError, InvalidInputError
from cldssm.members.dssm.architecture import shared_architecture
from cldssm.members.dssm.augmentation import Augmentation
from cldssm.members.dssm.effort import default_steps
from cldssm.members.dssm.learned import Learned, fill_slots, mismatch
from cldssm.members.dssm.live import LiveNetwork, NetworkState, blank_state
from cldssm.members.dssm.passes import Pass, thread_pool
from cldssm.members.dssm.scaling import NEVER, Scalings, fitted
from cldssm.members.dssm.series import Series
from cldssm.members.dssm.windows import Windows, blank_windows
from cldssm.settings import Settings

__all__ = ["DeepModel", "NetworkState"]

SCORED_WINDOWS = 64
WEIGHT_DRAWS = 8
PRIOR_PRECISION = 10.0


class DeepModel:
    """Immutable: learning gives a new one. Only `learn` imports torch."""

    def __init__(self, settings: Settings, controls: int, step_days: float, method: Method | None = None) -> None:
        targets = len(settings.targets)
        self._settings, self._own_method = settings, method
        self._shape = shared_architecture(settings.model, targets, controls, float(step_days))
        self._method = method or METHODS[settings.method]()
        self._learned = Learned(
            weights=np.zeros(self._shape.size, np.float32),
            clock=np.zeros(3, np.int64),
            scalings=Scalings.blank(targets + controls),
            method=self._method.blank(Sizes(self._shape.size, targets, controls)),
            slots=self._slots(NO_MEMORY),
        )

    @property
    def trained(self) -> bool:
        return bool(self._learned.clock[0])

    @property
    def raw_rows(self) -> int:
        """The rows that the running memory keeps."""
        return int(self._learned.slots.examples["rows"].sum())

    def learn(
        self, task: Series, progress: Callable[[float], None] | None = None, share: float | None = None
    ) -> tuple["DeepModel", dict[str, list[float]]]:
        """The model after one more task, and the curves of its loss and penalty.

        `share` is the weight, from 0 to 1, that the network has earned in the stream's forecasts, if that is known.
        It can change only the default number of training steps.
        """
        from cldssm.members.dssm.network import Network, single_threaded_torch

        old, settings, training = self._learned, self._settings, self._settings.training
        count, rows, last_step = old.clock.tolist()
        random = np.random.default_rng([settings.seed, count])
        scalings = old.scalings.covering(task)
        unobserved = int(task.steps[-1]) - last_step - len(task)
        adaptation = Adaptation.after(settings.adaptation, training.half_life, len(task), unobserved)
        step_days = self._shape.step_days
        augmentation = Augmentation(step_days, len(task) * step_days, (rows + len(task)) * step_days)
        steps = training.steps or default_steps(self._shape, len(task), augmentation.seasonal, share)
        with single_threaded_torch(), thread_pool() as mapper:
            outcome, memory = Task(
                model=Network(self._shape, training, mapper),
                data=Windows(scalings.at(int(task.steps[0])).series(task), *self._window, augmentation),
                prior=Gaussian(self._shape.resting_weights(), np.full(self._shape.size, PRIOR_PRECISION, np.float32)),
                optimiser=Adam(steps, training.learning_rate, training.weight_decay, progress),
                batch=training.batch,
                random=random,
                weight=settings.strength
                * (self._method.default_weight if training.weight is None else training.weight),
                adaptation=adaptation,
                memory=old.memory.faded(adaptation.retention),
                memory_size=settings.memory_windows,
            ).learn(self._method, old.weights if count else self._shape.first_weights(random), old.method)
        if problem := mismatch(outcome.state, old.method):
            raise InvalidInputError(f"a method's state must keep the form that `blank` gave it: {problem}")
        clock = np.array(
            [count + 1, rows + len(task), max(last_step, task.steps[-1]) if count else task.steps[-1]], np.int64
        )
        learned = Learned(outcome.fit.weights, clock, scalings, outcome.state, self._slots(memory))
        return self._with(learned), outcome.fit.curves

    def score(self, task: Series) -> float:
        """The mean absolute error on fixed windows, in units of the task's own spread, whatever the model's scaling."""
        scaling = self._learned.scalings.at(int(task.steps[0]))
        windows, raw = (Windows(rows, *self._window).spread(SCORED_WINDOWS) for rows in (scaling.series(task), task))
        scaled, _, _ = Pass(self._shape, self._learned.weights, windows, self._settings.training.members, 0).outputs()
        predicted, truth = scaling.restored(scaled), raw["targets"]
        errors = (abs(predicted - truth) / fitted(task)[0].spread[: self._shape.targets])[~np.isnan(truth)]
        return float(errors.sum() / max(1, errors.size)) if np.isfinite(scaled).all() else np.inf

    def blank_state(self, lanes: int) -> NetworkState:
        return blank_state(self._shape, lanes, self._learned.scalings.at(NEVER - 1))

    def start(self, context: Series, lanes: int) -> NetworkState:
        """The state after the context: the recognition network gives its start, and the filter does the rest."""
        return self._live.start(context, lanes, self._learned.scalings.at(int(context.steps[-1])))

    def track(
        self, state: NetworkState, steps: Ints, days: Floats, targets: Floats, controls: Floats, restart: Flags
    ) -> Floats:
        """Move `state` past the rows, and give what each lane predicted for them [row, lane, target].

        A lane is a forecast without noise under its own `controls` [row, lane, control], which begins again from the
        ensemble's mean wherever `restart` [row, lane] is set. The ensemble takes the controls of lane 0.
        """
        return self._live.track(state, steps, days, targets, controls, restart)

    def project(self, state: NetworkState, days: Floats, controls: Floats) -> Floats:
        """What a lane that restarted now would predict [step, target]."""
        return self._live.project(state, days, controls)

    def forecast(
        self, state: NetworkState, first_step: int, days: Floats, controls: Floats, levels: Sequence[float] | Floats
    ) -> tuple[Floats, Floats]:
        """The ensemble's mean [step, target] and the quantiles [step, target, level] of a normal with its variance."""
        draws = [network.moments(state, first_step, days, controls) for network in self._weight_draws()]
        means, variances = zip(*draws, strict=True)
        mean = state.scaling.restored(draws[0][0])
        deviation = np.sqrt(np.mean(variances, axis=0) + np.square(means - means[0]).mean(axis=0))
        deviation = deviation * state.spread[: self._shape.targets]
        return mean, mean[..., None] + deviation[..., None] * [NormalDist().inv_cdf(level) for level in levels]

    def to_arrays(self) -> Arrays:
        return self._learned.to_arrays()

    def with_arrays(self, arrays: Arrays) -> "DeepModel":
        return self._with(self._learned.with_arrays(arrays))

    def reconfigured(self, settings: Settings) -> "DeepModel":
        """The same network under other settings. Another method starts blank, so it protects only later tasks."""
        new = DeepModel(settings, self._shape.controls, self._shape.step_days, self._own_method)
        if not self.trained:
            return new
        if new._shape != self._shape:
            raise ConflictError("`model` and the targets cannot change once a task is learned; create a new stream")
        method = self._learned.method if type(new._method) is type(self._method) else new._learned.method
        return new._with(self._learned._replace(method=method, slots=new._slots(self._learned.memory)))

    @cached_property
    def _live(self) -> LiveNetwork:
        return LiveNetwork(self._shape, self._learned.weights, self._settings.seed)

    def _weight_draws(self) -> list[LiveNetwork]:
        """The network and, if the method keeps a posterior, some draws from it."""
        deviation, seed = self._learned.method.get("deviation"), self._settings.seed
        if deviation is None or not deviation.any():
            return [self._live]
        noise = np.random.default_rng(seed).standard_normal((WEIGHT_DRAWS, len(deviation)), np.float32)
        return [self._live, *(LiveNetwork(self._shape, w, seed) for w in self._learned.weights + deviation * noise)]

    @property
    def _window(self) -> tuple[int, int]:
        """The assimilated rows of a window, and its tail."""
        return self._settings.training.window, min(self._settings.training.tail, self._settings.horizon)

    def _slots(self, memory: Memory) -> Memory:
        count, shape = self._settings.memory_windows, self._shape
        return fill_slots(blank_windows(count, sum(self._window), shape.controls, shape.targets), memory)

    def _with(self, learned: Learned) -> "DeepModel":
        model = copy.copy(self)
        vars(model).pop("_live", None)
        model._learned = learned
        return model
