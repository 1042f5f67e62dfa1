"""What the folder of a run says about its labels, without loading torch."""

from pathlib import Path

from napari_synthseg.files import PathLike

LABELS, MODEL, RECIPE = "labels.tif", "model.safetensors", "recipe.toml"


def model_of(labels: PathLike | None) -> Path | None:
    """The model that `synthseg run` wrote beside these labels, if it did."""
    if labels and Path(labels).name == LABELS and Path(labels).with_name(MODEL).is_file():
        return Path(labels).with_name(MODEL)
    return None
