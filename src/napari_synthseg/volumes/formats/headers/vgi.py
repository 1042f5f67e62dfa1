"""VGStudio's .vgi. [file1] describes the file on disk; [representation] is only how VGStudio shows it."""

from pathlib import Path

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import units
from napari_synthseg.volumes.formats.headers.fields import Fields, header_lines
from napari_synthseg.volumes.formats.headers.layout import Layout, data_file
from napari_synthseg.volumes.limits import checked_dtype, checked_shape

_KINDS = {"unsigned integer": "u", "signed integer": "i", "integer": "i", "float": "f"}
_BYTES = {"8": 1, "16": 2, "32": 4, "64": 8}


def parse(path: Path) -> Layout:
    fields = Fields(path, header_lines(path))
    described = any(f"[file1] {key}" in fields for key in ("Size", "Datatype", "BitsPerElement"))
    section = "[file1]" if described or "[file1] Name" not in fields else "[representation]"
    if "[file2] Name" in fields:
        raise InputError(f"{path} lists several files. If they are images of slices, open their folder.")
    fields.choice("[file1] FileFormat", {"raw": None}, "raw")
    order = ">" if "big" in fields.text("[file1] Endian", "").lower() else "<"
    kind, size = fields.choice(f"{section} Datatype", _KINDS), fields.choice(f"{section} BitsPerElement", _BYTES)
    sides = fields.numbers("[geometry] resolution", float, "")
    return Layout(
        data_file(path, fields.text("[file1] Name", f"{path.stem}.vol")),
        checked_shape(path, fields.numbers(f"{section} Size", int)[::-1]),
        checked_dtype(path, f"{order}{kind}{size}"),
        start=fields.integer("[file1] SkipHeader", "0"),
        voxel_size=units.spacing(path, sides[::-1], [fields.text("[geometry] unit", "")] * 3),
    )
