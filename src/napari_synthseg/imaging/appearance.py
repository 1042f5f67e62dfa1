"""A recipe's looks as plain arrays on the network's grey scale, one row for each image of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from napari_synthseg.imaging.greyscale import LIMIT, GreyScale
from napari_synthseg.recipe import Imaging, Recipe
from napari_synthseg.recipe.look import FRINGE_SCALES, NOISE_SCALES, OWN_FRINGE_SCALES, TEXTURE_SCALES, Look
from napari_synthseg.recipe.recipe import filled

# Objects take their greys from a table of this length, by their number.
SHADES = 32

_PLAIN_GREYS = (60.0, 200.0)
_PLAIN_BLUR = 0.8
_PLAIN_NOISE = 0.04  # of the range of the phases' greys


def with_plain_looks(recipe: Recipe) -> Recipe:
    """Give whatever is still absent a plain value: greys spread over 8 bits in the phases' order, and mild noise."""
    recipe = recipe.merged()
    greys = np.linspace(*_PLAIN_GREYS, len(recipe.phases)).tolist()
    phases = tuple(filled(phase, Look(grey=(grey,))) for phase, grey in zip(recipe.phases, greys, strict=True))
    typical = [np.median(phase.grey or ()) for phase in phases]
    noise = _PLAIN_NOISE * float(np.ptp(typical))
    imaging = filled(recipe.imaging, Imaging(blur=_PLAIN_BLUR, noise=(noise,)))
    return recipe.model_copy(update={"phases": phases, "imaging": imaging})


@dataclass(frozen=True)
class Appearance:
    """Each array starts with the batch axis. The names are those of `Look` and `Imaging`."""

    shades: np.ndarray  # (image, phase, SHADES)
    texture: np.ndarray  # (image, phase, TEXTURE_SCALES)
    own_fringes: np.ndarray  # (image, phase, OWN_FRINGE_SCALES)
    rim: np.ndarray  # (image, phase)
    rim_thickness: np.ndarray  # (image, phase)
    blur: np.ndarray
    mean_blur: np.ndarray
    fringes: np.ndarray  # (image, FRINGE_SCALES)
    refraction: np.ndarray
    noise: np.ndarray  # (image, NOISE_SCALES)
    poisson: np.ndarray
    cupping: np.ndarray
    rings: np.ndarray
    streaks: np.ndarray
    saturation: np.ndarray  # (image, 2)
    black: np.ndarray  # where the scan's grey 0 lies
    axis: np.ndarray  # (image, 2): the rotation axis's (y, x) from the image's centre, in image widths
    smear: np.ndarray  # (image, 2): the (y, x) of a further blur along one direction, in voxels
    shift: np.ndarray  # (image, 3): how far the voxel grid lies off the phase map's, in voxels

    @classmethod
    def of(cls, recipe: Recipe, scale: GreyScale) -> Appearance:
        """A batch of one, exactly as the recipe has it."""
        recipe = with_plain_looks(recipe)
        phases, imaging = recipe.phases, recipe.imaging
        # A stride that shares no factor with the table's length spreads consecutive objects over the whole range.
        ranks = (np.arange(SHADES) * 13 + SHADES // 2) % SHADES / (SHADES - 1)
        shades = np.array([np.quantile(phase.grey or (), ranks) for phase in phases])
        saturation = (np.array(imaging.saturation or (-np.inf, np.inf)) - scale.centre) / scale.width
        row = {
            "shades": (shades - scale.centre) / scale.width,
            "texture": np.array([_padded(phase.texture, TEXTURE_SCALES) for phase in phases]) / scale.width,
            "own_fringes": np.array([_padded(phase.own_fringes, OWN_FRINGE_SCALES) for phase in phases]) / scale.width,
            "rim": [phase.rim or 0 for phase in phases],
            "rim_thickness": [phase.rim_thickness or 2 for phase in phases],
            "blur": imaging.blur,
            "mean_blur": imaging.mean_blur or 1,
            "fringes": _padded(imaging.fringes, FRINGE_SCALES),
            "refraction": imaging.refraction or 0,
            "noise": _padded(imaging.noise, NOISE_SCALES) / scale.width,
            **{
                name: (getattr(imaging, name) or 0) / scale.width for name in ("poisson", "cupping", "rings", "streaks")
            },
            "saturation": np.clip(np.sort(saturation), -LIMIT, LIMIT),
            "black": -scale.centre / scale.width,
            "axis": np.zeros(2),
            "smear": np.zeros(2),
            "shift": np.zeros(3),
        }
        return cls(**{name: np.array([value], dtype=np.float32) for name, value in row.items()})

    def repeated(self, count: int) -> Appearance:
        return Appearance(*(getattr(self, field.name).repeat(count, axis=0) for field in fields(self)))


def _padded(values: Sequence[float] | None, scales: Sequence[float]) -> np.ndarray:
    return np.pad(np.array(values or (), dtype=float), (0, len(scales) - len(values or ())))
