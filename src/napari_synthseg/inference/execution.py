"""Running the segmenter over many tiles: here, or on the workers of a Dask cluster."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.inference.segmenter import Segmenter, TileResult
from napari_synthseg.networks.device import choose_device
from napari_synthseg.progress import Progress
from napari_synthseg.volumes import Box


def ahead[Item: tuple[Any, ...] | Progress](items: Iterable[Item]) -> Generator[Item]:
    """Make each item in another thread, while the one before it is in use. Closing does not wait for that thread."""
    source, thread = iter(items), ThreadPoolExecutor(1)
    try:
        coming = thread.submit(lambda: next(source, None))
        while (item := coming.result()) is not None:
            coming = thread.submit(lambda: next(source, None))
            yield item
    finally:
        thread.shutdown(wait=False)


def run_tiles[Note](
    segmenter: Segmenter, tasks: Iterable[tuple[Note, np.ndarray, Box] | Progress], scheduler: str | None = None
) -> Generator[tuple[Note, TileResult] | Progress]:
    """Each task is a note to hand back, greys and their core. Tasks are drawn only as fast as they are done.

    Progress among the tasks is passed on, so that the caller can stop while a tile is being read.
    """
    if scheduler is None:
        results = (task if isinstance(task, Progress) else (task[0], segmenter(*task[1:])) for task in tasks)
        # A GPU goes on to the next tile while the caller writes this one. A CPU has no cores to spare for that.
        yield from ahead(results) if choose_device(segmenter.device).type == "cuda" else results
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask distributed. Install napari-synthseg's `cluster` extra.") from error
    with Client(scheduler, set_as_default=False) as client:
        pending: deque[tuple[Note, Any]] = deque()
        for task in tasks:
            if isinstance(task, Progress):
                yield task
                continue
            note, greys, core = task
            # Greys travel inside the task, so the scheduler can hand it on if its worker dies.
            pending.append((note, client.submit(segmenter, greys, core, pure=False)))
            while len(pending) > 2 * max(len(client.nthreads()), 1):
                done, future = pending.popleft()
                yield done, future.result()
        for done, future in pending:
            yield done, future.result()
