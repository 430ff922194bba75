"""The one job function, which every kind of worker runs."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from cldssm import Forecaster
from cldssm.errors import CldssmError
from cldssm.rows.batch import Rows
from cldssm_service.config import ServerConfig
from cldssm_service.errors import NotFoundError, UnavailableError
from cldssm_service.store.base import Store
from cldssm_service.streams.stored import retrying
from cldssm_service.worker.claims import Claim, LostClaimError, Outcome, claim_next, given_up, hopeless

LONGEST_BEAT_SECONDS = 0.5
BEATS_PER_LEASE = 4
LONGEST_ERROR = 500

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
    state, rows = await retrying(claim.inputs)
    progress = Progress()
    training = asyncio.ensure_future(asyncio.to_thread(_train, claim, state, rows, progress))
    await _attend(training, claim, progress, stop)
    try:
        outcome = training.result()
    except InterruptedTrainingError:
        await retrying(claim.give_back)
    except Exception as error:
        log.exception("training failed", extra=about)
        cause = f"{type(error).__name__}: {error}"[:LONGEST_ERROR]
        await retrying(lambda: claim.fail(cause))
    else:
        if not await retrying(lambda: claim.finish(outcome)):
            log.info("the model changed during training, so the task is queued again", extra=about)
        elif given_up(claim.job):
            log.error("task parked", extra=about | {"cause": claim.job.error})
        else:
            log.info("task learned", extra=about | {"published": outcome.published, "seconds": outcome.seconds})


async def _attend(training: asyncio.Future[Outcome], claim: Claim, progress: Progress, stop: asyncio.Event) -> None:
    """Renew the lease until the training ends, and end it early if the claim is lost or the worker stops."""
    beat = min(LONGEST_BEAT_SECONDS, claim.config.lease_seconds / BEATS_PER_LEASE)
    try:
        while not stop.is_set() and (await asyncio.wait([training], timeout=beat))[1]:
            with suppress(UnavailableError):
                await retrying(lambda: claim.renew(progress.fraction))
    finally:
        progress.interrupted = True
        await asyncio.gather(training, return_exceptions=True)


def _train(claim: Claim, state: bytes | None, rows: Rows, progress: Progress) -> Outcome:
    job, started = claim.job, time.monotonic()
    if hopeless(job):
        return Outcome(None)
    forecaster = Forecaster(claim.stored.record.settings) if state is None else Forecaster.restore(state)
    if job.parked:
        report = forecaster.relearn(rows, progress.report)
    else:
        forecaster.apply(rows)
        forecaster.seal(job.through)
        report = forecaster.learn(progress.report, train=not given_up(job))
    ready, seconds = forecaster.summary().tasks_learned > 0, round(time.monotonic() - started, 3)
    return Outcome(forecaster.snapshot(), ready, report.published, report.reason, report.curves, seconds)
