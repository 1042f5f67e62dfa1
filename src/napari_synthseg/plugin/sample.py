"""File > Open Sample: a generated scan with its clicks, ready to train, and its exact truth."""

import numpy as np

from napari_synthseg.plugin.layers import LayerData, layer_data, placement

RECIPE = "recipe"  # in the metadata of a scan and of its clicks, which the dock pairs by it
CLICK_STYLE = {"size": 4, "canvas_size_limits": (9, 16), "border_color": "white", "border_width": 0.15}


def composite_3d() -> list[LayerData]:
    return _layers(3)


def composite_2d() -> list[LayerData]:
    return _layers(2)


def _layers(dimensions: int) -> list[LayerData]:
    from napari_synthseg.samples.composite import sample

    scan, recipe, clicks, truth = sample(dimensions)
    image, known = layer_data(scan, "Composite"), layer_data(truth, "Known truth")
    image[1]["metadata"][RECIPE] = recipe
    known[1]["visible"] = False
    points = {
        **placement(scan),
        "name": "Clicks",
        **CLICK_STYLE,
        "features": {"phase": [click.phase for click in clicks]},
        "face_color": [recipe.colours[recipe.names.index(click.phase)] for click in clicks],
        "metadata": {RECIPE: recipe},
    }
    return [image, known, (np.array([click[-dimensions:] for click in clicks]), points, "points")]
