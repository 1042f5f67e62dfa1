"""Imaging: what a scanner would make of a batch of phase maps."""

import math

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.imaging import spectra
from napari_synthseg.imaging.appearance import SHADES, Appearance
from napari_synthseg.imaging.artefacts import artefacts
from napari_synthseg.recipe.look import NOISE_SCALES, TEXTURE_SCALES


def shade_codes(labels: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Fold a voxel's phase and its object's number into one index of the table of shades."""
    codes: np.ndarray = (labels.astype(np.int16) - 1) * SHADES + (objects % SHADES).astype(np.int16)
    return codes


def render(codes: Tensor, appearance: Appearance, rng: np.random.Generator) -> Tensor:
    """Grey images for shade codes of shape (image, z, y, x), on the codes' device. Blur wraps round the borders."""
    shape, device = tuple(codes.shape[1:]), codes.device
    generator = torch.Generator(device).manual_seed(int(rng.integers(2**62)))

    def tensor(values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=device)

    def column(values: np.ndarray) -> Tensor:
        return tensor(values)[:, None, None, None]

    def white() -> Tensor:
        return torch.randn(codes.shape, generator=generator, device=device)

    indices = codes.flatten(1).long()

    def look_up(table: np.ndarray) -> Tensor:
        return tensor(table).flatten(1).gather(1, indices).view_as(codes)

    greys = look_up(appearance.shades)
    if appearance.texture.any():
        grain = spectra.forward(white())
        for scale, power in enumerate(spectra.unit_powers(TEXTURE_SCALES, shape, device)):
            greys.addcmul_(
                look_up(appearance.texture[..., scale].repeat(SHADES, axis=1)),
                spectra.inverse(grain * power.sqrt(), shape),
            )
    for phase in np.flatnonzero(appearance.rim.any(axis=0)).tolist():
        shells = _shells(codes // SHADES == phase, int(appearance.rim_thickness[0, phase]))
        greys += column(appearance.rim[:, phase]) * shells * (greys - column(appearance.black))

    transfer = spectra.gaussians(tensor(appearance.blur), shape)
    transfer += torch.tensordot(tensor(appearance.fringes), spectra.fringe_bands(shape, device), 1)
    # A voxel averages over its own volume, wherever the grid happens to lie: that is partial volume.
    z, y, x = (
        torch.sinc(column(appearance.mean_blur) * axis) * torch.exp(2j * math.pi * column(shift) * axis)
        for axis, shift in zip(spectra.frequencies(shape, device), appearance.shift.T, strict=True)
    )
    power = torch.tensordot(tensor(appearance.noise) ** 2, spectra.unit_powers(NOISE_SCALES, shape, device), 1)
    spectrum = spectra.forward(greys) * (z * y * x) * transfer + spectra.forward(white()) * power.sqrt()
    images = spectra.inverse(spectrum, shape)

    if appearance.poisson.any():
        step, black = column(appearance.poisson).clamp(min=1e-6), column(appearance.black)
        counts = ((images - black) / step).clamp(min=0)
        images += (torch.poisson(counts, generator) - counts) * step
    images += tensor(artefacts(appearance, shape[1], shape[2], rng))
    return images.clamp_(column(appearance.saturation[:, 0]), column(appearance.saturation[:, 1]))


def _shells(inside: Tensor, thickness: int) -> Tensor:
    """+1 within `thickness` of a phase's surface on its inner side, -1 on its outer side, and 0 elsewhere."""
    return (inside & _grown(~inside, thickness)).float() - (~inside & _grown(inside, thickness)).float()


def _grown(mask: Tensor, steps: int) -> Tensor:
    """Dilate by steps that alternate between a cross and a cube, which comes near a ball."""
    for step in range(steps):
        before, mask = mask, mask.clone()
        for axis in spectra.AXES:
            source, length = mask.clone() if step % 2 else before, mask.shape[axis] - 1
            mask.narrow(axis, 1, length).logical_or_(source.narrow(axis, 0, length))
            mask.narrow(axis, 0, length).logical_or_(source.narrow(axis, 1, length))
    return mask
