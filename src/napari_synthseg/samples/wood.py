"""Generated softwood, scanned on the simulated beamline. Walls and air differ by little but their fringes."""

from typing import Literal

import numpy as np

from napari_synthseg.networks.model import phase_keys
from napari_synthseg.recipe import parse_recipe, read_recipe
from napari_synthseg.samples import beamline
from napari_synthseg.samples.composite import Sample, scatter_clicks
from napari_synthseg.structure import build_structure
from napari_synthseg.tomography.projector import disc
from napari_synthseg.volumes import Volume

type Season = Literal["early", "late"]

CELL_WALL = beamline.Material(delta=5.3e-7, beta=2.6e-10)  # cellulose of 1.5 g/cm³

# All that training is told. It is the same for both woods, and holds none of the generator's parameters.
_SAID = (
    {"name": "air", "shape": "matrix"},
    {"name": "cell wall", "shape": "cell", "size": (6, 30), "orientation": "z"},
)
_WALL = 2
_ENLARGED = 1.7  # from the presets' voxels to tracheids about 35 µm wide, as in pine
_SPECIMEN = 0.96  # of the detector's width
_KEPT = 0.66  # the side of a square inside the specimen, likewise


def simulated_wood(season: Season = "early", *, slices: int = 1, side: int = 384, seed: int = 0) -> Sample:
    """Separate cross-sections of `side` pixels, cut from the middle of a round stick of earlywood or latewood."""
    rng, fine = np.random.default_rng(seed), beamline.SUBPIXELS
    columns = round(side / _KEPT) | 1  # odd, so that the axis passes through the middle of a pixel and of a subpixel
    width, phases = columns * fine, read_recipe(f"wood-{season}").merged().phases
    spacing = (1 / (fine * _ENLARGED),) * 3
    sections = [build_structure(phases, (1, width, width), rng=rng, spacing=spacing) for _ in range(slices)]
    walls = np.concatenate([section.labels == _WALL for section in sections])
    margin = round(width * (1 - _SPECIMEN) / 2)
    walls &= np.pad(disc(width - 2 * margin), margin)

    greys = beamline.reconstructed(beamline.expose(walls, CELL_WALL, columns, rng))
    labels = 1 + (walls.reshape(slices, columns, fine, columns, fine).mean(axis=(2, 4)) > 0.5).astype(np.uint8)
    kept = slice((columns - side) // 2, (columns + side) // 2)
    greys, labels = (np.ascontiguousarray(voxels[:, kept, kept]) for voxels in (greys, labels))

    recipe, voxel_size = parse_recipe({"dimensions": 2, "phase": _SAID}), (beamline.PIXEL_SIZE,) * 3
    clicks = scatter_clicks(labels, recipe, rng)
    return Sample(Volume(greys, voxel_size), recipe, clicks, Volume(labels, voxel_size, phase_keys(recipe)))
