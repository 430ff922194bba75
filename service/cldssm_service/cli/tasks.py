"""`cldssm close`, and waiting for a job."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cldssm.progress import progress_bar
from cldssm_service.cli import options as opt
from cldssm_service.cli.display import counted, plain, print_json, say

if TYPE_CHECKING:
    from cldssm_service.client import Client, Job


def close(
    url: opt.Url = None,
    stream: opt.Streams = "default",
    wait: Annotated[bool, Option(help="Wait until the task is learned.")] = True,
    as_json: opt.Json = False,
) -> None:
    """Close a stream's open task, so that the model learns it and its rows are deleted."""
    with opt.connect(url, stream) as client:
        if client.is_pattern(stream):
            return _close_many(client, stream, wait, as_json)
        job = client.close_task(stream, wait=False)
        job = wait_for(client, job, stream) if wait else job
    return print_json(job.model_dump()) if as_json else say(describe_job(job))


def _close_many(client: "Client", match: str, wait: bool, as_json: bool) -> None:
    """A stream that cannot be closed or learned does not stop the others."""
    from cldssm_service.client import ServiceError, UnavailableError

    jobs: dict[str, Job] = {}
    failed: dict[str, str] = {}

    def attempt(name: str, operation: Callable[[], "Job"]) -> None:
        try:
            jobs[name] = operation()
        except UnavailableError:
            raise
        except ServiceError as error:
            jobs.pop(name, None)
            failed[name] = str(error)

    for name in client.names(match):
        attempt(name, partial(client.close_task, name, wait=False))
    with progress_bar() as bar:
        for name in bar.track(list(jobs), description=f"Learning {counted(len(jobs), 'stream')}") if wait else ():
            attempt(name, partial(client.wait, jobs[name], name))
    if as_json:
        print_json({"streams": {name: job.model_dump() for name, job in jobs.items()}, "failed": failed})
    else:
        say("\n".join(f"{name}: {describe_job(job)}" for name, job in jobs.items()))
    opt.fail_for(failed)


def wait_for(client: "Client", job: "Job", stream: str) -> "Job":
    """A stream's tasks are learned in order, so the bar covers those before this one too."""
    pending = [earlier for earlier in client.jobs(stream) if earlier.pending] if job.pending else []
    with progress_bar() as bar:
        line = bar.add_task(plain(f"Learning {counted(len(pending), 'task')} of {stream!r}"), total=len(pending))
        numbers = [earlier.number for earlier in pending]

        def show(current: "Job") -> None:
            bar.update(line, completed=numbers.index(current.number) + current.progress)

        for earlier in pending:
            client.wait(earlier, stream, progress=show)
    return client.wait(job, stream)


def describe_job(job: "Job") -> str:
    if job.status == "deferred":
        return f"The task stays open: it needs {counted(job.rows_needed or 0, 'more row')}."
    task = f"Task {job.number} ({counted(job.rows, 'row')})"
    if job.pending:
        return f"{task} is closed, and is being learned in the background."
    if job.published:
        return f"{task} is learned: model version {job.model_version}."
    return f"{task} is done, and the earlier network stays: {job.reason}"
