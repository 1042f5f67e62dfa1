"""One phase on its way into the volume."""

from dataclasses import dataclass

import numpy as np

from napari_synthseg.recipe.geometry import Geometry
from napari_synthseg.structure.clusters import Density
from napari_synthseg.structure.compiled import Field, Floats, Labels, Numbers
from napari_synthseg.structure.noise import smooth_noise


@dataclass
class Canvas:
    """The volume so far. Label 0 is free, and a phase only ever takes free voxels, so finished fractions stay met."""

    labels: Labels
    objects: Numbers
    spacing: Floats
    free: int
    objects_drawn: int = 0

    @property
    def extent(self) -> Floats:
        """From the first voxel's centre to the last one's, in the recipe's unit. A section has no depth."""
        return np.asarray(self.spacing * np.subtract(self.labels.shape, 1))


@dataclass
class Layer:
    """What a shape needs to paint a phase."""

    canvas: Canvas
    phase: Geometry
    label: int
    size: tuple[float, float]
    missing: int  # voxels still to paint
    density: Density
    avoided: list[int]  # labels that the recipe forbids it to overlap
    shunned: list[int]  # labels that it keeps clear of while there is room
    gap: float  # that it leaves to those labels
    host: int  # the label that it coats, or 0
    strict: bool
    rng: np.random.Generator
    jammed: bool = False  # it stopped short for want of room

    @property
    def share(self) -> float:
        """The part of the free space that is still to be painted."""
        return min(1.0, self.missing / max(1, self.canvas.free))

    @property
    def mean_size(self) -> float:
        return (self.size[0] + self.size[1]) / 2

    def sizes(self, count: int) -> Floats:
        """Thicknesses spread evenly over the range."""
        return self.rng.uniform(*self.size, count)

    def thickness_field(self, sigma: float) -> Field:
        """A thickness for each voxel, which drifts over the range within about `sigma`."""
        field = smooth_noise(self.canvas.labels.shape, sigma / self.canvas.spacing, self.rng)
        field *= (self.size[1] - self.size[0]) / 4
        field += self.mean_size
        return field.clip(*self.size, out=field)

    def aspects(self, count: int, typical: tuple[float, float]) -> Floats:
        return self.rng.uniform(*(self.phase.aspect or typical), count)

    def boxes(self, proportions: Floats) -> Floats:
        """The (n, 3) edges of objects' boxes: these multiples of their thickness, unless the recipe has `resize`."""
        if self.phase.resize is None:
            return self.sizes(len(proportions))[:, None] * proportions
        lows, highs = np.maximum(self.phase.resize, self.canvas.spacing.min()).T
        return self.rng.uniform(lows, highs, proportions.shape)

    def record(self, voxels: int, objects: int) -> None:
        self.missing -= voxels
        self.canvas.free -= voxels
        self.canvas.objects_drawn += objects
