"""A generated composite whose fibres and particles share one grey, so that only their shapes tell them apart."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_synthseg.imaging.picture import picture
from napari_synthseg.networks.model import phase_keys
from napari_synthseg.recipe import Click, Recipe, parse_recipe
from napari_synthseg.structure import build_structure
from napari_synthseg.volumes import Shape, Volume

_VOXEL_SIZE = (1.5, 1.5, 1.5)
_SHAPES: dict[int, Shape] = {2: (1, 384, 384), 3: (96, 160, 160)}
_CLICKS = 10

# What a user would say of each phase, and then what only the generator is told.
_PHASES = (
    ({"name": "matrix", "shape": "matrix"}, {"grey": 100}),
    ({"name": "fibre", "shape": "fibre", "size": (5, 8), "orientation": "xy"}, {"fraction": 0.1, "grey": (142, 158)}),
    ({"name": "particle", "shape": "particle", "size": (10, 22)}, {"fraction": 0.12, "grey": (142, 158)}),
    ({"name": "pore", "shape": "sphere", "size": (6, 16)}, {"fraction": 0.03, "grey": 45}),
)
_IMAGING = {"blur": 0.9, "fringes": (0.3, 0.2), "noise": (4, 8, 2, 0, 0, 0, 2, 3)}


class Sample(NamedTuple):
    scan: Volume
    recipe: Recipe
    clicks: list[Click]
    truth: Volume


def sample(dimensions: int = 3) -> Sample:
    """The same scan on every call, as a volume or as one image."""
    rng = np.random.default_rng(0)
    recipe = parse_recipe({"dimensions": dimensions, "phase": [said for said, _ in _PHASES]})
    secret = parse_recipe({"phase": [said | told for said, told in _PHASES], "imaging": _IMAGING})
    structure = build_structure(secret.phases, _SHAPES[dimensions], rng=rng)
    scan = Volume(picture(structure.labels, structure.objects, secret, rng), _VOXEL_SIZE)
    clicks = scatter_clicks(structure.labels, recipe, rng)
    return Sample(scan, recipe, clicks, Volume(structure.labels, _VOXEL_SIZE, phase_keys(recipe)))


def scatter_clicks(labels: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> list[Click]:
    """Clicks as a person would place them: on the middle slice, well inside the objects."""
    z = len(labels) // 2
    clicks = []
    for label, name in enumerate(recipe.names, start=1):
        depth = ndimage.distance_transform_edt(np.pad(labels[z] == label, 1))[1:-1, 1:-1]
        inner = np.argwhere(depth >= np.clip(depth.max(), 1, 3))
        clicks += [Click(name, z, int(y), int(x)) for y, x in rng.permutation(inner)[:_CLICKS]]
    return clicks
