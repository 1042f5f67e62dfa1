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
    if appearance.refraction.any():
        greys.addcmul_(column(appearance.refraction), steepness(greys))
    if appearance.texture.any():
        grain = spectra.forward(white())
        for scale, power in enumerate(spectra.unit_powers(TEXTURE_SCALES, shape, device)):
            greys.addcmul_(
                look_up(appearance.texture[..., scale].repeat(SHADES, axis=1)),
                spectra.inverse(grain * power.sqrt(), shape),
            )
    for phase in np.flatnonzero(appearance.rim.any(axis=0)).tolist():
        sides = shells((codes // SHADES == phase).cpu().numpy(), int(appearance.rim_thickness[0, phase]))
        greys += column(appearance.rim[:, phase]) * tensor(sides) * (greys - column(appearance.black))

    bands = spectra.fringe_bands(shape, device)
    transfer = spectra.gaussians(tensor(appearance.blur), shape) + torch.tensordot(tensor(appearance.fringes), bands, 1)
    spectrum = spectra.forward(greys) * transfer
    for scale in np.flatnonzero(appearance.own_fringes.any(axis=(0, 1))).tolist():
        spectrum += spectra.forward(look_up(appearance.own_fringes[..., scale].repeat(SHADES, axis=1))) * bands[scale]
    if appearance.smear.any():
        _, down, across = spectra.frequencies(shape, device)
        along = column(appearance.smear[:, 0]) * down + column(appearance.smear[:, 1]) * across
        spectrum *= (-2 * math.pi**2 * along**2).clamp_(min=-12).exp_()
    # A voxel averages over its own volume, wherever the grid happens to lie: that is partial volume.
    z, y, x = (
        torch.sinc(column(appearance.mean_blur) * axis) * torch.exp(2j * math.pi * column(shift) * axis)
        for axis, shift in zip(spectra.frequencies(shape, device), appearance.shift.T, strict=True)
    )
    power = torch.tensordot(tensor(appearance.noise) ** 2, spectra.unit_powers(NOISE_SCALES, shape, device), 1)
    images = spectra.inverse(spectrum * (z * y * x) + spectra.forward(white()) * power.sqrt(), shape)

    if appearance.poisson.any():
        step, black = column(appearance.poisson).clamp(min=1e-6), column(appearance.black)
        counts = ((images - black) / step).clamp(min=0)
        images += (torch.poisson(counts, generator) - counts) * step
    images += tensor(artefacts(appearance, shape[1], shape[2], rng))
    return images.clamp_(column(appearance.saturation[:, 0]), column(appearance.saturation[:, 1]))


def steepness(greys: Tensor) -> Tensor:
    """Adding this to the greys moves each edge by one voxel towards its darker side, as seen through any blur."""
    squares = torch.zeros_like(greys)
    for axis in spectra.AXES:
        if greys.shape[axis] > 1:
            squares += torch.gradient(greys, dim=axis)[0].square_()
    return squares.sqrt_()


def shells(inside: np.ndarray, thickness: int) -> np.ndarray:
    """+1 within `thickness` of a phase's surface on its inner side, -1 on its outer side, and 0 elsewhere."""
    near = inside.view(np.uint8) + np.uint8(1)  # one bit for each side, so that both spread in one pass
    for step in range(thickness):
        before = near.copy()
        for axis in spectra.AXES:
            source, target = (np.moveaxis(array, axis, 0) for array in (near.copy() if step % 2 else before, near))
            target[1:] |= source[:-1]
            target[:-1] |= source[1:]
    sides: np.ndarray = (near == 3) * (2 * inside.view(np.int8) - 1)
    return sides
