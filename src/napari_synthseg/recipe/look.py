"""How phases and the scanner look. Greys are in the scan's own units, and lengths here are always in voxels."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from napari_synthseg.recipe.table import Table

# The Gaussian widths, in voxels, that the entries of `noise`, `texture` and `fringes` stand for.
NOISE_SCALES = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
TEXTURE_SCALES = (1.0, 4.0)
FRINGE_SCALES = (1.0, 2.0, 4.0, 8.0, 16.0)
OWN_FRINGE_SCALES = FRINGE_SCALES[:3]

MAX_GREYS = 1000


def _as_list(value: Any) -> Any:
    return (value,) if isinstance(value, int | float) else value


type Deviation = Annotated[float, Field(ge=0)]
type Numbers = Annotated[tuple[float, ...], BeforeValidator(_as_list)]
type Deviations = Annotated[tuple[Deviation, ...], BeforeValidator(_as_list)]


class Look(Table):
    """The greys of one phase."""

    grey: Numbers | None = Field(default=None, min_length=1, max_length=MAX_GREYS)
    """Its grey, or several that its objects range over."""
    texture: Deviations | None = Field(default=None, max_length=len(TEXTURE_SCALES))
    """How much the grey varies within an object: standard deviations over about 1 and 4 voxels."""
    own_fringes: Numbers | None = Field(default=None, max_length=len(OWN_FRINGE_SCALES))
    """Fringes that its edges have beyond the scanner's, in greys, at widths of 1, 2 and 4 voxels."""
    rim: float | None = Field(default=None, ge=-1, le=1)
    """A shell inside each object is brighter by this share of its grey, and one outside is darker by the same."""
    rim_thickness: int | None = Field(default=None, ge=1, le=32)
    """The thickness of each of those shells, in voxels."""


class Imaging(Table):
    """What the scanner and the reconstruction do to the picture."""

    blur: float | None = Field(default=None, ge=0, le=32)
    """The width of the Gaussian blur, in voxels."""
    mean_blur: int | None = Field(default=None, ge=1, le=63)
    """The edge of a box to average over, in voxels."""
    fringes: Numbers | None = Field(default=None, max_length=len(FRINGE_SCALES))
    """Bright and dark lines along edges, at widths of 1, 2, 4, 8 and 16 voxels. 1 doubles the contrast there."""
    refraction: float | None = Field(default=None, ge=-2, le=2)
    """How far brighter phases seem to reach past their true edges, in voxels. Below 0, darker ones do."""
    noise: Deviations | None = Field(default=None, max_length=len(NOISE_SCALES))
    """Standard deviations of white noise, then of noise and shading over 0.5, 1, 2, 4, 8, 16, 32 and 64 voxels."""
    poisson: Deviation | None = None
    """Photon noise: the variance for each unit of grey above 0."""
    cupping: float | None = None
    """How much brighter the rim of the scan is than its axis."""
    rings: Deviation | None = None
    """The standard deviation of rings round the axis."""
    streaks: Deviation | None = None
    """The standard deviation of straight streaks."""
    saturation: tuple[float, float] | None = None
    """The darkest and brightest greys that the file can hold."""
