"""How to reconstruct."""

import re
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from napari_synthseg.errors import InputError
from napari_synthseg.recipe.table import Table


class Settings(Table):
    method: Literal["fbp", "cgls"] = "fbp"
    """Filtered back-projection, or conjugate-gradient least squares, which takes hundreds of times as long."""
    window: Literal["ramp", "shepp-logan", "hann"] = "ramp"
    """FBP's filter, from the sharpest to the least noisy."""
    iterations: int = Field(default=100, ge=1, le=10_000)
    """CGLS's iterations. Fewer give a smoother slice."""
    centre: float | None = None
    """The detector column of the rotation axis, counted from 0. It is found if not given."""
    slices: str | None = None
    """The detector rows to reconstruct, such as 100:200. All if not given."""

    stripes: bool = False
    """Remove the stripes that become rings. This also softens true edges that circle the axis."""
    wavelet: str = "db5"
    """The wavelet of stripe removal, by its name in PyWavelets."""
    level: int = Field(default=10, ge=1)
    """Stripes up to about 2^level pixels wide are removed. The sinogram's size caps it."""
    sigma: float = Field(default=3, gt=0)
    """Higher values also remove stripes that fade or drift, and more of the specimen."""

    delta_beta: float | None = Field(default=None, gt=0)
    """The material's δ/β. Giving it turns on Paganin's phase retrieval."""
    energy: float | None = Field(default=None, gt=0, le=1000)
    """The beam's energy in keV, for phase retrieval."""
    distance: float | None = Field(default=None, gt=0)
    """From the specimen to the detector in mm, for phase retrieval."""
    pixel_size: float | None = Field(default=None, gt=0)
    """In µm, in place of the file's. It becomes the voxel size."""

    threads: int | None = Field(default=None, ge=1, le=1024)
    """All cores if not given. The result does not depend on it."""

    @classmethod
    def of(cls, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"The setting {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}.") from None

    def rows(self, height: int) -> range:
        """The chosen rows of a detector that has `height` of them."""
        if match := re.fullmatch(r"\s*(\d*)\s*:\s*(\d*)\s*", self.slices or ":"):
            rows = range(int(match[1] or 0), int(match[2] or height))
            if rows and rows.stop <= height:
                return rows
        raise InputError(f"The slices {self.slices!r} must be START:STOP, within the detector's rows 0:{height}.")
