"""Radial filters on the grid of a real FFT over (z, y, x). An axis of length 1 drops out, which gives 2D."""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from napari_synthseg.recipe.look import FRINGE_SCALES

AXES = (-3, -2, -1)


def forward(images: Tensor) -> Tensor:
    spectrum: Tensor = torch.fft.rfftn(images, dim=AXES, norm="ortho")
    return spectrum


def inverse(spectra: Tensor, shape: Sequence[int]) -> Tensor:
    images: Tensor = torch.fft.irfftn(spectra, s=tuple(shape), dim=AXES, norm="ortho")
    return images


def frequencies(shape: Sequence[int], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Cycles a voxel along each axis, shaped to broadcast."""
    z, y = (torch.fft.fftfreq(length, device=device) for length in shape[:2])
    return z[:, None, None], y[:, None], torch.fft.rfftfreq(shape[2], device=device)


def gaussians(widths: Tensor, shape: Sequence[int]) -> Tensor:
    """The transfer function of a Gaussian blur of each width."""
    decay = -2 * math.pi**2 * widths[:, None, None, None] ** 2
    # Far tails are cut before they turn into denormal numbers, which CPUs multiply very slowly.
    z, y, x = ((decay * axis**2).clamp(min=-12).exp() for axis in frequencies(shape, widths.device))
    return z * y * x


@lru_cache(maxsize=4)
def fringe_bands(shape: tuple[int, ...], device: torch.device) -> Tensor:
    """Differences of Gaussians an octave apart. They pass no constant, so fringes leave a wide region's grey alone."""
    widths = torch.tensor(FRINGE_SCALES, device=device)
    return gaussians(widths, shape) - gaussians(2 * widths, shape)


@lru_cache(maxsize=8)
def unit_powers(widths: tuple[float, ...], shape: tuple[int, ...], device: torch.device) -> Tensor:
    """The power spectrum of white noise, blurred by each width and brought back to a variance of 1."""
    powers = gaussians(torch.tensor(widths, device=device) * math.sqrt(2), shape)
    return powers / variance(powers, shape)[:, None, None, None]


def variance(powers: Tensor, shape: Sequence[int]) -> Tensor:
    """The variance of a field with each power spectrum. The real FFT leaves out the mirror of the inner columns."""
    return (powers.sum(AXES) + powers[..., 1 : (shape[2] + 1) // 2].sum(AXES)) / math.prod(shape)
