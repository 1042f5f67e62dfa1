"""One phase map as a scan file would hold it: in the recipe's own greys, and in a type that suits them."""

import numpy as np
import torch
from scipy.fft import next_fast_len

from napari_synthseg.imaging.appearance import Appearance, with_plain_looks
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.imaging.render import render, shade_codes
from napari_synthseg.recipe import Recipe

_MARGIN = 8  # voxels that take the blur which wraps round the borders


def picture(labels: np.ndarray, objects: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> np.ndarray:
    recipe = with_plain_looks(recipe)
    greys = np.concatenate([phase.grey or () for phase in recipe.phases])
    width = max(np.ptp(greys), *recipe.imaging.noise or (0,)) or max(abs(greys[0]), 1)
    scale = GreyScale(float(greys.mean()), float(width))
    spare = [next_fast_len(length + 2 * _MARGIN, real=True) - length if length > 1 else 0 for length in labels.shape]
    codes = np.pad(shade_codes(labels, objects), [(extra // 2, extra - extra // 2) for extra in spare], mode="edge")
    appearance = Appearance.of(recipe, scale)
    appearance.cupping[:] *= (codes.shape[2] / labels.shape[2]) ** 2  # it is given at the scan's rim, not the margin's
    image = render(torch.from_numpy(codes)[None], appearance, rng)[0]
    image = image[
        tuple(slice(extra // 2, extra // 2 + length) for extra, length in zip(spare, labels.shape, strict=True))
    ]
    values = image.mul_(scale.width).add_(scale.centre).numpy()
    for integers, top in ((np.uint8, 255), (np.uint16, 65535)):
        if greys.min() >= 0 and 8 <= greys.max() <= top:  # smaller greys would be lost in rounding
            return np.asarray(np.clip(values.round(), 0, top), dtype=integers)
    return np.ascontiguousarray(values)
