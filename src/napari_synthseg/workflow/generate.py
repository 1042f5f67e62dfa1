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
from napari_synthseg.structure import Structure, build_structure
from napari_synthseg.structure.borrowed import as_geometry, cut_structure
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


def generate(
    recipe: Recipe, shape: Shape | None = None, *, seed: int = 0, strict: bool = True, geometry: Volume | None = None
) -> Job[Synthetic]:
    """With `strict`, a fraction that the user gave and that cannot be packed is an error.

    `geometry` is labels to image in place of the recipe's shapes: all of them, or a random part of the given shape.
    """
    shape = shape or (geometry.shape if geometry else DEFAULT_SHAPES[recipe.dimensions])
    if min(shape) < 1 or math.prod(shape) > MAX_VOXELS:
        raise InputError(f"The shape {shape} must hold from 1 to {MAX_VOXELS:,} voxels.")
    if geometry:
        geometry = yield from as_geometry(geometry, recipe)
        recipe = recipe.model_copy(update={"voxel_size": recipe.known_voxel_size or geometry.voxel_size})
    strict = strict and any(phase.fraction for phase in recipe.phases)
    synthetic = yield from synthesise(recipe, shape, np.random.default_rng(seed), strict=strict, geometry=geometry)
    yield Progress("Generating", 1, 1)
    return synthetic


def synthesise(
    recipe: Recipe,
    shape: Shape,
    rng: np.random.Generator,
    *,
    strict: bool,
    geometry: Volume | None,
    waiting: Progress | None = None,
) -> Job[Synthetic]:
    """The geometry is in the recipe's numbers. `waiting` is yielded in place of this job's own progress."""
    recipe = with_plain_looks(recipe)
    pieces = [shape] if recipe.dimensions == 3 else [(1, shape[1], shape[2])] * shape[0]
    borrowed = cut_structure(geometry, shape, rng) if geometry else None
    images: list[np.ndarray] = []
    labels: list[np.ndarray] = []
    for z, piece in enumerate(pieces):
        yield waiting or Progress("Generating", 2 * z, 2 * len(pieces))
        if borrowed:
            structure = Structure(borrowed.labels[z : z + piece[0]], borrowed.objects[z : z + piece[0]])
        else:
            structure = build_structure(recipe.phases, piece, rng=rng, spacing=recipe.spacing, strict=strict)
        yield waiting or Progress("Generating", 2 * z + 1, 2 * len(pieces))
        images.append(picture(structure.labels, structure.objects, recipe, rng))
        labels.append(structure.labels)
    return Synthetic(
        Volume(np.concatenate(images), recipe.known_voxel_size),
        Volume(
            np.concatenate(labels), recipe.known_voxel_size, phase_keys(recipe), separate_slices=recipe.dimensions == 2
        ),
    )
