"""Running the segmenter over many tiles: here, or on the workers of a Dask cluster."""

from collections import deque
from collections.abc import Generator, Iterable
from typing import Any, TypeVar

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.inference.segmenter import Segmenter, TileResult
from napari_synthseg.volumes import Box

Note = TypeVar("Note")


def run_tiles(
    segmenter: Segmenter, tasks: Iterable[tuple[Note, np.ndarray, Box]], scheduler: str | None = None
) -> Generator[tuple[Note, TileResult], None, None]:
    """Each task is a note to hand back, greys and their core. Tasks are drawn only as fast as they are done."""
    if scheduler is None:
        for note, greys, core in tasks:
            yield note, segmenter(greys, core)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask distributed. Install napari-synthseg's `cluster` extra.") from error
    with Client(scheduler, set_as_default=False) as client:
        pending: deque[tuple[Note, Any]] = deque()
        for note, greys, core in tasks:
            # Greys travel inside the task, so the scheduler can hand it on if its worker dies.
            pending.append((note, client.submit(segmenter, greys, core, pure=False)))
            while len(pending) > 2 * max(len(client.nthreads()), 1):
                done, future = pending.popleft()
                yield done, future.result()
        for done, future in pending:
            yield done, future.result()
