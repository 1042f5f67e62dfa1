"""File > Open Sample: a generated scan with its clicks, ready to train, and its exact truth."""

from typing import TYPE_CHECKING

import numpy as np

from napari_synthseg.plugin.layers import LayerData, layer_data, placement

if TYPE_CHECKING:
    from napari_synthseg.samples.composite import Sample
    from napari_synthseg.samples.wood import Season

RECIPE = "recipe"  # in the metadata of a scan and of its clicks, which the dock pairs by it
CLICK_STYLE = {"size": 4, "canvas_size_limits": (9, 16)}


def composite_3d() -> list[LayerData]:
    return _composite(3)


def composite_2d() -> list[LayerData]:
    return _composite(2)


def earlywood() -> list[LayerData]:
    return _wood("early")


def latewood() -> list[LayerData]:
    return _wood("late")


def _composite(dimensions: int) -> list[LayerData]:
    from napari_synthseg.samples.composite import sample

    return _layers(sample(dimensions), "Composite")


def _wood(season: Season) -> list[LayerData]:
    from napari_synthseg.samples.wood import simulated_wood

    return _layers(simulated_wood(season), f"Simulated {season}wood")


def _layers(sample: Sample, name: str) -> list[LayerData]:
    scan, recipe, clicks, truth = sample
    image, known = layer_data(scan, name), layer_data(truth, "Known truth")
    image[1]["metadata"][RECIPE] = recipe
    known[1]["visible"] = False
    colours = [recipe.colours[recipe.names.index(click.phase)] for click in clicks]
    points = {
        **placement(scan),
        "name": "Clicks",
        **CLICK_STYLE,
        "features": {"phase": [click.phase for click in clicks]},
        **dict.fromkeys(("face_color", "border_color"), colours),
        "metadata": {RECIPE: recipe},
    }
    return [image, known, (np.array([click[-recipe.dimensions :] for click in clicks]), points, "points")]
