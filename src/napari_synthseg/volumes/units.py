"""Voxel sizes in the units that files state them in."""

import logging
import math
import unicodedata
from collections.abc import Sequence
from functools import cache

from napari_synthseg.volumes.volume import Triple

logger = logging.getLogger(__name__)

# The odd spellings of µm are what ImageJ writes, and what a Windows code page decodes to.
_SPELLINGS = {
    1e-6: "pm picometer picometre",
    1e-4: "å angstrom",
    1e-3: "nm nanometer nanometre",
    1.0: "um μm \ufffdm \\u00b5m micron micrometer micrometre",
    1e3: "mm millimeter millimetre",
    1e4: "cm centimeter centimetre",
    25400.0: "in inch inche",
    1e6: "m meter metre",
}
_MICROMETRES = {name: factor for factor, names in _SPELLINGS.items() for name in names.split()}


def micrometres(length: float, unit: str) -> float:
    """A length in µm, or NaN if the unit is none of length, such as "pixel"."""
    name = unicodedata.normalize("NFKC", unit).strip().lower().removesuffix("s")
    return length * _MICROMETRES.get(name, math.nan)


def voxel_size(sides: Sequence[float]) -> Triple | None:
    """A voxel size from its sides in µm along (z, y, x) or (y, x), or None unless all of them are real lengths."""
    if len(sides) not in (2, 3) or not all(0 < side < math.inf for side in sides):
        return None
    # Twelve digits drop the rounding error of a conversion, so that 0.00065 mm is 0.65 µm.
    z, y, x = (float(f"{side:.12g}") for side in [sides[-1], *sides][-3:])
    return z, y, x


def spacing(source: object, sides: Sequence[float], named_units: Sequence[str]) -> Triple | None:
    """A voxel size from a header that may leave its unit out. It is then unknown: ITK means mm, and open_iA µm."""
    if not any(unit.strip("?") for unit in named_units) and any(side != 1 for side in sides):
        tell_unknown(source, f"a spacing of {' × '.join(f'{side:g}' for side in sides)} with no unit")
    return voxel_size([micrometres(side, unit) for side, unit in zip(sides, named_units, strict=False)])


@cache
def tell_unknown(source: object, stated: str) -> None:
    """Once, however often the header is read."""
    logger.warning("%s has %s, so its voxel size is unknown unless you give it.", source, stated)
