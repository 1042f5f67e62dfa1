"""What can be said about a result without any truth."""

from typing import NamedTuple


class Finding(NamedTuple):
    message: str
    warning: bool = True
    point: tuple[int, int, int] | None = None
    """The voxel to look at, where there is one."""
