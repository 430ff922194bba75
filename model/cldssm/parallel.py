"""Do one job for each of many series, on all cores.

A worker process takes seconds to start. So this process begins alone, and workers join only if jobs are left by then.
"""

import threading
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import lru_cache
from multiprocessing import current_process
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import loky

from cldssm.errors import InvalidInputError

Name = TypeVar("Name", bound=Hashable)
Result = TypeVar("Result")

SECONDS_ALONE = 1.0
_IDLE_SECONDS = 60  # until an unused worker ends
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def run_jobs(
    jobs: Mapping[Name, Callable[[], Result]], finished: Callable[[Name, Result], None], workers: int | None = None
) -> None:
    """Call `finished` with each result, one at a time and in any order. A job may run as a pickled copy.

    `workers` counts this process too. The first error ends the run, once the jobs that have begun are finished.
    """
    if workers is not None and workers < 1:
        raise InvalidInputError(f"workers must be at least 1, not {workers}")
    cores = 1 if current_process().daemon else workers or loky.cpu_count()  # a daemon may have no children
    others = min(cores, len(jobs)) - 1
    waiting: SimpleQueue[Name] = SimpleQueue()
    for name in jobs:
        waiting.put(name)
    over, one_at_a_time = threading.Event(), threading.Lock()

    def work(run: Callable[[Callable[[], Result]], Result]) -> None:
        try:
            while not over.is_set():
                name = waiting.get_nowait()
                result = run(jobs[name])
                with one_at_a_time:
                    finished(name, result)
        except Empty:
            pass
        finally:
            over.set()

    def feed_workers() -> None:
        if over.wait(SECONDS_ALONE):
            return
        pool = _pool(others)
        try:
            _wait_for_either(pool.submit(int), over)
            with ThreadPoolExecutor(others) as feeders:
                list(feeders.map(work, [lambda job: pool.submit(job).result()] * others))
        except BrokenExecutor:
            _pool.cache_clear()
            raise

    if others < 1:
        return work(lambda job: job())
    with ThreadPoolExecutor(1) as background:
        feeding = background.submit(feed_workers)
        work(lambda job: job())
        return feeding.result()


@lru_cache(maxsize=1)
def _pool(workers: int) -> Any:
    """Kept from call to call. Unlike the standard library's, its workers do not run the user's script again."""
    return loky.ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, initializer=_load_library, env=_ONE_THREAD)


def _wait_for_either(started: Future[Any], over: threading.Event) -> None:
    while not started.done() and not over.wait(0.02):
        pass


def _load_library() -> None:
    import cldssm.forecaster  # noqa: F401
