"""The .info file that the ESRF's PyHST and Nabu put beside a .vol."""

import math
from pathlib import Path
from typing import Literal

from napari_synthseg.volumes import units
from napari_synthseg.volumes.formats.headers.fields import Fields, header_lines
from napari_synthseg.volumes.formats.headers.layout import Layout, data_file
from napari_synthseg.volumes.limits import checked_dtype, checked_shape

_ORDERS: dict[str, Literal["<", ">"]] = {"LOWBYTEFIRST": "<", "HIGHBYTEFIRST": ">"}


def parse(path: Path) -> Layout:
    fields = Fields(path, header_lines(path))
    shape = checked_shape(path, [fields.integer(f"NUM_{axis}") for axis in "ZYX"])
    data = data_file(path, path.stem)
    # A .vol is float32, so that a truncated one cannot pass for another type. Conversions keep a copy of its header.
    converted = {1: "uint8", 2: "uint16"} if data.suffix.lower() != ".vol" else {}
    implied = converted.get(data.stat().st_size // math.prod(shape), "float32")
    dtype = checked_dtype(path, fields.text("DATA_TYPE", implied))
    return Layout(
        data,
        shape,
        dtype.newbyteorder(fields.choice("BYTEORDER", _ORDERS, "LOWBYTEFIRST")),
        voxel_size=units.voxel_size(fields.numbers("voxelSize", float, "")[:1] * 3),
    )
