"""Maps that go with a segmentation, in 8 bits: each phase's probability, and where to doubt the result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_synthseg.files import PathLike
from napari_synthseg.fitting.unfamiliar import unfamiliar
from napari_synthseg.inference.tiles import plan_tiles, whole
from napari_synthseg.networks.model import Model
from napari_synthseg.progress import Job
from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.segment import Match, TileDone, blank_labels, labels_of, segment_tiles

type Map = Callable[[TileDone], np.ndarray]

_PART = {2: 768, 3: 128}  # the edge of what is searched at once. A whole tile would take gigabytes.


def probability_maps(model: Model) -> dict[str, Map]:
    """By the phases' names, with 255 for 1. With two phases, cutting one at 128 gives the labels."""
    return {name: partial(_probability, index) for index, name in enumerate(model.recipe.names)}


def check_maps(model: Model) -> dict[str, Map]:
    return {"uncertainty": uncertainty, "unfamiliar": partial(_unfamiliar, model)}


def probability_files(folder: PathLike, model: Model) -> dict[Path, Map]:
    maps = probability_maps(model).values()
    return {Path(folder, f"probability-{label}.tif"): each for label, each in enumerate(maps, start=1)}


def check_files(folder: PathLike, model: Model) -> dict[Path, Map]:
    return {Path(folder, f"{name}.tif"): each for name, each in check_maps(model).items()}


def make_maps(
    maps: Mapping[str, Map], scan: Volume, model: Model, match: Match, *, views: int = 4, device: str = "auto"
) -> Job[dict[str, Volume]]:
    """Each over the whole scan, with 0 outside the sample."""
    stores = {name: blank_labels(scan.shape) for name in maps}
    for progress in segment_tiles(scan, model, match, views=views, device=device, for_maps=True):
        if isinstance(progress, TileDone):
            for name, store in stores.items():
                store[progress.box] = maps[name](progress)
        yield progress
    return {
        name: replace(labels_of(scan, model, store, whole(scan.shape)), phases=()) for name, store in stores.items()
    }


def uncertainty(tile: TileDone) -> np.ndarray:
    """From 0, where the model is sure, to 255, where its two likeliest phases tie."""
    assert tile.probabilities is not None
    first = second = np.zeros_like(tile.labels)
    for shares in tile.probabilities:  # many times faster than sorting
        first, second = np.maximum(first, shares), np.maximum(second, np.minimum(first, shares))
    doubt: np.ndarray = (255 - (first - second)) * (tile.labels > 0)
    return doubt


def _probability(index: int, tile: TileDone) -> np.ndarray:
    assert tile.probabilities is not None
    shares: np.ndarray = tile.probabilities[index]
    return shares


def _unfamiliar(model: Model, tile: TileDone) -> np.ndarray:
    assert tile.greys is not None
    depth, height, width = tile.labels.shape
    shape, edge = (depth, height, width), model.network.along_axes(_PART[model.recipe.dimensions])
    marked = np.zeros(shape, np.uint8)
    for part, _ in plan_tiles(shape, whole(shape), edge=edge, halo=(0, 0, 0), stride=(1, 1, 1)):
        marked[part][unfamiliar(tile.greys[part], tile.labels[part], model.card)] = 255
    return marked
