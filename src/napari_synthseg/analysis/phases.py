"""How much there is of each phase, where it lies, and what it touches."""

import math
from dataclasses import dataclass
from itertools import combinations

import numba
import numpy as np
import pandas as pd

from napari_synthseg.analysis.passes import slab_boxes
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.progress import Job, Progress

AXES = "zyx"
BLOCKS = 3  # sub-volumes along each axis


@dataclass(frozen=True, eq=False)
class Tally:
    """Voxels of each code, which is the last axis: in each section along z, y and x, and in each sub-volume."""

    sections: tuple[np.ndarray, ...]
    blocks: np.ndarray

    @property
    def totals(self) -> np.ndarray:
        totals: np.ndarray = self.sections[0].sum(axis=0)
        return totals


def tally_phases(specimen: Specimen) -> Job[Tally]:
    shape, codes = specimen.volume.shape, len(specimen.labels) + 1
    along_z, along_y, along_x = (np.zeros((length, codes), np.int64) for length in shape)
    blocks = np.zeros((BLOCKS, BLOCKS, BLOCKS, codes), np.int64)
    for box in slab_boxes(shape):
        _tally(specimen.volume.read(box), box[0].start, along_z, along_y, along_x, blocks)
        yield Progress("Counting voxels", box[0].stop, shape[0])
    return Tally((along_z, along_y, along_x), blocks.reshape(-1, codes))


def phase_table(specimen: Specimen, tally: Tally, areas: np.ndarray) -> pd.DataFrame:
    """`areas` holds the interface of each pair of codes."""
    voxels, (_, dy, dx) = tally.totals[1:], specimen.spacing
    interface = areas[1:, 1:].sum(axis=1)
    return pd.DataFrame(
        {
            "phase": specimen.names,
            "label": specimen.labels,
            "fraction": voxels / voxels.sum(),
            "sub_volume_spread": _spread(tally.blocks[:, 1:]),
            "half_voxel_shift": interface * specimen.edge / 2 / (voxels.sum() * specimen.cell),
            "volume": voxels * math.prod(specimen.spacing),
            "section_area": voxels * dy * dx / tally.sections[0][:, 1:].any(axis=1).sum(),
            "interface": interface,
            "voxels": voxels,
        }
    )


def _spread(blocks: np.ndarray) -> np.ndarray:
    """The standard deviation of each fraction, over the sub-volumes that are at least half as full as the fullest."""
    filled = blocks.sum(axis=1, keepdims=True)
    fractions = (blocks / np.maximum(filled, 1))[filled[:, 0] >= filled.max() / 2]
    spread: np.ndarray = fractions.std(axis=0, ddof=1) if len(fractions) > 1 else np.full(blocks.shape[1], np.nan)
    return spread


def interface_table(specimen: Specimen, tally: Tally, areas: np.ndarray) -> pd.DataFrame:
    sample = tally.totals[1:].sum() * specimen.cell
    rows = [
        (first, second, areas[one, other], areas[one, other] / sample)
        for (one, first), (other, second) in combinations(enumerate(specimen.names, 1), 2)
    ]
    return pd.DataFrame(rows, columns=["phase", "other_phase", "interface", "specific_interface"])


def profile_table(specimen: Specimen, tally: Tally) -> pd.DataFrame:
    """Each phase's area and fraction in every section that meets the sample."""
    profiles = []
    for axis, counts in enumerate(tally.sections):
        inside = np.flatnonzero(counts[:, 1:].any(axis=1))
        index, counts, spacing = inside + specimen.volume.offset[axis], counts[inside, 1:], specimen.spacing[axis]
        for name, voxels in zip(specimen.names, counts.T, strict=True):
            place = {"phase": name, "axis": AXES[axis], "section": index, "position": index * spacing}
            area = voxels * math.prod(specimen.spacing) / spacing
            profiles.append(pd.DataFrame({**place, "area": area, "fraction": voxels / counts.sum(axis=1)}))
    return pd.concat(profiles, ignore_index=True)


@numba.njit(nogil=True, cache=True)
def _tally(
    codes: np.ndarray,
    first_slice: int,
    along_z: np.ndarray,
    along_y: np.ndarray,
    along_x: np.ndarray,
    blocks: np.ndarray,
) -> None:
    depth, height, width = len(along_z), len(along_y), len(along_x)
    block_of_x = np.arange(width) * BLOCKS // width
    for z in range(first_slice, first_slice + len(codes)):
        for y in range(height):
            row_blocks = blocks[z * BLOCKS // depth, y * BLOCKS // height]
            for x in range(width):
                code = codes[z - first_slice, y, x]
                along_z[z, code] += 1
                along_y[y, code] += 1
                along_x[x, code] += 1
                row_blocks[block_of_x[x], code] += 1
