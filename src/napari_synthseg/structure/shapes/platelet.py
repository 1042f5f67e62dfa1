"""Platelets: flat polyhedra that grow through each other, like eutectic silicon or flake graphite."""

from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.scatter import scatter
from napari_synthseg.structure.shapes.particle import polyhedra
from napari_synthseg.structure.solids import Bodies

TYPICAL_ASPECT = (3, 7)


def paint(layer: Layer) -> None:
    def platelets(count: int) -> Bodies:
        long = layer.aspects(count, TYPICAL_ASPECT)
        return polyhedra(layer, long, long ** layer.rng.uniform(0.65, 1, count))

    scatter(layer, platelets, solid=False)
