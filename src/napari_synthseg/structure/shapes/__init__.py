"""One module a shape. Each has a `paint` that adds a layer's missing voxels to its canvas."""

from collections.abc import Callable

from napari_synthseg.recipe.geometry import ShapeName
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.shapes import blob, cell, crack, dendrite, fibre, grain, particle, platelet, sphere

SHAPES: dict[ShapeName, Callable[[Layer], None]] = {
    "fibre": fibre.paint,
    "sphere": sphere.paint,
    "particle": particle.paint,
    "platelet": platelet.paint,
    "dendrite": dendrite.paint,
    "blob": blob.paint,
    "grain": grain.paint,
    "cell": cell.paint,
    "crack": crack.paint,
}
