"""NRRD: a .nrrd with its voxels, or a .nhdr beside them."""

from pathlib import Path

import nrrd
import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import units
from napari_synthseg.volumes.formats.headers.fields import header_lines
from napari_synthseg.volumes.formats.headers.layout import Layout, data_file
from napari_synthseg.volumes.limits import checked_shape

_SPELLINGS = {
    "i1": "signed char, int8",
    "u1": "uchar, unsigned char, uint8",
    "i2": "short, signed short, int16",
    "u2": "ushort, unsigned short, uint16",
    "i4": "int, signed int, int32",
    "u4": "uint, unsigned int, uint32",
    "i8": "longlong, long long, signed long long, int64",
    "u8": "ulonglong, unsigned long long, uint64",
    "f4": "float",
    "f8": "double",
}
_TYPES = {
    name + end: code for code, names in _SPELLINGS.items() for name in names.split(", ") for end in ("", " int", "_t")
}


def parse(path: Path) -> Layout:
    attached = path.suffix.lower() == ".nrrd"
    lines = header_lines(path, lambda line: attached and not line.strip())
    text = b"".join(lines).decode("utf-8-sig", errors="replace")
    try:
        header = nrrd.read_header([line.strip() for line in text.splitlines() if line.strip()] or [""])
    except (nrrd.NRRDError, ValueError, IndexError) as error:
        raise InputError(f"{path} is not a valid NRRD header in ASCII or UTF-8: {error}") from error
    # The format allows "data file" and "datafile", in any case.
    fields = {key.replace(" ", "").lower(): value for key, value in header.items()}
    for key in ("type", "sizes", "encoding"):
        if key not in header:
            raise InputError(f"{path} has no line '{key}: …'.")
    if fields["type"].lower() not in _TYPES:
        raise InputError(f"{path}: type is {fields['type']!r}, but must be an integer or a float, like 'uint16'.")
    order = {"little": "<", "big": ">"}.get(fields.get("endian", "").lower(), "")
    dtype = np.dtype(order + _TYPES[fields["type"].lower()])
    if not order and dtype.itemsize > 1:
        raise InputError(f"{path} needs a line 'endian: little' or 'endian: big'.")
    deflated = fields["encoding"].lower() in ("gzip", "gz")
    skip = int(fields.get("byteskip", 0))
    if not (deflated or fields["encoding"].lower() == "raw") or fields.get("lineskip") or (skip and deflated):
        raise InputError(f"{path}: only raw and gzip encodings can be read, and only raw with a skip, of bytes.")
    if any(kind.lower() not in ("domain", "space", "???", "none") for kind in fields.get("kinds", ())):
        raise InputError(f"{path} has axes of kinds {' '.join(fields['kinds'])}. Save one channel of one volume.")

    directions = fields.get("spacedirections")
    sides = fields.get("spacings", ()) if directions is None else np.linalg.norm(directions, axis=1)
    named = [unit.strip('"') for unit in fields.get("spaceunits", fields.get("units", ()))]
    detached = "datafile" in fields
    return Layout(
        data_file(path, fields["datafile"]) if detached else path,
        checked_shape(path, fields["sizes"][::-1]),
        dtype,
        start=skip if detached or skip < 0 else skip + sum(map(len, lines)),
        deflated=deflated,
        voxel_size=units.spacing(path, np.abs(sides).tolist()[::-1], named[::-1] or [""] * 3),
    )
