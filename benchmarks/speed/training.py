"""Time training beside the same filter in eager torch, torch.compile and jax.jit."""

import time
from collections.abc import Callable
from statistics import median
from unittest import mock

import numpy as np
import pandas as pd
import torch

from cldssm import Forecaster
from cldssm.compiled.simd import WIDTH, zeros
from cldssm.members.dssm.architecture import Architecture
from cldssm.members.dssm.block import new_adjoints, new_tape
from cldssm.members.dssm.kernels import parts
from cldssm.members.dssm.kernels.filter import filter_adjoint, run_filter
from cldssm.members.dssm.kernels.live import NOISE_DRAWS
from cldssm.members.dssm.passes import Mapper, in_turn, thread_pool
from cldssm.settings.network import ModelSettings
from tests.dssm import oracle

WINDOWS, STEPS, TARGETS, CONTROLS, TASK_ROWS = 32, 50, 3, 5, 4368
ROUNDS, SECONDS_A_ROUND = 5, 0.3
Run = Callable[[], np.ndarray]  # one forward and backward pass, which gives the gradient of the dynamics' weights


class Passes:
    """One problem for every contender: the Gaussian loss of the filter, and its gradient by weights and drives."""

    def __init__(self, members: int, latent: int, hidden: int) -> None:
        random, blocks = np.random.default_rng(0), WINDOWS // WIDTH
        settings = ModelSettings(shared=latent - 2 * TARGETS, hidden=hidden, localised=False)
        self.shape = shape = Architecture(settings, TARGETS, 0, 0.0)
        self.size = int(shape.layout[parts.ENCODER_IN, 0])
        self.weights = shape.constrained(shape.first_weights(random))[0][: self.size]
        self.first, self.drives, self.observed = (
            0.3 * random.standard_normal((blocks, *size, WIDTH), np.float32)
            for size in [(members, latent), (STEPS, shape.transition_drives), (STEPS, TARGETS)]
        )
        self.draws = random.integers(0, NOISE_DRAWS, (blocks, STEPS))
        self.noise = oracle.noise_of(shape, members, self.draws, np.float32)

    def by_window(self) -> list[np.ndarray]:
        """The first ensemble [window, ...], and the drives and observations [step, window, ...]."""
        first, *rest = (np.concatenate(np.moveaxis(a, -1, 1)) for a in (self.first, self.drives, self.observed))
        return [np.ascontiguousarray(array) for array in (first, *(array.swapaxes(0, 1) for array in rest))]

    def kernel(self, mapper: Mapper) -> Run:
        present = np.ones_like(self.observed[0])

        def block(index: int) -> np.ndarray:
            observed, gradient = self.observed[index], zeros(self.size)
            tape = new_tape(self.shape, self.first[index], self.drives[index], observed, present, self.draws[index])
            run_filter(self.weights, self.shape.layout, tape)
            pull = (tape.mean - observed) / tape.variance
            adjoints = new_adjoints(tape, 2 * pull, 1 / tape.variance - pull**2)
            filter_adjoint(self.weights, self.shape.layout, tape, adjoints, gradient)
            return gradient

        return lambda: sum(mapper(block, len(self.first))).sum(axis=1)

    def torch(self, step: Callable) -> Run:
        first, drives, observed = map(torch.from_numpy, self.by_window())
        weights, present = torch.tensor(self.weights, requires_grad=True), torch.ones_like(observed)
        first.requires_grad_()
        drives.requires_grad_()

        def run() -> np.ndarray:
            model = oracle.dynamics(self.shape, weights)
            mean, variance = oracle.run_filter(model, first, drives, self.noise, observed, present, step)
            loss = ((mean - observed.transpose(0, 1)).square() / variance + variance.log()).sum()
            return torch.autograd.grad(loss, [weights, drives, first])[0].numpy()

        return run

    def jax(self) -> Run:
        import jax
        import jax.numpy as jnp

        def loss(weights, first, drives, observed, noise):
            layout = self.shape.layout[: parts.ENCODER_IN]
            rate, deviation, blur, inner, outer = (weights[at : at + m * n].reshape(m, n) for at, m, n in layout)

            def step(state, row):
                (drive, values, shock), hidden, misfit = row, len(outer), 0.0
                goal = drive[:, None, hidden:] + jax.nn.soft_sign(drive[:, None, :hidden] + state @ inner) @ outer
                state += rate * (goal - state) + deviation * shock
                for j in range(TARGETS):
                    seen = state[..., 2 * j] + state[..., 2 * j + 1]
                    mean, variance = seen.mean(1, keepdims=True), seen.var(1, ddof=1, keepdims=True) + blur[0, j] ** 2
                    innovation, share = values[:, j, None] - mean, 1 / (1 + blur[0, j] / jnp.sqrt(variance))
                    gain = (state * (seen - mean)[..., None]).sum(1) / (state.shape[1] - 1) / variance
                    state += gain[:, None] * (innovation - share * (seen - mean))[..., None]
                    misfit += (innovation**2 / variance + jnp.log(variance)).sum()
                return state, misfit

            return jax.lax.scan(step, first, (drives, observed, noise))[1].sum()

        gradient = jax.jit(jax.grad(loss, argnums=(0, 1, 2)))
        arguments = [jnp.asarray(array) for array in (self.weights, *self.by_window(), self.noise.numpy())]
        return lambda: np.asarray(jax.block_until_ready(gradient(*arguments))[0])


