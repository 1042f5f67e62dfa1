"""Long work is a generator of progress, so that every front end can show it and stop it between two yields."""

from collections.abc import Callable, Generator
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of a stage. Steps that have partial results to show yield a subclass."""

    stage: str
    done: int = 0
    total: int = 1


type Job[T] = Generator[Progress, None, T]


def finish[T](job: Job[T], report: Callable[[Progress], object] | None = None) -> T:
    """Run a job to its end and return its result."""
    try:
        while True:
            progress = next(job)
            if report:
                report(progress)
    except StopIteration as end:
        result: T = end.value
        return result
    finally:
        job.close()
