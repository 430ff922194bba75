"""`cldssm close`, and waiting for a job."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from cldssm_service.cli import options as opt
from cldssm_service.cli.display import counted, plain, print_json, progress_bar, say

if TYPE_CHECKING:
    from cldssm_service.client import Client, Job


def close(
    url: opt.Url = None,
    stream: opt.Stream = "default",
    wait: Annotated[bool, Option(help="Wait until the task is learned.")] = True,
    as_json: opt.Json = False,
) -> None:
    """Close a stream's open task, so that the model learns it and its rows are deleted."""
    with opt.connect(url, stream) as client:
        job = client.close_task(stream, wait=False)
        job = wait_for(client, job, stream) if wait else job
    if as_json:
        print_json(job.model_dump())
    else:
        say(describe_job(job))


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
