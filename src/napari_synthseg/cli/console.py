"""Progress bars and messages. They go to standard error, which leaves standard output to results."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console

from napari_synthseg.progress import Job, Progress, finish

if TYPE_CHECKING:
    from napari_synthseg.fitting.findings import Finding


# Without markup, a phase called "[bold]" stays text.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def with_progress[T](job: Job[T]) -> T:
    """Run a job with one bar for each of its stages."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(*columns, console=console) as display:

        def show(progress: Progress) -> None:
            if progress.stage not in tasks:
                tasks[progress.stage] = display.add_task(progress.stage)
            display.update(tasks[progress.stage], completed=progress.done, total=progress.total)

        return finish(job, show)


def tell_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        console.print(f"Check: {finding.message}" if finding.warning else finding.message)
