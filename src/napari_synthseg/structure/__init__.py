"""Recipe -> phase map: shapes, their placement, and the assembly of phases."""

from napari_synthseg.structure.assembly import Structure, build_structure

__all__ = ["Structure", "build_structure"]
