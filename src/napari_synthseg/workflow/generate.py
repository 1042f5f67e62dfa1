"""Generate: a synthetic scan and its exact labels, from a recipe."""

import math
from typing import NamedTuple

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.imaging.appearance import with_plain_looks
from napari_synthseg.imaging.picture import picture
from napari_synthseg.networks.model import phase_keys
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe
from napari_synthseg.structure import build_structure
from napari_synthseg.volumes import Shape, Volume

DEFAULT_SHAPES = {2: (1, 512, 512), 3: (128, 128, 128)}
MAX_VOXELS = 640**3


class Synthetic(NamedTuple):
    image: Volume
    labels: Volume

    @property
    def fractions(self) -> tuple[float, ...]:
        """The share of the volume that each phase reached."""
        labels = self.labels.read()
        return tuple(np.count_nonzero(labels == label + 1) / labels.size for label in range(len(self.labels.phases)))


def generate(recipe: Recipe, shape: Shape | None = None, *, seed: int = 0, strict: bool = True) -> Job[Synthetic]:
    """With `strict`, a fraction that the user gave and that cannot be packed is an error."""
    shape = shape or DEFAULT_SHAPES[recipe.dimensions]
    if min(shape) < 1 or math.prod(shape) > MAX_VOXELS:
        raise InputError(f"The shape {shape} must hold from 1 to {MAX_VOXELS:,} voxels.")
    rng = np.random.default_rng(seed)
    strict = strict and any(phase.fraction for phase in recipe.phases)
    recipe = with_plain_looks(recipe)
    pieces = [shape] if recipe.dimensions == 3 else [(1, shape[1], shape[2])] * shape[0]
    images: list[np.ndarray] = []
    labels: list[np.ndarray] = []
    for piece in pieces:
        yield Progress("Generating", 2 * len(images), 2 * len(pieces))
        structure = build_structure(recipe.phases, piece, rng=rng, spacing=recipe.spacing, strict=strict)
        yield Progress("Generating", 2 * len(images) + 1, 2 * len(pieces))
        images.append(picture(structure.labels, structure.objects, recipe, rng))
        labels.append(structure.labels)
    yield Progress("Generating", 1, 1)
    return Synthetic(
        Volume(np.concatenate(images), recipe.voxel_size),
        Volume(np.concatenate(labels), recipe.voxel_size, phase_keys(recipe), separate_slices=recipe.dimensions == 2),
    )
