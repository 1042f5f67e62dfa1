"""What to measure, and how."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.volume import Box, Shape, Triple, Volume

type Zero = Literal["outside", "phase"]


@dataclass(frozen=True, kw_only=True)
class MeasureSettings:
    """Phases are given by name or by label."""

    zero: Zero | None = None
    """What 0 means. Needed only for labels that contain 0 and do not name their phases."""
    voxel_size: Triple | None = None
    """In µm along z, y and x, in place of the file's."""
    dimensions: Literal[2, 3] | None = None
    """2 for a stack of separate slices. Absent, the labels say. A single image is always 2D."""
    region: str | None = None
    """The part to measure, in voxels: "z0:z1,y0:y1,x0:x1"."""
    objects: bool = True
    """Whether to make the table of objects and the orientation tensors."""
    remove_specks: int = 0
    """Objects of fewer voxels than this join the phase around them, before anything is measured."""
    split: tuple[str | int, ...] = ()
    """Phases whose touching particles count as separate objects."""
    thickness: tuple[str | int, ...] = ()
    """Phases whose local thickness is wanted."""

    def planar(self, labels: Volume) -> bool:
        return self.dimensions == 2 if self.dimensions else labels.separate_slices

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Also takes one phase for a list of them, and one length for a cubic voxel."""
        for name in {"split", "thickness"} & set(values):
            values[name] = (values[name],) if isinstance(values[name], str | int) else tuple(values[name] or ())
        if (size := values.get("voxel_size")) is not None:
            sides = np.ravel(size).astype(float).tolist()
            values["voxel_size"] = tuple(sides * 3 if len(sides) == 1 else sides)
        return cls(**values)

    def __post_init__(self) -> None:
        if self.zero not in (None, "outside", "phase"):
            raise InputError(f"zero is {self.zero!r}, but must be 'outside' or 'phase'.")
        if self.dimensions not in (None, 2, 3):
            raise InputError(f"dimensions is {self.dimensions!r}, but must be 2 or 3.")
        if (size := self.voxel_size) is not None and not (len(size) == 3 and all(0 < s < math.inf for s in size)):
            raise InputError(f"The voxel size is {size}, but must be one or three positive lengths in µm.")
        if self.remove_specks < 0:
            raise InputError(f"remove_specks is {self.remove_specks}, but must be a number of voxels, 0 or more.")


def region_box(region: str | None, shape: Shape) -> Box:
    """The voxels that a region names. A missing end is the volume's, and two ranges are y and x."""
    matches = [re.fullmatch(r"\s*(\d*)\s*:\s*(\d*)\s*", part) for part in (region or ":,:,:").split(",")]
    ranges = [match.groups() for match in matches if match]
    if len(ranges) != len(matches) or len(ranges) not in (None, 2, 3):
        raise InputError(f"The region {region!r} is not of the form z0:z1,y0:y1,x0:x1, such as 0:100,50:250,50:250.")
    z, y, x = (
        slice(int(start or 0), int(stop or length))
        for (start, stop), length in zip([("", ""), *ranges][-3:], shape, strict=True)
    )
    if not all(part.start < part.stop <= length for part, length in zip((z, y, x), shape, strict=True)):
        raise InputError(f"The region {region!r} is empty or leaves the labels, which have shape {shape}.")
    return z, y, x


def region_text(box: Box) -> str:
    return ",".join(f"{part.start}:{part.stop}" for part in box)


def parse_voxel_size(text: str) -> list[float] | None:
    """One length or three, as typed. Two are refused later, since "0,65" may be a decimal comma."""
    try:
        return [float(side) for side in text.split(",")] if text.strip() else None
    except ValueError:
        raise InputError(f"The voxel size {text!r} is not a length in µm, such as 0.65, or three: Z,Y,X.") from None
