"""The shape, size and arrangement of one phase."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from napari_synthseg.errors import InputError
from napari_synthseg.recipe.table import Table

MAX_LENGTH = 100_000

type ShapeName = Literal[
    "matrix", "fibre", "sphere", "particle", "platelet", "dendrite", "blob", "grain", "cell", "crack"
]
type Orientation = Literal["x", "y", "z", "xy", "xz", "yz"]
type Variant = Literal["branched", "alpha-shape", "wood", "closed-foam", "open-foam"]

VARIANTS: dict[ShapeName, tuple[Variant, ...]] = {
    "dendrite": ("branched", "alpha-shape"),
    "cell": ("wood", "closed-foam", "open-foam"),
}


def _as_pair(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    return min(pair), max(pair)


type Length = Annotated[float, Field(gt=0, le=MAX_LENGTH)]
type Range = Annotated[tuple[Length, Length], BeforeValidator(_as_pair), AfterValidator(_ascending)]
type Ratio = Annotated[float, Field(ge=1, le=100)]
type Ratios = Annotated[tuple[Ratio, Ratio], BeforeValidator(_as_pair), AfterValidator(_ascending)]
type Points = Annotated[int, Field(ge=6, le=200)]
type PointRange = Annotated[tuple[Points, Points], BeforeValidator(_as_pair), AfterValidator(_ascending)]
type Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]


class Geometry(Table):
    """One phase as the generator sees it. Lengths are in the recipe's unit."""

    name: str = Field(min_length=1, max_length=100)
    """What the phase is called."""
    shape: ShapeName
    """What its objects look like. The matrix is whatever the other phases leave."""
    size: Range | None = None
    """The range of thickness of its objects (a fibre's diameter), or one number."""
    orientation: Orientation | None = None
    """Where the long directions of its objects lie: along an axis, or in a plane. Absent for random."""
    fraction: float | None = Field(None, ge=0, le=1)
    """Its share of the finished volume."""
    clustering: float | None = Field(None, ge=0, le=1)
    """From 0, spread evenly, to 1, gathered in dense regions with empty ones between them."""
    cluster_size: Length | None = None
    """The width of the dense regions, which all clustered phases share."""
    length: Range | None = None
    """The range of length of fibres and cracks."""
    aspect: Ratios | None = None
    """The range of an object's length over its thickness."""
    spread: float | None = Field(None, ge=0, le=90)
    """How far objects tilt from their orientation: a standard deviation, in degrees."""
    size_by: Literal["volume", "number"] = "volume"
    """Whether every size in the range has the same share of the phase's volume, or of its objects."""
    hard_core: bool | None = None
    """True keeps its objects from overlapping each other, and false lets them overlap freely."""
    avoid: Names | None = None
    """The phases whose objects its own may not overlap."""
    gap: Length | None = None
    """The nearest-neighbour distance: the least gap between its objects and those that they may not overlap."""
    priority: int | None = Field(None, ge=1, le=255)
    """Where phases overlap, the one with the lowest number is seen."""
    variant: Variant | None = None
    """Which kind of dendrite or cell."""
    coats: str | None = None
    """The phase on whose surface this blob lies, as a coating whose thickness is `size`."""
    bend: float | None = Field(None, ge=0, le=90)
    """How far fibres turn over a length of ten diameters, in degrees."""
    bundle: int | None = Field(None, ge=1, le=10_000)
    """How many fibres run side by side in a bundle."""
    resize: tuple[Range, Range, Range] | None = None
    """The ranges of length, width and height of the box that each hull or alpha shape fills, in place of `size`."""
    points: PointRange | None = None
    """The range of the number of points that make a hull. More make it rounder."""

    @field_validator("shape", "orientation", mode="before")
    @classmethod
    def _as_people_type_it(cls, word: Any) -> Any:
        return word.strip().lower().replace("fiber", "fibre") if isinstance(word, str) else word

    @model_validator(mode="after")
    def _check_variant(self) -> Self:
        if self.variant and self.variant not in VARIANTS.get(self.shape, ()):
            raise ValueError(f"the shape {self.shape!r} has no variant {self.variant!r}")
        if self.coats and self.shape != "blob":
            raise ValueError(f'a phase that coats another needs shape = "blob", not {self.shape!r}')
        return self


class Typical(NamedTuple):
    """What a shape is like when the recipe does not say."""

    size: tuple[float, float]  # voxels
    fraction: float
    priority: int


TYPICAL: dict[ShapeName, Typical] = {
    "crack": Typical((2, 4), 0.02, 1),
    "fibre": Typical((6, 12), 0.08, 2),
    "sphere": Typical((8, 20), 0.1, 3),
    "particle": Typical((8, 20), 0.1, 3),
    "dendrite": Typical((5, 12), 0.05, 4),
    "platelet": Typical((3, 7), 0.1, 5),
    "grain": Typical((16, 36), 0.65, 6),
    "cell": Typical((3, 5), 0.3, 7),
    "blob": Typical((8, 24), 0.3, 8),
}
TYPICAL_COATING = Typical((2, 4), 0.05, 7)
ROOM_FOR_GUESSES = 0.85  # the most that typical fractions take of what the given ones leave, so that a matrix remains


def _typical(phase: Geometry) -> Typical:
    return TYPICAL_COATING if phase.coats else TYPICAL[phase.shape]


def with_defaults[AnyGeometry: Geometry](
    phases: Sequence[AnyGeometry], *, voxel_size: float = 1.0
) -> list[AnyGeometry]:
    """Give every phase a fraction, and every phase but the matrix a size and a priority.

    `voxel_size` is in the recipe's unit. The matrix's fraction becomes what the others leave.
    """
    matrices = [phase for phase in phases if phase.shape == "matrix"]
    if len(matrices) > 1:
        names = " and ".join(repr(phase.name) for phase in matrices)
        raise InputError(f"Only one phase can be the matrix, but {names} are. Give the others a shape, such as blob.")
    room = max(0.0, 1 - sum(phase.fraction or 0 for phase in phases))
    guessed = sum(_typical(p).fraction for p in phases if p.fraction is None and p.shape != "matrix")
    matrix_is_open = any(phase.fraction is None for phase in matrices)
    taken = min(guessed, ROOM_FOR_GUESSES * room) if matrix_is_open else room

    def filled(phase: AnyGeometry) -> AnyGeometry:
        if phase.shape == "matrix":
            return phase
        size, fraction, priority = _typical(phase)
        update = {
            "size": phase.size or (size[0] * voxel_size, size[1] * voxel_size),
            "fraction": fraction * taken / guessed if phase.fraction is None else phase.fraction,
            "priority": phase.priority or priority,
        }
        return phase.model_copy(update=update)

    complete = [filled(phase) for phase in phases]
    rest = max(0.0, 1 - sum(phase.fraction or 0 for phase in complete if phase.shape != "matrix"))
    return [phase.model_copy(update={"fraction": rest}) if phase.shape == "matrix" else phase for phase in complete]