def milliseconds(runs: dict[str, Run]) -> dict[str, float]:
    """Median times, taken in turns, after checking that every contender computes the same gradient."""
    expected, times = runs["eager torch"](), {name: [] for name in runs}
    for name, run in runs.items():
        np.testing.assert_allclose(run(), expected, atol=2e-3 * abs(expected).max(), err_msg=name)
    for _ in range(ROUNDS):
        for name, run in runs.items():
            end = time.perf_counter() + SECONDS_A_ROUND
            while (start := time.perf_counter()) < end:
                run()
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: median(values) for name, values in times.items()}


def time_pass(sizes: tuple[int, int, int]) -> None:
    passes = Passes(*sizes)
    with thread_pool() as mapper:
        runs = {"cldssm": passes.kernel(mapper), "cldssm, one thread": passes.kernel(in_turn)}
        runs["eager torch"] = passes.torch(oracle.filter_step)
        runs["torch.compile"] = passes.torch(torch.compile(oracle.filter_step, dynamic=False))
        runs["jax.jit"] = passes.jax()
        report("Training pass with {} members, {} latent, {} hidden".format(*sizes), milliseconds(runs))


def prepared_close(rows: pd.DataFrame) -> Callable[[], float]:
    """The second close of a stream, so that the default method is at work."""
    forecaster = Forecaster(targets=list(rows)[1 : 1 + TARGETS], controls=list(rows)[1 + TARGETS :], auto_close=False)
    forecaster.observe(rows[:TASK_ROWS])
    forecaster.consolidate()
    forecaster.observe(rows[TASK_ROWS:])

    def timed() -> float:
        start = time.perf_counter()
        forecaster.consolidate()
        return 1000 * (time.perf_counter() - start)

    return timed


def time_close() -> None:
    random, steps = np.random.default_rng(0), np.arange(2 * TASK_ROWS)
    controls = random.normal(0, 0.02, (len(steps), CONTROLS)).cumsum(axis=0)
    targets = np.sin(2 * np.pi * steps / 144)[:, None] + controls[:, :TARGETS] + random.normal(0, 0.1, (len(steps), 1))
    rows = pd.DataFrame(np.hstack([targets, controls])).add_prefix("x")
    rows.insert(0, "time", pd.date_range("2024-01-01", periods=len(rows), freq="10min"))
    ours, eager = (prepared_close(rows) for _ in range(2))
    times = {"cldssm": ours()}
    with mock.patch("cldssm.members.dssm.network.Network", oracle.EagerNetwork):
        times["eager torch"] = eager()
    report(f"A whole close of {TASK_ROWS} simulated rows", times)


def report(title: str, times: dict[str, float]) -> None:
    print(title)
    for name, value in times.items():
        print(f"  {name:20} {value:10.2f} ms {value / times['cldssm']:8.1f}x", flush=True)


def run(_folder) -> None:
    for sizes in [(32, 8, 32), (64, 16, 64)]:
        time_pass(sizes)
    time_close()
