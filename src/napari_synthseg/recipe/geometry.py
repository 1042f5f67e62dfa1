"""The shape, size and arrangement of one phase."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field

from napari_synthseg.recipe.table import Table

MAX_LENGTH = 100_000

ShapeName: TypeAlias = Literal[
    "matrix", "fibre", "sphere", "particle", "platelet", "dendrite", "blob", "grain", "cell", "crack"
]
Orientation: TypeAlias = Literal["x", "y", "z", "xy", "xz", "yz"]


def _as_pair(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    return min(pair), max(pair)


Length: TypeAlias = Annotated[float, Field(gt=0, le=MAX_LENGTH)]
Range: TypeAlias = Annotated[tuple[Length, Length], BeforeValidator(_as_pair), AfterValidator(_ascending)]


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
