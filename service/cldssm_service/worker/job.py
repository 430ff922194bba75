"""The one job function, which every kind of worker runs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from cldssm.errors import CldssmError
from cldssm.rows.batch import Rows
from cldssm_service.config import ServerConfig
from cldssm_service.errors import NotFoundError, UnavailableError
from cldssm_service.store.base import Store
from cldssm_service.streams.live import restored
from cldssm_service.streams.record import Record
from cldssm_service.streams.stored import Result, retrying
from cldssm_service.worker.claims import Claim, Learned, LostClaimError, claim_next

LONGEST_BEAT_SECONDS = 0.5
BEATS_PER_LEASE = 4
LONGEST_ERROR = 500
PATIENCE_SECONDS = 1

log = logging.getLogger(__name__)


class InterruptedTrainingError(Exception):
    """Ends the training thread."""


@dataclass
class Progress:
    """Passes between the training thread and the event loop."""

    fraction: float = 0.0
    interrupted: bool = False

    def report(self, fraction: float) -> None:
        if self.interrupted:
            raise InterruptedTrainingError
        self.fraction = float(fraction)


async def learn_next(store: Store, name: str, config: ServerConfig, stop: asyncio.Event) -> bool:
    """Work on the stream's next task. False if there was none to take."""
    try:
        claim = None if stop.is_set() else await retrying(lambda: claim_next(store, name, config))
        if claim is not None:
            await _work(claim, stop)
        return claim is not None
    except (LostClaimError, NotFoundError):
        return False
    except CldssmError as error:
        log.warning("cannot work on a stream", extra={"stream": name, "cause": str(error)})
        await asyncio.sleep(LONGEST_BEAT_SECONDS)  # it stays busy, and would be tried again at once
        return False


async def _work(claim: Claim, stop: asyncio.Event) -> None:
    about = {"stream": claim.stored.name, "task": claim.job.number, "attempt": claim.job.attempts}
    state, rows = await _patiently(claim.inputs, claim, stop)
    progress = Progress()
    training = asyncio.ensure_future(asyncio.to_thread(_train, claim, state, rows, progress))
    await _attend(training, claim, progress, stop)
    try:
        learned = training.result()
    except InterruptedTrainingError:
        await _patiently(claim.give_back, claim, stop)
    except Exception as error:
        log.exception("training failed", extra=about)
        cause = f"{type(error).__name__}: {error}"[:LONGEST_ERROR]
        await _patiently(lambda: claim.fail(cause), claim, stop)
    else:
        if await _patiently(lambda: claim.finish(learned), claim, stop):
            log.info("task learned", extra=about | {"published": learned.published, "seconds": learned.seconds})
        else:
            log.info("the model changed during training, so the task is queued again", extra=about)


async def _patiently(step: Callable[[], Awaitable[Result]], claim: Claim, stop: asyncio.Event) -> Result:
    """Wait out a store that is full or away, which is no fault of the job."""
    while True:
        try:
            return await retrying(step)
        except UnavailableError as error:
            if stop.is_set():
                raise
            log.warning("waiting for the store", extra={"stream": claim.stored.name, "cause": str(error)})
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), min(PATIENCE_SECONDS, claim.config.lease_seconds / BEATS_PER_LEASE))
        with suppress(UnavailableError):
            await retrying(lambda: claim.renew(claim.job.progress))


async def _attend(training: asyncio.Future[Learned], claim: Claim, progress: Progress, stop: asyncio.Event) -> None:
    """Renew the lease until the training ends, and end it early if the claim is lost or the worker stops."""
    beat = min(LONGEST_BEAT_SECONDS, claim.config.lease_seconds / BEATS_PER_LEASE)
    try:
        while not stop.is_set() and (await asyncio.wait([training], timeout=beat))[1]:
            with suppress(UnavailableError):
                await retrying(lambda: claim.renew(progress.fraction))
    finally:
        progress.interrupted = True
        await asyncio.gather(training, return_exceptions=True)


def _train(claim: Claim, state: bytes | None, rows: Rows, progress: Progress) -> Learned:
    job, record, started = claim.job, claim.stored.record, time.monotonic()
    forecaster = restored(record, state)
    if job.parked:
        report, earlier = forecaster.relearn(rows, progress.report), None
    else:
        earlier = _state_before_request(record, state, rows[: rows.through(job.undo.after)])
        forecaster.resume(rows)
        forecaster.seal(job.through)
        report = forecaster.learn(progress.report)
    seconds = round(time.monotonic() - started, 3)
    return Learned(forecaster.snapshot(), report.published, report.reason, report.curves, seconds, earlier)


def _state_before_request(record: Record, state: bytes | None, earlier_rows: Rows) -> bytes | None:
    """Rows that were open before the request are deleted with its own, so a rollback needs the state they led to."""
    if not earlier_rows:
        return None
    forecaster = restored(record, state)
    forecaster.apply(earlier_rows)
    return None if forecaster.origin is None else forecaster.snapshot(through=forecaster.origin)
