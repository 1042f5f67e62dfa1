"""Regions that resemble no clicked phase, such as a forgotten crack. The network has to call them something."""

import numpy as np
import torch
from scipy import fft, ndimage
from torch import Tensor

from napari_synthseg.fitting.explanation import SHADING, blurred, local_mean
from napari_synthseg.fitting.optics import Optics, ideal_image
from napari_synthseg.imaging.appearance import Appearance
from napari_synthseg.networks.model import Card
from napari_synthseg.volumes import Box, Shape

_STRANGE = 5.0  # robust deviations of the smoothed residual
_CONTRAST = 0.75  # deviations of the scan's greys: the least that counts, however clean the scan
_USUAL = (0.1, 0.9)  # quantiles of a phase's greys. The fit puts a forgotten phase into the tails.
_LEAST = 30  # voxels
_JOINED = np.ones((3, 3, 3))
_SMOOTHING = 0.7  # voxels
_MIRRORED = 8  # voxels round a block, since filters wrap round
_NEAR = 2.0  # voxels


def unfamiliar(greys: np.ndarray, labels: np.ndarray, card: Card) -> np.ndarray:
    """The voxels whose greys are far from every phase's and not explained by an edge or a fringe.

    Arrays are (z, y, x), with the greys on the network's scale, and 0 in both outside the sample.
    """
    padding = [_padding(length) for length in greys.shape]
    core = tuple(slice(before, before + length) for (before, _), length in zip(padding, greys.shape, strict=True))
    scan, phases = (torch.from_numpy(np.pad(array, padding, "symmetric"))[None] for array in (greys, labels))
    looks, inside = Appearance.of(card.recipe, card.grey_scale), (phases > 0).float()
    shades = looks.shades[0]
    optics = Optics(np.median(shades, axis=1), float(looks.blur[0]), looks.fringes[0], looks.own_fringes[0])
    smooth, fringes = ideal_image(torch.stack([phases == label + 1 for label in range(len(shades))]).float(), optics)
    left = scan - smooth - fringes
    deepest = _CONTRAST + 3 * float(looks.noise[0, -1])  # or a wide region would pass for shading
    left -= local_mean(left.clamp(-deepest, deepest), inside, SHADING)

    def smoothed(values: Tensor, width: float) -> np.ndarray:
        return blurred(values, width)[0][core].numpy()

    plain, residual = smoothed(smooth + left, _SMOOTHING), np.abs(smoothed(left, _SMOOTHING))
    strange = (smoothed(inside, _NEAR) > 0.95) & (labels > 0)  # the sample's surface mixes with what is outside
    if strange.any():
        usual = np.quantile(shades, _USUAL, axis=1)
        noise = 1.48 * np.median(residual[strange][::7])
        tolerance = max(_STRANGE * noise, _CONTRAST)
        # The residual is small on ordinary edges, whose greys also lie between those of the phases.
        strange &= residual > tolerance
        for low, high in usual.T:
            reach = max(tolerance, high - low)
            strange &= (plain < low - reach) | (plain > high + reach)
    pieces, _ = ndimage.label(strange, _JOINED)
    large: np.ndarray = strange & (np.bincount(pieces.ravel()) >= _LEAST)[pieces]
    return large


def regions(marked: np.ndarray, box: Box) -> dict[Shape, int]:
    """For each region in a box of the scan, its voxel that is nearest to its centre, and its size."""
    sizes = {}
    for voxels in map(np.transpose, ndimage.value_indices(ndimage.label(marked, _JOINED)[0], ignore_value=0).values()):
        middle = voxels[np.square(voxels - voxels.mean(axis=0)).sum(axis=1).argmin()]
        z, y, x = (int(at) + span.start for at, span in zip(middle, box, strict=True))
        sizes[z, y, x] = len(voxels)
    return sizes


def _padding(length: int) -> tuple[int, int]:
    padded = fft.next_fast_len(length + 2 * _MIRRORED, real=True)
    return (_MIRRORED, padded - length - _MIRRORED) if length > 1 else (0, 0)
