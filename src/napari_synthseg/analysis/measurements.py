"""Everything that was measured on one set of labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from napari_synthseg.analysis.components import Components
from napari_synthseg.analysis.objects import choose_objects
from napari_synthseg.analysis.settings import MeasureSettings
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.analysis.thickness import Thickness
from napari_synthseg.errors import InputError
from napari_synthseg.volumes.volume import PhaseKey, Volume


@dataclass(frozen=True, eq=False)
class Measurements:
    """Tables are in µm, or in voxels where the voxel size is unknown.

    `labels` are as they were given, and `specimen` is what was measured. `excluded` is the share outside the sample.
    """

    labels: Volume
    settings: MeasureSettings
    specimen: Specimen
    components: Components
    excluded: float
    phases: pd.DataFrame
    interfaces: pd.DataFrame
    profiles: pd.DataFrame
    thickness: dict[str, Thickness]
    specks: pd.DataFrame | None
    objects: pd.DataFrame | None
    orientation: pd.DataFrame | None

    @property
    def unit(self) -> str:
        return self.specimen.unit(3)

    @property
    def corner(self) -> np.ndarray:
        """The voxel of the labels at which the measured region starts."""
        corner: np.ndarray = np.subtract(self.specimen.volume.offset, self.labels.offset)
        return corner

    def choose(self, phase: str | int | None = None, where: Iterable[str] = ()) -> pd.DataFrame:
        """The objects of a phase, or of all, that meet conditions such as "aspect > 3" and "angle_z < 20"."""
        if self.objects is None:
            raise InputError("The objects were not measured, so none can be chosen.")
        objects = self.objects
        if phase is not None:
            objects = objects[self.components.code[1:] == self.specimen.code(phase)]
        return choose_objects(objects, [where] if isinstance(where, str) else where)

    def volume_of(self, objects: pd.DataFrame) -> Volume:
        """Lazy labels that are 1 in some rows of the object table, and 0 elsewhere."""
        values = np.zeros(self.components.count + 1, np.uint8)
        values[objects["id"]] = 1
        return replace(
            self.specimen.volume, data=self.components.recoded(values), phases=(PhaseKey("chosen", "#d55e00"),)
        )

    def as_dict(self) -> dict[str, Any]:
        """All but the two long tables, of profiles and of objects."""
        phases = self.phases.rename(columns={"phase": "name"})
        tables = {
            "phases": phases,
            "interfaces": self.interfaces,
            "specks": self.specks,
            "orientation": self.orientation,
        }
        return {
            "format": 1,
            "unit": self.unit,
            "length_unit": self.specimen.unit(1),
            "voxel_size": self.specimen.volume.voxel_size,
            "dimensions": len(self.specimen.axes),
            "excluded": self.excluded,
            **{name: records(table) for name, table in tables.items() if table is not None},
        }


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows for JSON, in which a missing number is null."""
    rows: list[dict[str, Any]] = table.astype(object).where(table.notna(), None).to_dict("records")
    return rows
