"""How much work training does, and which of its parts are on."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Effort: TypeAlias = Literal["quick", "standard", "thorough"]


@dataclass(frozen=True)
class Settings:
    """A budget of work, not of time, so that a seed gives the same model on a busy machine and an idle one."""

    steps: int
    refits: int
    """How often the recipe is measured again through the network's own segmentation."""
    widths: tuple[int, ...]
    patch: tuple[int, int, int]
    batch: int
    marked_patch: tuple[int, int, int]
    marked_batch: int
    structure: tuple[int, int, int]
    structures: int
    """How many generated structures are kept to cut patches from."""
    renewal: int
    """Steps between two new structures."""
    knobs: dict[str, float] = field(default_factory=dict)


def settings_for(effort: Effort, dimensions: int) -> Settings:
    steps, refits = {"quick": (250, 3), "standard": (1200, 5), "thorough": (5000, 8)}[effort]
    if dimensions == 2:
        return Settings(steps, refits, (32, 48, 64, 96), (1, 128, 128), 8, (1, 64, 64), 6, (1, 384, 384), 12, 12)
    return Settings(steps, refits, (32, 48, 64), (48, 48, 48), 4, (32, 32, 32), 2, (96, 96, 96), 8, 20)


def refining(start: Settings, widths: tuple[int, ...]) -> Settings:
    from dataclasses import replace

    return replace(start, widths=widths, knobs={"first": 0, "lr": 0.008})
