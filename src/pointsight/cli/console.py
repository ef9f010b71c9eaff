"""Terminal output. Markup is off, so a file or topic name is shown as it is."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def progress() -> Progress:
    description = TextColumn("{task.description}", markup=False)
    columns = description, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(
        *columns,
        console=errors,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=console.is_terminal,  # above the bar, unless it is going to a file
        disable=not errors.is_terminal,
    )
