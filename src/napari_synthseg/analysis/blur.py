"""How wide a scan's edges are, and which scans of a series are blurred against the rest."""

import numpy as np

from napari_synthseg.analysis.passes import slices
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.volumes.volume import Volume

BLURRED = 1.2  # times the median edge width of the other scans
_SLICES = 16


def edge_width(specimen: Specimen, scan: Volume) -> float:
    """The contrast between phases over the slope of the greys across their boundaries, within slices.

    Noise averages out of both, and the grey scale cancels. It is NaN without a boundary.
    """
    depth, codes = scan.shape[0], len(specimen.labels) + 1
    sums, counts = np.zeros((2, codes))
    slopes, faces = np.zeros((2, codes, codes))
    for z in np.unique(np.linspace(0, depth, _SLICES, endpoint=False).astype(int)).tolist():
        greys = scan.read(slices(z, z + 1))[0].astype(np.float32)
        phases = specimen.volume.read(slices(z, z + 1))[0] * np.isfinite(greys)
        greys[phases == 0] = 0
        sums += np.bincount(phases.ravel(), greys.ravel(), codes)
        counts += np.bincount(phases.ravel(), minlength=codes)
        for rows, row_greys, spacing in (phases, greys, specimen.spacing[1]), (phases.T, greys.T, specimen.spacing[2]):
            edge = (rows[:-1] != rows[1:]) & (rows[:-1] > 0) & (rows[1:] > 0)
            pairs = rows[:-1][edge], rows[1:][edge]
            np.add.at(slopes, pairs, (row_greys[1:][edge] - row_greys[:-1][edge]) / spacing)
            np.add.at(faces, pairs, 1)
    means = sums / np.maximum(counts, 1)
    contrast = means[None, :] - means[:, None]
    steepness = (slopes * contrast).sum()
    return float((faces * contrast**2).sum() / steepness) if steepness > 0 else np.nan


def relative_widths(widths: np.ndarray) -> np.ndarray:
    """Each width over the median of the other known ones."""
    others = [np.delete(widths, index) for index in range(len(widths))]
    relative: np.ndarray = widths / [np.nanmedian(rest) if np.isfinite(rest).any() else np.nan for rest in others]
    return relative
