"""Small parts of the scan round the user's marks."""

from typing import NamedTuple

import numpy as np

from napari_synthseg.fitting.marks import Marks, box_round
from napari_synthseg.fitting.survey import Survey, read_scaled
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Shape

_WINDOWS = 200  # bounds their memory, however much has been painted


class Window(NamedTuple):
    greys: np.ndarray
    labels: np.ndarray  # 0 where unmarked

    @property
    def sparse(self) -> bool:
        """Whether it holds clicks and strokes, and not part of a painted slice."""
        return bool(np.count_nonzero(self.labels) < self.labels.size / 2)


def read_windows(survey: Survey, marks: Marks, size: Shape, rng: np.random.Generator) -> Job[list[Window]]:
    """As many windows for each phase, and as many for a small dab as for the same area of a fully painted slice."""
    cells = np.column_stack([marks.points // np.maximum(np.array(size) // 4, 1), marks.labels])
    shuffled = rng.permutation(len(marks))
    _, firsts = np.unique(np.ravel_multi_index(cells[shuffled].T, cells.max(axis=0, initial=0) + 1), return_index=True)
    centres = marks[shuffled[firsts]].sample(_WINDOWS // max(len(np.unique(marks.labels)), 1), rng)
    windows = []
    for point in centres.points:
        box = box_round(point, size, survey.scan.shape)
        greys, _ = read_scaled(survey.scan, box, survey.mask, survey.scale)
        labels = np.zeros(greys.shape, dtype=np.uint8)
        marks.paint(labels, box)
        windows.append(Window(greys, labels))
        yield Progress("Reading round the marks", len(windows), len(centres))
    return windows
