"""Any labels, brought to the one form that every measure reads."""

import math
from dataclasses import dataclass, replace

import numpy as np

from napari_synthseg.analysis.label_values import as_labels, count_values
from napari_synthseg.analysis.passes import slab_boxes
from napari_synthseg.analysis.settings import Zero
from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe.recipe import PALETTE
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.volume import Box, PhaseKey, Triple, Volume

MAX_PHASES = 64
_VALUES = 2**16


@dataclass(frozen=True, eq=False)
class Specimen:
    """`volume` holds codes: 0 outside the sample, and 1..K for the phases, whose values in the file are `labels`.

    In a `planar` specimen each slice is an image of its own.
    """

    volume: Volume
    labels: tuple[int, ...]
    planar: bool

    @property
    def names(self) -> list[str]:
        return [key.name for key in self.volume.phases]

    @property
    def axes(self) -> range:
        """The axes along which voxels are neighbours."""
        return range(int(self.planar), 3)

    @property
    def spacing(self) -> Triple:
        return self.volume.voxel_size or (1.0, 1.0, 1.0)

    @property
    def cell(self) -> float:
        """The volume of a voxel, or in 2D the area of a pixel."""
        return math.prod(self.spacing[axis] for axis in self.axes)

    @property
    def edge(self) -> float:
        """The side of a cube as large as a voxel, or in 2D of a square."""
        return math.pow(self.cell, 1 / len(self.axes))

    def unit(self, power: int) -> str:
        """The unit of a length, an area or a volume."""
        if self.volume.voxel_size:
            return ("µm", "µm²", "µm³")[power - 1]
        return "voxels²" if power == 2 and not self.planar else "voxels"

    def code(self, phase: str | int) -> int:
        """The code of a phase that is given by its name or its label."""
        for known in self.names if isinstance(phase, str) else [], [str(label) for label in self.labels]:
            if str(phase) in known:
                return known.index(str(phase)) + 1
        raise InputError(f"There is no phase {phase!r}. The phases are {', '.join(map(repr, self.names))}.")


def survey(labels: Volume, *, zero: Zero | None, mask: Volume | None, planar: bool) -> Job[Specimen]:
    """Find out which phases there are, within the mask."""

    def read(box: Box) -> tuple[np.ndarray, np.ndarray | None]:
        values = labels.read(box)
        values = values if values.dtype == np.uint8 else as_labels(values, dtype=np.uint16)
        return values, None if mask is None else mask.read(box) != 0

    counts = np.zeros(_VALUES, np.int64)
    for box in slab_boxes(labels.shape):
        values, inside = read(box)
        counts += count_values(values if inside is None else values[inside], _VALUES)
        if np.count_nonzero(counts[1:]) > max(MAX_PHASES, len(labels.phases)):
            raise InputError(
                f"The labels have over {MAX_PHASES} different values, so this looks like a scan or like numbered "
                "objects. Give one value to each phase."
            )
        yield Progress("Finding the phases", box[0].stop, labels.shape[0])

    found = _phase_labels(counts, labels, zero)
    codes = np.zeros(_VALUES, np.uint8)
    codes[found] = range(1, len(found) + 1)
    in_order = found == list(range(1, len(found) + 1))

    def load(box: Box) -> np.ndarray:
        values, inside = read(box)
        coded = values if in_order else codes[values]
        return np.ascontiguousarray(coded if inside is None else coded * inside, np.uint8)

    keys = [phase_key(labels, label, place) for place, label in enumerate(found)]
    volume = replace(labels, data=LazyArray("The labels", labels.shape, codes.dtype, load), phases=tuple(keys))
    return Specimen(volume, tuple(found), planar or labels.shape[0] == 1)


def phase_key(labels: Volume, label: int, place: int | None = None) -> PhaseKey:
    """The file's own name and colour for a label, or plain ones by its place among the phases."""
    if 0 < label <= len(labels.phases):
        return labels.phases[label - 1]
    return PhaseKey(f"label {label}", PALETTE[(label - 1 if place is None else place) % len(PALETTE)])


def _phase_labels(counts: np.ndarray, labels: Volume, zero: Zero | None) -> list[int]:
    if counts[0] and not zero and not labels.phases:
        raise InputError(
            f"{counts[0] / counts.sum():.1%} of the labels are 0, and nothing says whether 0 is a phase, such as "
            "pores, or lies outside the sample. Say what 0 means (--zero outside|phase)."
        )
    found = [label for label in np.flatnonzero(counts).tolist() if label or zero == "phase"]
    if not found:
        raise InputError("There is nothing to measure: every voxel is outside the sample.")
    return sorted({*found, *range(1, len(labels.phases) + 1)})
