"""A raw file with no header but its name, such as sand_200x200x100_uint8_2.5um.raw."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from numpy.typing import DTypeLike

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import units
from napari_synthseg.volumes.formats.headers.layout import Layout
from napari_synthseg.volumes.limits import checked_dtype, checked_shape

_SHAPE = r"(?<!\d)(?<!\d\.)(\d+)[x×](\d+)(?:[x×](\d+))?(?![\dx×]|\.\d|[uµμnm]m)"
_TYPE = r"(?<![a-z])(?:(uint|int|float|u|i|f)(8|16|32|64)|(?<!\d)(8|16)[-_ ]?bits?|(float))(?:[lb]e)?(?![a-z\d])"
_BIG_ENDIAN = r"(?<![a-z])(?:big[-_ ]?endian|msb)(?![a-z])|(?:16|32|64|bit)[-_ ]?be(?![a-z])"
_SIDE = r"(?<![\d.,a-z×])(\d+(?:[.p]\d+)?)([uµμnm]m)(?![a-z])"


def parse(path: Path, shape: Sequence[int] | None = None, dtype: DTypeLike | None = None, start: int = 0) -> Layout:
    """The layout from the arguments, and from the name for those not given."""
    name = path.name.lower()
    if shape is None and (found := re.findall(_SHAPE, name)):
        shape = [int(length) for length in max(found, key=all)[::-1] if length]
    if shape is None:
        raise _unnamed(path, "shape")
    checked = checked_shape(path, shape)
    if dtype is None:
        dtype = _named_type(name)
    if dtype is None:
        # Two or four bytes a voxel could be signed, unsigned or float.
        if path.stat().st_size - start >= 2 * math.prod(checked):
            raise _unnamed(path, "type")
        dtype = "uint8"
    sides = [units.micrometres(float(number.replace("p", ".")), unit) for number, unit in re.findall(_SIDE, name)]
    # A length in mm is more often the specimen's.
    voxel = units.voxel_size([side for side in sides if side < 500] * 3)
    return Layout(path, checked, checked_dtype(path, dtype), start, voxel_size=voxel)


def _named_type(name: str) -> str | None:
    found = re.findall(_TYPE, name)
    if not found:
        return None
    kind, bits, plain_bits, plain_float = next((parts for parts in found[::-1] if parts[0]), found[-1])
    if not kind:
        kind, bits = ("f", "32") if plain_float or "float" in name else ("u", plain_bits)
        kind = "i" if re.search(r"(?<!un)signed", name) else kind
    return f"{'>' if re.search(_BIG_ENDIAN, name) else '<'}{kind[0]}{int(bits) // 8}"


def _unnamed(path: Path, missing: str) -> InputError:
    return InputError(
        f"{path} is raw, and nothing gives its {missing}. Put its width, height, number of slices and type in its "
        "name, as in scan_512x512x300_uint16.raw, "
        f"or put {path.stem}.mhd, {path.stem}.vgi or {path.name}.info beside it."
    )
