"""Each phase's grey, the blur and the fringes, by regressing the scan on a segmentation of it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy import optimize, signal
from torch import Tensor

from napari_synthseg.imaging import spectra
from napari_synthseg.recipe.look import FRINGE_SCALES

_RINGS = 64
_SHADING = 1 / 120  # cycles a voxel: slower changes than this are shading, and say little about the phases
_FRINGE_PRIOR = 1e-3
_GREY_PRIOR = 1e-4
_CONTRAST_PRIOR = 3e-3  # or wide fringes below 0 would cancel a contrast several times that of the clicks


class Optics(NamedTuple):
    greys: np.ndarray
    blur: float
    fringes: np.ndarray


def fit_optics(greys: Tensor, shares: Tensor, inside: Tensor, anchors: np.ndarray) -> Optics:
    """`shares` is (phase, block, z, y, x). `anchors` are the clicked greys, which decide where the scan is silent."""
    frequency, cross = _cross_spectra(torch.cat([greys[None], shares]), inside)
    cross *= (frequency**6 / (frequency**6 + _SHADING**6))[:, None, None]
    cross /= cross[:, 0, 0].sum()

    def gaussian(width: float | np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(-2 * np.pi**2 * np.multiply.outer(width, frequency) ** 2))

    bands = gaussian(np.array(FRINGE_SCALES)) - gaussian(2 * np.array(FRINGE_SCALES))
    voxel = gaussian(12**-0.5)

    def unpack(values: np.ndarray) -> Optics:
        return Optics(values[: len(anchors)], float(values[len(anchors)]), values[len(anchors) + 1 :])

    def misfit(values: np.ndarray) -> float:
        levels, blur, fringes = unpack(values)
        transfer = (gaussian(blur) + fringes @ bands) * voxel
        error = 1 - 2 * transfer @ (cross[:, 0, 1:] @ levels) + transfer**2 @ (cross[:, 1:, 1:] @ levels @ levels)
        priors = _FRINGE_PRIOR * (fringes**2).sum() + _GREY_PRIOR * ((levels - anchors) ** 2).sum()
        priors += _CONTRAST_PRIOR * max(np.ptp(levels) - np.ptp(anchors), 0) ** 2 / 2
        return float(np.log(max(error, 1e-6)) + priors)

    start = np.concatenate([anchors, [1.0], np.zeros(len(FRINGE_SCALES))])
    bounds = [(None, None)] * len(anchors) + [(0.3, 6.0)] + [(None, None)] * len(FRINGE_SCALES)
    optics = unpack(optimize.minimize(misfit, start, bounds=bounds).x)
    offset = greys[inside].mean().item() - optics.greys @ [share[inside].mean().item() for share in shares]
    return optics._replace(greys=optics.greys + offset)


def ideal_image(shares: Tensor, optics: Optics) -> tuple[Tensor, Tensor]:
    """The scan as the optics would show it without noise, in two parts: the blurred phases, and their fringes."""
    shape = tuple(shares.shape[2:])
    blur = spectra.gaussians(torch.tensor([np.hypot(optics.blur, 12**-0.5)], dtype=torch.float32), shape)[0]
    fringes = torch.tensordot(torch.tensor(optics.fringes).float(), spectra.fringe_bands(shape, shares.device), 1)
    ideal = spectra.forward(torch.tensordot(torch.tensor(optics.greys).float(), shares, 1))
    return spectra.inverse(ideal * blur, shape), spectra.inverse(ideal * fringes, shape)


def _cross_spectra(channels: Tensor, inside: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The summed products of the channels' spectra in rings of frequency, as (ring, channel, channel)."""
    shape = inside.shape[1:]
    z, y, x = (torch.from_numpy(signal.windows.tukey(length, 0.25)).float() for length in shape)
    # The window hides each block's borders, which would pass for perfectly sharp edges.
    window = z[:, None, None] * y[:, None] * x * inside
    means = (channels * window).sum(spectra.AXES, keepdim=True) / window.sum(spectra.AXES, keepdim=True).clamp(min=1e-6)
    transformed = spectra.forward((channels - means) * window)
    transformed[..., 0] *= 0.5**0.5  # every other column stands for its mirror image too
    radius = sum(axis**2 for axis in spectra.frequencies(shape, inside.device)) ** 0.5
    radius, order = torch.as_tensor(radius).flatten().sort(stable=True)
    # Rings are narrower at low frequencies, where the fringes' bands are.
    ends = torch.searchsorted(radius, 0.5 * torch.linspace(0, 1, _RINGS + 1) ** 2).tolist()
    frequencies, products = [], []
    for start, stop in pairwise(ends):
        if start < stop:
            ring = torch.view_as_real(transformed.flatten(2)[:, :, order[start:stop]]).flatten(1).double()
            frequencies.append(radius[start:stop].mean().item())
            products.append((ring @ ring.T).numpy())
    return np.array(frequencies), np.array(products)
