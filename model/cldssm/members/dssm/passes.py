"""A batch of windows through the kernels, in blocks of eight that a small pool of threads shares."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from cldssm.arrays import Arrays, Floats
from cldssm.compiled.simd import WIDTH
from cldssm.members.dssm.architecture import Architecture
from cldssm.members.dssm.block import Block
from cldssm.members.dssm.kernels.live import NOISE_DRAWS

MOST_THREADS = 4
Mapper = Callable[[Callable[[int], Any], int], list[Any]]


def in_turn(function: Callable[[int], Any], count: int) -> list[Any]:
    return [function(index) for index in range(count)]


@contextmanager
def thread_pool(threads: int | None = None) -> Iterator[Mapper]:
    """Like `in_turn`, on several threads. Blocks are independent, so their number changes no result."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = threads or min(cpus, MOST_THREADS)
    with ThreadPoolExecutor(max(1, threads - 1), "cldssm-training") as pool:

        def together(function: Callable[[int], Any], count: int) -> list[Any]:
            theirs = {index: pool.submit(function, index) for index in range(count) if index % threads}
            mine = {index: function(index) for index in range(0, count, threads)}
            return [mine[index] if index in mine else theirs[index].result() for index in range(count)]

        yield together


def _in_blocks(values: Floats) -> Floats:
    """[window, ...] as [block, ..., lane], padded with zeros."""
    if spare := -len(values) % WIDTH:
        values = np.concatenate([values, np.zeros((spare, *values.shape[1:]), values.dtype)])
    return values.reshape(len(values) // WIDTH, WIDTH, *values.shape[1:]).transpose(0, *range(2, values.ndim + 1), 1)


class Pass:
    """A forward pass over windows (see `windows.py`), which can be followed by one backward pass."""

    def __init__(
        self, shape: Architecture, weights: Floats, windows: Arrays, members: int, seed: int, mapper: Mapper = in_turn
    ) -> None:
        self._shape, self._mapper = shape, mapper
        self._count, steps = windows["days"].shape
        constrained, self._slope = shape.constrained(weights)
        context = int(windows["context"].max())
        assimilated = np.arange(context) < windows["context"][:, None]
        targets = _in_blocks(np.where(assimilated[..., None], windows["targets"][:, :context], np.nan))
        days, controls = _in_blocks(windows["days"]), _in_blocks(windows["controls"]).swapaxes(-1, -2)
        inputs = days, controls, _in_blocks(windows.get("season", np.ones(self._count))), targets
        draws = np.random.default_rng(seed).integers(0, NOISE_DRAWS, (len(days), steps + 1))

        def run(index: int) -> Block:
            return Block.run(shape, constrained, tuple(part[index] for part in inputs), members, draws[index])

        self._blocks: list[Block] = mapper(run, len(days))

    def outputs(self) -> list[Floats]:
        """The predictive mean and variance [window, step, target], and the first state's KL term [window]."""
        by_output = zip(*(block.outputs() for block in self._blocks), strict=True)
        return [
            np.concatenate([part.transpose(-1, *range(part.ndim - 1)) for part in output])[: self._count]
            for output in by_output
        ]

    def gradients(self, *d_outputs: Floats) -> Floats:
        """Each window's gradient [window, weight], given the adjoints of the outputs."""
        blocks, self._blocks = self._blocks, []
        if not blocks:
            raise RuntimeError("the backward pass uses up the filter's tape; run the forward pass again")
        adjoints = [_in_blocks(d_output) for d_output in d_outputs]

        def run(index: int) -> Floats:
            return blocks[index].gradient(*(np.ascontiguousarray(adjoint[index]) for adjoint in adjoints)).T

        result = np.empty((len(blocks) * WIDTH, self._shape.size), self._slope.dtype)
        np.concatenate(self._mapper(run, len(blocks)), out=result)
        result[:, self._shape.fractions] *= self._slope
        return result[: self._count]
