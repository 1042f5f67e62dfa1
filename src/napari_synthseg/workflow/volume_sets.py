"""The synthetic volumes that the papers' networks train on."""

import math
import tempfile
from collections.abc import Sequence

import numpy as np

from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe
from napari_synthseg.training.patch_sets import PatchSets, synthetic_sets
from napari_synthseg.training.schedule import Schedule
from napari_synthseg.training.variation import varied_phases
from napari_synthseg.volumes import Shape, Volume
from napari_synthseg.workflow.generate import synthesise

VOLUMES = 7

_EDGE = 512
_MOST_SLICES = 12
_USES = 4  # of each patch: a short training needs only small volumes


def variants(recipe: Recipe, seed: int) -> list[Recipe]:
    """Like the paper's volumes, they differ in their fractions and sizes."""
    rng = np.random.default_rng(seed)
    return [recipe.merged().model_copy(update={"phases": tuple(varied_phases(recipe, rng))}) for _ in range(VOLUMES)]


def generate_sets(
    recipes: Sequence[Recipe], scale: GreyScale, schedule: Schedule, *, seed: int, geometry: Volume | None = None
) -> Job[PatchSets]:
    """One volume of each recipe, cut into patches."""
    rng, shape = np.random.default_rng(seed), volume_shape(schedule)
    volumes: list[tuple[Volume, Volume]] = []
    for recipe in recipes:
        recipe = recipe.model_copy(update={"dimensions": 2 if schedule.tiling.patch[0] == 1 else 3})
        waiting = Progress("Generating", len(volumes), len(recipes))
        image, labels = yield from synthesise(recipe, shape, rng, strict=False, geometry=geometry, waiting=waiting)
        volumes.append((_on_disk(image), _on_disk(labels)))
    yield Progress("Generating", 1, 1)
    return synthetic_sets(volumes, scale, schedule, rng)


def volume_shape(schedule: Schedule) -> Shape:
    """One that the patches tile exactly: 512³ for the whole of the first paper's training."""
    (depth, patch, _), (_, step, _), (_, margin, _) = (
        schedule.tiling.patch,
        schedule.tiling.step,
        schedule.tiling.margin,
    )
    wanted, answer = schedule.patches / _USES / VOLUMES, patch - 2 * margin
    across = math.ceil((_EDGE - answer) / step) + 1
    if depth > 1:
        across = min(max(math.ceil(wanted ** (1 / 3)), 2), across)
    edge = answer + (across - 1) * step
    return edge if depth > 1 else min(math.ceil(wanted / across**2), _MOST_SLICES), edge, edge


def _on_disk(volume: Volume) -> Volume:
    """In a nameless file, which goes when the volume does. All seven would take gigabytes of memory."""
    with tempfile.TemporaryFile() as file:
        volume.read().tofile(file)
        return Volume(np.memmap(file, volume.data.dtype, "r", shape=volume.shape))
