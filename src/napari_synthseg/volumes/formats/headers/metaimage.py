"""MetaImage: a .mhd header beside its voxels, or a .mha with both."""

from pathlib import Path

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import notes, units
from napari_synthseg.volumes.formats.headers.fields import Fields, header_lines
from napari_synthseg.volumes.formats.headers.layout import Layout, data_file
from napari_synthseg.volumes.limits import checked_shape
from napari_synthseg.volumes.volume import Volume

_TYPES = {
    "MET_UCHAR": "u1",
    "MET_CHAR": "i1",
    "MET_USHORT": "u2",
    "MET_SHORT": "i2",
    "MET_UINT": "u4",
    "MET_INT": "i4",
    "MET_ULONG": "u4",
    "MET_LONG": "i4",
    "MET_ULONG_LONG": "u8",
    "MET_LONG_LONG": "i8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_TRUTH = {"True": True, "False": False, "1": True, "0": False}


def parse(path: Path) -> Layout:
    attached = path.suffix.lower() == ".mha"
    lines = header_lines(path, lambda line: _names_data(line) and (attached or b"local" in line.lower().split()))
    fields = Fields(path, lines)
    lengths = fields.numbers("DimSize", int)
    if fields.integer("ElementNumberOfChannels", "1") != 1 or not fields.choice("BinaryData", _TRUTH, "True"):
        raise InputError(f"{path} holds several channels, or numbers as text. Save one channel, in binary.")
    big = any(fields.choice(key, _TRUTH, "False") for key in ("BinaryDataByteOrderMSB", "ElementByteOrderMSB"))
    sides = fields.numbers("ElementSpacing" if "ElementSpacing" in fields else "ElementSize", float, "")
    name = fields.text("ElementDataFile")
    local = name.lower() == "local"
    return Layout(
        path if local else data_file(path, name),
        checked_shape(path, lengths[::-1]),
        np.dtype((">" if big else "<") + fields.choice("ElementType", _TYPES)),
        start=sum(map(len, lines)) if local else fields.integer("HeaderSize", "0"),
        deflated=fields.choice("CompressedData", _TRUTH, "False"),
        voxel_size=units.spacing(path, sides[2::-1], [fields.text("DistanceUnits", "")] * 3),
        notes=fields.text(notes.KEY) if notes.KEY in fields else None,
    )


def _names_data(line: bytes) -> bool:
    return line.strip().lower().startswith(b"elementdatafile")


def compose(volume: Volume, data_name: str) -> str:
    """The header of little-endian voxels."""
    element = next((name for name, code in _TYPES.items() if code == volume.data.dtype.str[1:]), None)
    if element is None:
        raise InputError(f"A raw file's header cannot describe {volume.data.dtype} voxels. Write a .tif or a .zarr.")
    sides = volume.voxel_size or (1, 1, 1)
    fields = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "DimSize": " ".join(map(str, volume.shape[::-1])),
        "ElementSpacing": " ".join(map(str, sides[::-1])),
        **({"DistanceUnits": "um"} if volume.voxel_size else {}),
        "Offset": " ".join(map(str, np.multiply(volume.offset, sides)[::-1])),
        "ElementType": element,
        notes.KEY: notes.notes_of(volume),
        "ElementDataFile": data_name,  # readers stop at this line
    }
    return "".join(f"{key} = {value}\n" for key, value in fields.items())
