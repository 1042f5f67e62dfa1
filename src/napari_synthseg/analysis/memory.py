"""What the measures that cannot stream will need, known before they start."""

import math
from dataclasses import dataclass

import psutil

from napari_synthseg.analysis.settings import MeasureSettings, region_box
from napari_synthseg.volumes.volume import Box, Shape, Volume

_WORKING_BYTES = 110  # a voxel, at the peak of a distance transform
_KEPT_BYTES = 6  # a voxel, for each map that is kept


@dataclass(frozen=True)
class MemoryNeed:
    """`region` is the largest middle part that fits, or None where all of it does."""

    needed: int
    free: int
    region: Box | None

    def __str__(self) -> str:
        return (
            "Thickness and splitting hold all that is measured in memory: "
            f"about {self.needed / 1e9:.2g} GB of the {self.free / 1e9:.3g} GB free."
        )


def memory_need(labels: Volume, settings: MeasureSettings) -> MemoryNeed | None:
    """None where everything that was asked for streams."""
    if not (maps := len(settings.thickness) + bool(settings.split)):
        return None
    box, planar = region_box(settings.region, labels.shape), settings.planar(labels)

    def needed(shape: Shape) -> int:
        return math.prod(shape[planar:]) * _WORKING_BYTES + math.prod(shape) * _KEPT_BYTES * maps

    def clipped(side: int) -> Shape:
        depth, height, width = (min(part.stop - part.start, side) for part in box)
        return depth, height, width

    free, longest = psutil.virtual_memory().available, max(part.stop - part.start for part in box)
    whole = needed(clipped(longest))
    if whole <= free:
        return MemoryNeed(whole, free, None)
    # With room to spare, so that the offer still stands when it is taken up.
    shape = clipped(next((side for side in range(longest, 1, -1) if needed(clipped(side)) <= 0.7 * free), 1))
    starts = [(part.start + part.stop - length) // 2 for part, length in zip(box, shape, strict=True)]
    z, y, x = (slice(start, start + length) for start, length in zip(starts, shape, strict=True))
    return MemoryNeed(whole, free, (z, y, x))
