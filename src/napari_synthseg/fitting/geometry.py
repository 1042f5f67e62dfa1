"""Sizes, orientation and clustering, by treating the scan and generated structures in the same way.

The network and each measure have their biases, which cancel in the comparison.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce

from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Phase, Recipe
from napari_synthseg.recipe.geometry import Orientation, with_defaults
from napari_synthseg.structure import Structure, build_structure

_SIZE_LIMITS = (0.45, 2.2)  # how far a size may move from the user's hint
_ORIENTED = 1.3  # how many more edges one must cross along one axis than along another
_ORIENTABLE = ("fibre", "platelet", "crack")
_TRIAL_VOXELS = {2: 500_000, 3: 1_000_000}
_CLUSTER_CELL = 16  # voxels


def refit_geometry(
    recipe: Recipe,
    labels: np.ndarray,
    segmented: Callable[[Structure], np.ndarray],
    rng: np.random.Generator,
    waiting: Progress,
) -> Job[Recipe]:
    """`labels` is (block, z, y, x), with 0 outside the sample. `segmented` gives what would be made of a structure."""
    voxel = min(recipe.spacing)
    hints, fitted = (with_defaults(source.phases, voxel_size=voxel) for source in (recipe, recipe.merged()))
    seen: list[list[np.ndarray]] = [[], []]
    for amount, blocks in enumerate(seen):
        for structure in trials(recipe, fitted, labels.shape[1:], rng, clustering=amount):
            blocks.append(segmented(structure))
            yield waiting
    even, clustered = map(np.stack, seen)
    clustering = _clustering(labels, even, clustered, fitted)
    made = clustered if clustering > 0.5 else even
    estimates = dict(recipe.estimates.phase)
    for label, (hint, phase) in enumerate(zip(hints, fitted, strict=True), start=1):
        if phase.shape == "matrix" or not (hint.size and phase.size):
            continue
        growth = depth(labels == label) / depth(made == label)
        factor = np.clip(growth * phase.size[1] / hint.size[1], *_SIZE_LIMITS)
        update = {
            "size": tuple(float(f"{factor * size:.3g}") for size in hint.size),
            "clustering": round(clustering, 2),
            "orientation": _orientation(labels == label, recipe) if phase.shape in _ORIENTABLE else None,
        }
        estimates[phase.name] = estimates[phase.name].model_copy(update=update)
        yield waiting
    return recipe.with_estimates(recipe.estimates.model_copy(update={"phase": estimates}))


def trials(
    recipe: Recipe, phases: Sequence[Phase], block: Sequence[int], rng: np.random.Generator, *, clustering: float
) -> Iterator[Structure]:
    """Enough structures to measure, in blocks of the survey's shape."""
    z, y, x = block
    phases = [phase.model_copy(update={"clustering": clustering}) for phase in phases]
    for _ in range(np.clip(_TRIAL_VOXELS[recipe.dimensions] // (z * y * x), 2, 16)):
        yield build_structure(phases, (z, y, x), rng=rng, spacing=recipe.spacing, strict=False)


def depth(phase: np.ndarray) -> float:
    """The mean distance from a phase's voxels to its surface, in voxels, which grows in step with its thickness."""
    depths = [ndimage.distance_transform_cdt(block.squeeze(), "taxicab") for block in phase if not block.all()]
    total, count = sum(block.sum() for block in depths), sum(np.count_nonzero(block) for block in depths)
    return float((total + 1) / (count + 1)) - 0.5  # the surface lies half a voxel short of the first voxel outside


def _clustering(labels: np.ndarray, even: np.ndarray, clustered: np.ndarray, phases: Sequence[Phase]) -> float:
    """Where the unevenness of the objects' local share lies between that of even and of clustered structures."""
    objects = [label for label, phase in enumerate(phases, start=1) if phase.shape != "matrix"]
    cell = (1, *(min(_CLUSTER_CELL, edge) for edge in labels.shape[1:]))
    whole = tuple(slice(edge // size * size) for edge, size in zip(labels.shape[1:], cell[1:], strict=True))

    def unevenness(blocks: np.ndarray) -> float:
        blocks = blocks[:, *whole]
        shares = block_reduce(np.isin(blocks, objects), cell, np.mean)[block_reduce(blocks, cell, np.min) > 0]
        return float(shares.std()) if shares.size else 0.0

    low, seen, high = map(unevenness, (even, labels, clustered))
    return float(np.clip((seen - low) / (high - low), 0, 0.9)) if high > 1.05 * low else 0.5


def _orientation(phase: np.ndarray, recipe: Recipe) -> Orientation | None:
    """A line along an object's long directions crosses few of its edges."""
    if recipe.dimensions == 2:
        return None  # every turn in the plane is trained on, and one section says little about the third axis
    crossings = np.array([np.diff(phase, axis=axis + 1).mean() / recipe.spacing[axis] for axis in range(3)]) + 1e-9
    fewest, middle, most = np.argsort(crossings)
    along, across = crossings[middle] / crossings[fewest], crossings[most] / crossings[middle]
    if max(along, across) < _ORIENTED:
        return None
    axes: tuple[Orientation, ...] = ("z", "y", "x")
    planes: tuple[Orientation, ...] = ("xy", "xz", "yz")
    return axes[int(fewest)] if along > across else planes[int(most)]
