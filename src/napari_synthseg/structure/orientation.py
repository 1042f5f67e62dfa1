"""Random frames for objects. A frame's columns are the object's long, middle and thin directions, in (z, y, x)."""

import numpy as np

from napari_synthseg.recipe.geometry import Geometry
from napari_synthseg.structure.compiled import Floats

TYPICAL_SPREAD = 6.5  # degrees, as Tsamos et al. measured for fibres that lie in a plane


def axes_of(phase: Geometry) -> list[int]:
    """The axes that the phase's orientation names: none, one or two."""
    return ["zyx".index(letter) for letter in phase.orientation or ""]


def random_frames(phase: Geometry, count: int, rng: np.random.Generator) -> Floats:
    named = axes_of(phase)
    long, middle = rng.standard_normal((2, count, 3))
    spread = np.radians(TYPICAL_SPREAD if phase.spread is None else phase.spread)
    if len(named) == 1:
        long = spread * long
        long[:, named[0]] = rng.choice([-1, 1], count)
    elif len(named) == 2:
        turn = rng.uniform(0, 2 * np.pi, count)
        for direction, heading in ((long, turn), (middle, turn + np.pi / 2)):
            tilt = rng.normal(0, spread, count)
            direction[:, named] = np.cos(tilt)[:, None] * np.stack([np.cos(heading), np.sin(heading)], axis=1)
            direction[:, 3 - sum(named)] = np.sin(tilt)
    return frames_along(long, middle)


def frames_along(long: Floats, middle: Floats) -> Floats:
    """Frames whose first column follows `long`, and whose second is as near to `middle` as it can be."""
    long = normalised(long)
    thin = normalised(np.cross(long, middle))
    return np.stack([long, np.cross(thin, long), thin], axis=-1)


def normalised(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
