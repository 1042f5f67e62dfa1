"""Single images as PNG, BMP or JPEG."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageMode

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.lazy import first_channel
from napari_synthseg.volumes.volume import Volume

SUFFIXES = (".png", ".bmp", ".jpg", ".jpeg")


def read(path: Path) -> Volume:
    return Volume(pixels(path)[None])


def shape_and_type(path: Path) -> tuple[tuple[int, int], np.dtype[Any]]:
    with Image.open(path) as image:
        form = (image.height, image.width), np.dtype(ImageMode.getmode(image.mode).typestr).newbyteorder("=")
        image.verify()
    return form


def pixels(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            values = np.array(image.convert("RGB") if _has_grey_palette(image) else image)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return first_channel(path, np.atleast_3d(values.astype(np.uint8) if values.dtype == bool else values))


def _has_grey_palette(image: Image.Image) -> bool:
    """A grey palette may be in any order. With a coloured one, the indices are the data."""
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    return image.mode == "P" and bool((palette == palette[:, :1]).all())
