"""The progress bar of the long commands."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn


def progress_bar(transient: bool = False) -> Progress:
    """A transient one leaves nothing behind, and so writes nothing to a log."""
    console, label = Console(stderr=True), TextColumn("{task.description}", markup=False)
    return Progress(
        label,
        *Progress.get_default_columns()[1:],
        MofNCompleteColumn(),
        console=console,
        transient=transient,
        disable=transient and not console.is_terminal,
        redirect_stdout=Console().is_terminal,
        refresh_per_second=4,
    )
