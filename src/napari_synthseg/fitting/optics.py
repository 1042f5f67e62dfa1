"""Each phase's grey, the blur and the fringes, by regressing the scan on a segmentation of it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy import optimize, signal
from torch import Tensor

from napari_synthseg.imaging import spectra
from napari_synthseg.recipe.look import FRINGE_SCALES, OWN_FRINGE_SCALES

_RINGS = 64
_SHADING = 1 / 120  # cycles a voxel: slower changes than this are shading, and say little about the phases
_FRINGE_PRIOR = 1e-3
_GREY_PRIOR = 1e-4
_CONTRAST_PRIOR = 3e-3  # or wide fringes below 0 would cancel a contrast several times that of the clicks


class Optics(NamedTuple):
    greys: np.ndarray
    blur: float
    fringes: np.ndarray
    own_fringes: np.ndarray  # (phase, OWN_FRINGE_SCALES)


def fit_optics(greys: Tensor, shares: Tensor, inside: Tensor, anchors: np.ndarray, *, own_fringes: bool) -> Optics:
    """`shares` is (phase, block, z, y, x). `anchors` are the clicked greys, which decide where the scan is silent."""
    frequency, cross = _cross_spectra(torch.cat([greys[None], shares]), inside)
    cross *= (frequency**6 / (frequency**6 + _SHADING**6))[:, None, None]
    cross /= cross[:, 0, 0].sum()

    def gaussian(width: float | np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(-2 * np.pi**2 * np.multiply.outer(width, frequency) ** 2))

    bands = gaussian(np.array(FRINGE_SCALES)) - gaussian(2 * np.array(FRINGE_SCALES))
    voxel = gaussian(12**-0.5)
    count, scales = len(anchors), len(OWN_FRINGE_SCALES)

    def misfit(optics: Optics) -> float:
        levels, blur, fringes, own = optics
        transfers = (np.outer(levels, gaussian(blur) + fringes @ bands) + own @ bands[:scales]) * voxel
        weights = np.vstack([-np.ones_like(voxel), transfers])
        error = np.einsum("ir,rij,jr->", weights, cross, weights)
        priors = _FRINGE_PRIOR * ((fringes**2).sum() + (own**2).sum()) + _GREY_PRIOR * ((levels - anchors) ** 2).sum()
        priors += _CONTRAST_PRIOR * max(np.ptp(levels) - np.ptp(anchors), 0) ** 2 / 2
        return float(np.log(max(error, 1e-6)) + priors)

    def shared(values: np.ndarray) -> Optics:
        return Optics(values[:count], float(values[count]), values[count + 1 :], np.zeros((count, scales)))

    start = np.concatenate([anchors, [1.0], np.zeros(len(FRINGE_SCALES))])
    bounds = [(None, None)] * count + [(0.3, 6.0)] + [(None, None)] * len(FRINGE_SCALES)
    optics = shared(optimize.minimize(lambda values: misfit(shared(values)), start, bounds=bounds).x)
    fractions = np.array([share[inside].mean().item() for share in shares])

    def separate(values: np.ndarray) -> Optics:
        own = np.insert(values[count:].reshape(-1, scales), fractions.argmax(), 0, axis=0)
        return optics._replace(greys=values[:count], own_fringes=own)

    # How an edge fringes depends on the two phases that meet there, so the shared fringes can suit only one pair.
    if own_fringes and count > 2:
        start = np.concatenate([optics.greys, np.zeros((count - 1) * scales)])
        optics = separate(optimize.minimize(lambda values: misfit(separate(values)), start).x)
    return optics._replace(greys=optics.greys + greys[inside].mean().item() - optics.greys @ fractions)


def ideal_image(shares: Tensor, optics: Optics) -> tuple[Tensor, Tensor]:
    """The scan as the optics would show it without noise, in two parts: the blurred phases, and their fringes."""
    shape = tuple(shares.shape[2:])
    blur = spectra.gaussians(torch.tensor([np.hypot(optics.blur, 12**-0.5)], dtype=torch.float32), shape)[0]
    bands = spectra.fringe_bands(shape, shares.device)

    def spectrum_of(levels: np.ndarray) -> Tensor:
        return spectra.forward(torch.tensordot(torch.tensor(levels).float(), shares, 1))

    ideal = spectrum_of(optics.greys)
    fringes = ideal * torch.tensordot(torch.tensor(optics.fringes).float(), bands, 1)
    for levels, band in zip(optics.own_fringes.T, bands, strict=False):
        if levels.any():
            fringes += spectrum_of(levels) * band
    return spectra.inverse(ideal * blur, shape), spectra.inverse(fringes, shape)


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
