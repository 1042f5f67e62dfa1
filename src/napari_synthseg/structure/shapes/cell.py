"""Cells: the walls of wood or foam. Their thickness and fraction together set the size of a cell."""

from napari_synthseg.structure.clusters import density_field
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.level import paint_lowest
from napari_synthseg.structure.orientation import axes_of
from napari_synthseg.structure.shapes import foam, wood

EVEN_OVER = 6.0  # the sigma over which walls keep their thickness, in thicknesses


def paint(layer: Layer) -> None:
    variant = layer.phase.variant or ("wood" if len(axes_of(layer.phase)) == 1 else "closed-foam")
    score = wood.wall_distance(layer) if variant == "wood" else foam.wall_distance(layer, variant == "open-foam")
    score /= layer.thickness_field(EVEN_OVER * layer.mean_size)
    if layer.phase.clustering:
        score /= 1 + density_field(layer.density, score.shape)
    paint_lowest(layer, score)
