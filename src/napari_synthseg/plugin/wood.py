"""File > Open Sample: wood from the simulated beamline, with its clicks and its exact truth."""

from typing import TYPE_CHECKING

import numpy as np

from napari_synthseg.plugin.layers import LayerData, layer_data, placement
from napari_synthseg.plugin.sample import RECIPE

if TYPE_CHECKING:
    from napari_synthseg.samples.wood import Season


def earlywood() -> list[LayerData]:
    return _layers("early")


def latewood() -> list[LayerData]:
    return _layers("late")


def _layers(season: "Season") -> list[LayerData]:
    from napari_synthseg.samples.wood import simulated_wood

    scan, recipe, clicks, truth = simulated_wood(season)
    image, known = layer_data(scan, f"Simulated {season}wood"), layer_data(truth, "Known truth")
    image[1]["metadata"][RECIPE] = recipe
    known[1]["visible"] = False
    phases, colours = [click.phase for click in clicks], dict(zip(recipe.names, recipe.colours, strict=True))
    style = {"name": "Clicks", "size": 5, "face_color": [colours[phase] for phase in phases]}
    points = placement(scan) | style | {"features": {"phase": phases}, "metadata": {RECIPE: recipe}}
    return [image, known, (np.array([click[-2:] for click in clicks]), points, "points")]
