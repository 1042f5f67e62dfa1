"""What the folder of a run says about its labels, without loading torch."""

from pathlib import Path
from typing import Literal

from napari_synthseg.files import PathLike
from napari_synthseg.recipe import read_recipe

LABELS, MODEL, RECIPE = "labels.tif", "model.safetensors", "recipe.toml"


def model_of(labels: PathLike | None) -> Path | None:
    """The model that `synthseg run` wrote beside these labels, if it did."""
    return _beside(labels, MODEL)


def dimensions_of(labels: PathLike | None) -> Literal[2, 3]:
    """2 for labels that a run made from separate slices."""
    recipe = _beside(labels, RECIPE)
    return read_recipe(recipe).dimensions if recipe else 3


def _beside(labels: PathLike | None, name: str) -> Path | None:
    if labels and Path(labels).name == LABELS and Path(labels).with_name(name).is_file():
        return Path(labels).with_name(name)
    return None
