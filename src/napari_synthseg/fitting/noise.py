"""The spectrum of noise and shading, from the strength of an image in octave bands."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from napari_synthseg.imaging import spectra
from napari_synthseg.recipe.look import NOISE_SCALES

# Band i lies between Gaussian blurs of the widths EDGES[i] and EDGES[i + 1]. The last one reaches down to a constant.
EDGES = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
_EVERY = 23  # a trend is fitted to one voxel in this many


def _filters(shape: tuple[int, ...]) -> Tensor:
    blurs = spectra.gaussians(torch.tensor(EDGES), shape)
    return torch.cat([blurs[:-1] - blurs[1:], blurs[-1:]])


def bands(images: Tensor) -> Iterator[Tensor]:
    spectrum = spectra.forward(images)
    for band in _filters(images.shape[1:]):
        yield spectra.inverse(spectrum * band, images.shape[1:])


def trend(images: Tensor, valid: Tensor) -> Tensor:
    """The paraboloid that fits each block. Filters wrap round, and would take its jump there for finer noise."""
    axes = [torch.linspace(-1, 1, length) for length in images.shape[1:]]
    z, y, x = torch.meshgrid(*axes, indexing="ij")
    terms = torch.stack([torch.ones_like(x), y, x, y * y, y * x, x * x, *([z, z * z] if len(z) > 1 else [])], dim=-1)
    design = terms.flatten(0, 2)[::_EVERY] * valid.flatten(1)[:, ::_EVERY, None]
    normal = design.mT @ design + torch.eye(terms.shape[-1])
    weights: Tensor = torch.linalg.solve(normal, design.mT @ images.flatten(1)[:, ::_EVERY, None])
    return (terms @ weights[..., 0].T).movedim(-1, 0)


def noise_from_bands(variances: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The deviation at each of NOISE_SCALES that gives these variances in the bands."""
    powers = spectra.unit_powers(NOISE_SCALES, shape, torch.device("cpu"))
    response = np.array([spectra.variance(powers * band**2, shape).numpy() for band in _filters(shape)])
    # Relative errors count, and less so in the coarse bands, which hold few independent samples.
    weights = 1 / np.maximum(variances, 1e-4 * variances.max() + 1e-12) / (1 + np.array(EDGES) / 4)
    noise: np.ndarray = np.sqrt(nnls(response * weights[:, None], variances * weights)[0])
    return noise
