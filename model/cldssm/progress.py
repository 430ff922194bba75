"""The progress bar of long jobs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


def progress_bar(wanted: bool = True) -> "Progress":
    """It shows only on a terminal or in a notebook, and leaves nothing behind."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    shown = wanted and (console.is_terminal or console.is_jupyter)
    console.quiet = not shown  # older versions of rich end even a disabled bar with an empty line
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=console, transient=True, disable=not shown, redirect_stdout=False)
