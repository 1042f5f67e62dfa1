"""Looks and fractions, measured again through a segmentation of the survey."""

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.fitting.estimates import Looks, with_looks
from napari_synthseg.fitting.first_guess import phase_greys
from napari_synthseg.fitting.noise import EDGES, bands, noise_from_bands
from napari_synthseg.fitting.optics import fit_optics, residual
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.imaging import spectra
from napari_synthseg.recipe import Recipe

_GREY_QUANTILES = np.linspace(0.02, 0.98, 17)
_OBJECT = 2.5  # voxels: the width over which an object's grey is averaged
_SHADING = 24.0
_ENOUGH = 200  # interior voxels, below which a phase keeps the greys of its clicks


def refit_looks(recipe: Recipe, survey: Survey, shares: Tensor) -> Recipe:
    """`shares` holds each phase's probability as (phase, block, z, y, x)."""
    greys, inside = torch.from_numpy(survey.greys), torch.from_numpy(survey.inside)
    clicked = phase_greys(recipe, survey)
    fractions = np.array([share[inside].mean().item() for share in shares])
    optics = fit_optics(greys, shares, inside, np.array([np.median(values) for values in clicked]))
    valid = inside & _away_from_borders(inside.shape[1:])
    left = residual(greys, shares, optics) * valid
    interiors = _blurred(shares, 1.0).clamp_(min=0).square_().square_() * valid
    sizes = interiors.flatten(1).sum(1).numpy() + 1e-6

    # Mean absolute values, so that a few bright inclusions do not pass for noise everywhere.
    variances = np.array([(interiors.flatten(1) @ band.abs().flatten()).numpy() / sizes for band in bands(left)])
    variances = variances**2 * np.pi / 2
    common = np.exp(np.log(variances + 1e-12) @ (sizes / sizes.sum()))
    excess = np.maximum(variances - common[:, None], 0)
    edges = np.array(EDGES)
    texture = np.sqrt([4 * excess[edges < 2].sum(axis=0), 2 * excess[(edges >= 2) & (edges < 8)].sum(axis=0)]).T

    left -= _local_mean(left, valid.float(), _SHADING)
    departures = [_departures(left, interior) for interior in interiors]
    spreads = np.array([values.var() + 1e-9 for values in departures])
    own = np.sqrt(1 - 0.7 * spreads[sizes > _ENOUGH].min(initial=spreads.max()) / spreads.clip(min=spreads[sizes > _ENOUGH].min(initial=spreads.max())))
    ranges = [
        level + values * share if size > _ENOUGH else np.sort(anchors)
        for level, values, share, size, anchors in zip(optics.greys, departures, own, sizes, clicked, strict=True)
    ]
    noise = noise_from_bands(common, tuple(inside.shape[1:]))
    return with_looks(recipe, survey, Looks(ranges, texture, optics.blur, optics.fringes, noise), fractions)


def _blurred(images: Tensor, width: float) -> Tensor:
    shape = images.shape[-3:]
    return spectra.inverse(spectra.forward(images) * spectra.gaussians(torch.tensor([width]), shape)[0], shape)


def _local_mean(values: Tensor, weights: Tensor, width: float) -> Tensor:
    return _blurred(values * weights, width) / _blurred(weights, width).clamp_(min=1e-3)


def _departures(left: Tensor, interior: Tensor) -> np.ndarray:
    """The quantiles of how far a phase's objects lie from its mean grey."""
    local, weights = (values.flatten()[::11].numpy() for values in (_local_mean(left, interior, _OBJECT), interior))
    quantiles: np.ndarray = np.quantile(local, _GREY_QUANTILES, weights=weights + 1e-12, method="inverted_cdf")
    return quantiles


def _away_from_borders(shape: tuple[int, ...]) -> Tensor:
    """Filters wrap round a block, so its outer voxels are spoilt."""
    away = torch.zeros(shape, dtype=torch.bool)
    away[tuple(slice(min(4, length // 4), length - min(4, length // 4)) for length in shape)] = True
    return away
