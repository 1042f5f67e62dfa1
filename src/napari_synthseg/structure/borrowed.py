"""Structures cut from labels that the user brings, in place of generated ones."""

from dataclasses import replace

import numpy as np
from skimage.measure import label as connected

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe
from napari_synthseg.structure.assembly import Structure
from napari_synthseg.volumes import Shape, Volume
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.slabs import slabs

_VOXEL_TOLERANCE = 0.2


def as_geometry(labels: Volume, recipe: Recipe) -> Job[Volume]:
    """The labels in the recipe's numbers, by name where they have names. 0 becomes the matrix."""
    _check_grid(labels, recipe)
    names = [key.name for key in labels.phases]
    meanings = dict(enumerate(names if set(names) & set(recipe.names) else recipe.names, start=1))
    meanings.update((0, phase.name) for phase in recipe.phases if phase.shape == "matrix")
    values: set[int] = set()
    for z, slab in slabs(labels):
        values.update(np.unique(slab).tolist())
        if strange := [value for value in values if meanings.get(value) not in recipe.names]:
            raise InputError(f"The geometry holds {meanings.get(strange[0], strange[0])!r}. {_numbering(recipe)}")
        yield Progress("Reading the geometry", z + len(slab), labels.shape[0])
    if absent := [name for name in recipe.names if name not in map(meanings.get, values)]:
        raise InputError(f"The geometry has no voxel of {absent[0]!r}. {_numbering(recipe)}")
    numbers = np.zeros(max(meanings) + 1, np.uint8)
    for value in values:
        numbers[int(value)] = recipe.names.index(meanings[value]) + 1
    data = LazyArray(
        "the geometry", labels.shape, numbers.dtype, lambda box: numbers[labels.read(box).astype(np.uint8)]
    )
    return replace(labels, data=data)


def cut_structure(geometry: Volume, shape: Shape, rng: np.random.Generator) -> Structure:
    """A random part, mirrored outwards if the geometry is too small. Each connected piece is an object."""
    spare = np.subtract(geometry.shape, shape)
    z, y, x = (slice(start, start + edge) for start, edge in zip(rng.integers(spare.clip(0) + 1), shape, strict=True))
    labels = np.pad(geometry.read((z, y, x)), [(0, max(-length, 0)) for length in spare], mode="symmetric")
    return Structure(labels, connected(labels, connectivity=1).astype(np.uint16))


def _check_grid(labels: Volume, recipe: Recipe) -> None:
    if recipe.dimensions == 3 and (labels.shape[0] == 1 or labels.separate_slices):
        raise InputError("The geometry is flat, or a stack of separate slices. Set `dimensions = 2` in the recipe.")
    if labels.voxel_size and (wanted := recipe.known_voxel_size):
        axes = slice(-recipe.dimensions, None)
        if not np.allclose(labels.voxel_size[axes], wanted[axes], rtol=_VOXEL_TOLERANCE, atol=0):
            raise InputError(f"The geometry's voxels are {labels.voxel_size} µm, but the scan's are {wanted} µm.")


def _numbering(recipe: Recipe) -> str:
    phases = ", ".join(f"{label} {name}" for label, name in enumerate(recipe.names, start=1))
    return f"It must have all of the recipe's phases and no others: {phases}. 0 stands for the matrix, if there is one."
