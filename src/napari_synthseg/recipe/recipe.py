"""The recipe: the phases that the user named, and apart from them, what was estimated from a scan."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from napari_synthseg.errors import InputError
from napari_synthseg.recipe.geometry import Geometry, Orientation, Range
from napari_synthseg.recipe.look import Imaging, Look
from napari_synthseg.recipe.table import Table

FORMAT = 1
MAX_PHASES = 32

# Okabe and Ito's colours, which colour-blind readers can tell apart, then some of Paul Tol's.
PALETTE = (
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#f0e442", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99", "#bbbbbb"),
)

Spacing = Annotated[float, Field(gt=0)]


class Phase(Look, Geometry):
    """One phase of the material."""

    colour: str | None = Field(default=None, pattern=r"^#[0-9a-fA-F]{6}$")
    """The colour of its overlay, as #rrggbb."""


class PhaseEstimate(Look):
    """What a scan says about one phase."""

    fraction: float | None = Field(default=None, ge=0, le=1)
    size: Range | None = None
    orientation: Orientation | None = None
    clustering: float | None = Field(default=None, ge=0, le=1)


class Estimates(Table):
    """What a scan says about everything. Phases go by their names."""

    voxel_size: tuple[Spacing, Spacing, Spacing] | None = None
    imaging: Imaging = Imaging()
    phase: dict[str, PhaseEstimate] = Field(default_factory=dict, max_length=MAX_PHASES)


class Recipe(Table):
    """A material and its scan. Phases are labelled 1..K in their order here."""

    format: Literal[1] = 1
    """The version of the file format."""
    dimensions: Literal[2, 3] = 3
    """3 for a volume; 2 for an image or a stack of separate slices."""
    unit: Literal["voxel", "um"] = "voxel"
    """The unit of the phases' lengths."""
    voxel_size: tuple[Spacing, Spacing, Spacing] | None = None
    """The voxel's size along z, y and x, in µm. Absent, it is read from the scan."""
    phases: tuple[Phase, ...] = Field(alias="phase", min_length=2, max_length=MAX_PHASES)
    imaging: Imaging = Imaging()
    estimates: Estimates = Estimates()

    model_config = Table.model_config | {"populate_by_name": True}

    @model_validator(mode="before")
    @classmethod
    def _allow_cubic_voxel(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(size := values.get("voxel_size"), int | float):
            return values | {"voxel_size": (size, size, size)}
        return values

    @model_validator(mode="after")
    def _check_phases(self) -> Self:
        folded = [name.strip().casefold() for name in self.names]
        if repeated := [name for name, key in zip(self.names, folded, strict=True) if folded.count(key) > 1]:
            raise ValueError(f"two phases are called {repeated[0]!r}")
        if len(matrices := [phase.name for phase in self.phases if phase.shape == "matrix"]) > 1:
            raise ValueError(f"only one phase can be the matrix, but {matrices[0]!r} and {matrices[1]!r} both are")
        if (total := sum(phase.fraction or 0 for phase in self.phases)) > 1.001:
            raise ValueError(f"the fractions add up to {total:.3g}, which is more than 1")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(phase.name for phase in self.phases)

    @property
    def colours(self) -> tuple[str, ...]:
        return tuple(phase.colour or PALETTE[index % len(PALETTE)] for index, phase in enumerate(self.phases))

    @property
    def known_voxel_size(self) -> tuple[float, float, float] | None:
        """The user's, or else that of the scan which the recipe was fitted to."""
        return self.voxel_size or self.estimates.voxel_size

    @property
    def spacing(self) -> tuple[float, float, float]:
        """The voxel's size along (z, y, x) in the unit of the phases' lengths. A "voxel" is the voxel's x edge."""
        if self.known_voxel_size is None:
            if self.unit == "um":
                raise InputError("Sizes are in µm, but the voxel size is unknown. Add `voxel_size` to the recipe.")
            return 1.0, 1.0, 1.0
        z, y, x = self.known_voxel_size
        return (z, y, x) if self.unit == "um" else (z / x, y / x, 1.0)

    @property
    def square_pixels(self) -> bool:
        """Whether a quarter turn about z leaves the voxel grid as it was."""
        _, y, x = self.known_voxel_size or (1, 1, 1)
        return abs(y / x - 1) < 0.01

    def with_estimates(self, estimates: Estimates) -> Recipe:
        return self.model_copy(update={"estimates": estimates})

    def merged(self) -> Recipe:
        """Fill what the user left open from the estimates. A size is only a hint, so there the estimate wins."""
        phases = []
        for phase in self.phases:
            estimate = self.estimates.phase.get(phase.name, PhaseEstimate())
            phases.append(filled(phase, estimate).model_copy(update={"size": estimate.size or phase.size}))
        imaging = filled(self.imaging, self.estimates.imaging)
        update = {"voxel_size": self.known_voxel_size, "phases": tuple(phases), "imaging": imaging}
        return self.model_copy(update=update).with_estimates(Estimates())


def filled[T: Table](given: T, fallback: Table) -> T:
    """`given`, with its absent values taken from `fallback`."""
    return given.model_copy(update={key: value for key, value in fallback if getattr(given, key) is None})
