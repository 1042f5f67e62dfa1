"""Clicks as a Points layer with a phase feature, which gives adding, moving and deleting for free."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_synthseg.recipe import Click, Recipe
from napari_synthseg.volumes import Shape


def put_clicks(layer: Any, clicks: Sequence[Click], recipe: Recipe) -> None:
    layer.selected_data = set()
    layer.data = np.array([(z or 0, y, x)[-layer.ndim :] for _, z, y, x in clicks], float).reshape(-1, layer.ndim)
    layer.features = {"phase": np.array([click.phase for click in clicks], dtype=object)}
    colour_clicks(layer, recipe)


def clicks_in(layer: Any) -> list[Click]:
    """Each point's nearest voxel, even where that lies outside the scan."""
    if layer is None:
        return []
    voxels = np.round(layer.data).astype(int).tolist()
    return [Click(phase, *[0, *voxel][-3:]) for phase, voxel in zip(layer.features["phase"], voxels, strict=False)]


def lies_in(click: Click, shape: Shape) -> bool:
    return all(0 <= (at or 0) < length for at, length in zip(click[1:], shape, strict=True))


def colour_clicks(layer: Any, recipe: Recipe) -> None:
    # Not through current_face_color, which would also recolour the point that was added last.
    colours = dict(zip(recipe.names, recipe.colours, strict=True))
    if len(layer.data):
        layer.face_color = layer.border_color = [colours.get(phase, "grey") for phase in layer.features["phase"]]
