"""The stream of synthetic patches: cut from a pool of structures that is steadily renewed, and imaged afresh."""

from collections import deque

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.imaging.appearance import SHADES, Appearance
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.imaging.render import render, shade_codes
from napari_synthseg.recipe import Recipe
from napari_synthseg.structure import Structure, build_structure
from napari_synthseg.structure.borrowed import cut_structure
from napari_synthseg.structure.wetting import wetted
from napari_synthseg.training.patches import cut
from napari_synthseg.training.settings import Part, Settings
from napari_synthseg.training.variation import softened, varied_looks, varied_phases

_POOL = 24
_RENEWAL = 4  # batches between two new structures
_WETTED = 0.7  # the share of structures whose loose objects do not touch
_SURPLUS = (0.5, 2.5)  # the limits of the factor that makes up for wetting
_REMEMBERED = 5  # structures, over which that factor is averaged
_BORROWED = 0.5  # the share of patches that take half of their noise from the scan


class SyntheticPatches:
    def __init__(self, recipe: Recipe, scale: GreyScale, settings: Settings, *, guessed: bool) -> None:
        self._recipe, self._scale, self._settings, self._guessed = recipe, scale, settings, guessed
        self.appearance = Appearance.of(recipe, scale)
        self._leftovers: np.ndarray | None = None
        self._pool: deque[np.ndarray] = deque(maxlen=_POOL)
        self._batches = 0
        self._surplus = np.ones(len(recipe.phases))

    def follow(self, recipe: Recipe, leftovers: np.ndarray) -> None:
        """Go on with a refitted recipe. `leftovers` are blocks of the scan's detail that it does not explain."""
        self._recipe, self._guessed = recipe, False
        self.appearance = Appearance.of(recipe, self._scale)
        self._leftovers = None if Part.LEFTOVERS in self._settings.without else leftovers

    def batch(self, rng: np.random.Generator, device: torch.device) -> tuple[Tensor, Tensor]:
        """Images and their phases, numbered from 0, both as (image, z, y, x)."""
        settings, turn = self._settings, self._recipe.square_pixels
        if self._batches % _RENEWAL == 0 or len(self._pool) < _POOL // 2:
            structure = self._structure(rng)
            self._pool.append(shade_codes(structure.labels, structure.objects))
        self._batches += 1

        (depth, height, width), margin = settings.patch, settings.margin
        imaged = depth, height + 2 * margin, width + 2 * margin
        chosen = rng.integers(len(self._pool), size=settings.batch)
        codes = np.stack([cut([self._pool[index]], imaged, rng, turn=turn)[0] for index in chosen])
        looks = varied_looks(self.appearance, settings.batch, rng, guessed=self._guessed)
        if Part.EDGES not in settings.without:
            looks = softened(looks, rng)
        detail = np.zeros((settings.batch, *settings.patch), dtype=np.float32)
        if self._leftovers is not None:
            for index in np.flatnonzero(rng.random(settings.batch) < _BORROWED):
                looks.noise[index, :-1] /= 2  # the last scale is shading
                block = self._leftovers[rng.integers(len(self._leftovers))]
                (detail[index],) = cut([block], settings.patch, rng, turn=turn)
        placed = torch.from_numpy(codes).to(device)
        kept = np.s_[..., margin : margin + height, margin : margin + width]
        return torch.from_numpy(detail).to(device).add_(render(placed, looks, rng)[kept]), (
            placed[kept] // SHADES
        ).long()

    def _structure(self, rng: np.random.Generator) -> Structure:
        settings, recipe = self._settings, self._recipe
        if settings.geometry:
            return cut_structure(settings.geometry, settings.structure, rng)
        wet = rng.random() < _WETTED and Part.WETTING not in settings.without
        phases = varied_phases(recipe, rng, self._surplus if wet else 1)
        structure = build_structure(phases, settings.structure, rng=rng, spacing=recipe.spacing, strict=False)
        return self._wetted(structure) if wet else structure

    def _wetted(self, structure: Structure) -> Structure:
        """Thin phases lose much of their volume to the film, so later structures are given that much more of them."""
        parted = wetted(structure, self._recipe.phases)
        before, after = (
            np.bincount(each.labels.ravel()[::7], minlength=len(self._surplus) + 1)[1:] + 1
            for each in (structure, parted)
        )
        self._surplus += (np.clip(before / after, *_SURPLUS) - self._surplus) / _REMEMBERED
        return parted
