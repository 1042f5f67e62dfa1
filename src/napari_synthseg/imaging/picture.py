"""One phase map as a scan file would hold it: in the recipe's own greys, and in a type that suits them.

This is the imaging of `render`, for a volume that is too large for one FFT: it is made slab by slab.
"""

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.imaging.appearance import SHADES, Appearance, with_plain_looks
from napari_synthseg.imaging.artefacts import artefacts
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.imaging.render import shade_codes, shells, steepness
from napari_synthseg.imaging.separable import SLAB, Slabs, blurred, kernel, noise, remembered
from napari_synthseg.recipe import Recipe
from napari_synthseg.recipe.look import FRINGE_SCALES, NOISE_SCALES, OWN_FRINGE_SCALES, TEXTURE_SCALES


def picture(labels: np.ndarray, objects: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> np.ndarray:
    recipe = with_plain_looks(recipe)
    greys = np.concatenate([phase.grey or () for phase in recipe.phases])
    width = max(np.ptp(greys), *recipe.imaging.noise or (0,)) or max(abs(greys[0]), 1)
    scale = GreyScale(float(greys.mean()), float(width))
    looks = Appearance.of(recipe, scale)
    terms = _through_optics(_sharp(labels, objects, looks, rng), labels.shape, looks)
    terms += _own_fringes(labels, looks)
    levels = zip(looks.noise[0].tolist(), NOISE_SCALES, strict=True)
    terms += [(level, noise(labels.shape, sigma, rng)) for level, sigma in levels if level]
    faults = torch.from_numpy(artefacts(looks, labels.shape[1], labels.shape[2], rng)[0])
    photons, step, black = torch.Generator().manual_seed(int(rng.integers(2**62))), looks.poisson[0], looks.black[0]

    image = np.empty(labels.shape, _file_type(greys))
    for number, start in enumerate(range(0, len(image), SLAB)):
        values = torch.zeros(image[start : start + SLAB].shape)
        for strength, term in terms:
            values.add_(term(number), alpha=strength)
        if step:
            counts = ((values - black) / step).clamp_(min=0)
            values += (torch.poisson(counts, photons) - counts) * step
        values.add_(faults).clamp_(*looks.saturation[0].tolist()).mul_(scale.width).add_(scale.centre)
        if image.dtype.kind == "u":
            values.round_().clamp_(0, np.iinfo(image.dtype).max)
        image[start : start + SLAB] = values.numpy()
    return image


def _file_type(greys: np.ndarray) -> type[np.number]:
    if greys.min() < 0 or not 8 <= greys.max() <= 65535:  # smaller greys would be lost in rounding
        return np.float32
    return np.uint8 if greys.max() <= 255 else np.uint16


def _sharp(labels: np.ndarray, objects: np.ndarray, looks: Appearance, rng: np.random.Generator) -> Slabs:
    """The specimen's own greys: each object's shade, with its phase's texture and rim."""
    textures = zip(looks.texture[0].T, TEXTURE_SCALES, strict=True)
    grains = [(levels.repeat(SHADES), noise(labels.shape, sigma, rng)) for levels, sigma in textures if levels.any()]

    def slab(number: int) -> Tensor:
        start, stop = number * SLAB, (number + 1) * SLAB
        codes = torch.from_numpy(shade_codes(labels[start:stop], objects[start:stop])).int()

        def look_up(table: np.ndarray) -> Tensor:
            return torch.from_numpy(table).flatten().index_select(0, codes.flatten()).view_as(codes)

        greys = look_up(looks.shades)
        if refraction := float(looks.refraction[0]):
            near = slice(max(start - 1, 0), stop + 1)
            shades = torch.from_numpy(looks.shades.ravel()[shade_codes(labels[near], objects[near])])
            greys += refraction * steepness(shades)[start - near.start :][:SLAB]
        for levels, grain in grains:
            greys.addcmul_(look_up(levels), grain(number))
        for phase in np.flatnonzero(looks.rim[0]).tolist():
            thickness = int(looks.rim_thickness[0, phase])
            low = max(start - thickness, 0)
            sides = shells(labels[low : stop + thickness] == phase + 1, thickness)[start - low :][:SLAB]
            at, flat = np.flatnonzero(sides != 0), greys.numpy().ravel()
            flat[at] += looks.rim[0, phase] * sides.ravel()[at] * (flat[at] - looks.black[0])
        return greys

    return slab


def _through_optics(sharp: Slabs, shape: tuple[int, ...], looks: Appearance) -> list[tuple[float, Slabs]]:
    """The blur and the fringes are a sum of Gaussians: each with its strength."""
    strengths = {float(looks.blur[0]): 1.0}
    for sigma, fringe in zip(FRINGE_SCALES, looks.fringes[0].tolist(), strict=True):
        strengths[sigma] = strengths.get(sigma, 0) + fringe
        strengths[2 * sigma] = strengths.get(2 * sigma, 0) - fringe
    kernels = [
        (strength, kernel(sigma, float(looks.mean_blur[0]))) for sigma, strength in strengths.items() if strength
    ]
    sharp = remembered(sharp, max(len(weights) for _, weights in kernels))
    return [(strength, blurred(sharp, shape, weights)) for strength, weights in kernels]


def _own_fringes(labels: np.ndarray, looks: Appearance) -> list[tuple[float, Slabs]]:
    """Each band is a difference of two Gaussians, and shares the wider one with the next band."""

    def term(levels: np.ndarray, sigma: float) -> Slabs:
        def slab(number: int) -> Tensor:
            return torch.from_numpy(levels[labels[number * SLAB : (number + 1) * SLAB] - 1])

        weights = kernel(sigma, float(looks.mean_blur[0]))
        return blurred(remembered(slab, len(weights)), labels.shape, weights)

    steps = np.diff(np.pad(looks.own_fringes[0], ((0, 0), (1, 1)))).T
    widths = (*OWN_FRINGE_SCALES, 2 * OWN_FRINGE_SCALES[-1])
    return [(1.0, term(levels, sigma)) for levels, sigma in zip(steps, widths, strict=True) if levels.any()]
