"""Several scans of one sample or material, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from napari_synthseg.analysis.alignment import Alignment, aligned
from napari_synthseg.analysis.measurements import records
from napari_synthseg.analysis.settings import MeasureSettings
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.volumes.volume import Volume

COMPARED = ("fraction", "section_area", "volume", "thickness_mean")


@dataclass(frozen=True, eq=False)
class SeriesScan:
    """One member of a series. `scan`, its greys, is needed only to tell whether it is blurred."""

    name: str
    labels: Volume
    scan: Volume | None = None
    conditions: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Series:
    """`table` has a row for each scan and phase, and `scans` one for each scan, with its blur and alignment.

    `conditions` has the user's own columns, by scan. `phase` is the one that was aligned and is outlined.
    """

    settings: MeasureSettings
    reference: str
    phase: str
    conditions: pd.DataFrame
    table: pd.DataFrame
    scans: pd.DataFrame
    specimens: dict[str, Specimen]
    alignments: dict[str, Alignment]
    reference_scan: Volume | None

    @property
    def specimen(self) -> Specimen:
        """The reference's."""
        return self.specimens[self.reference]

    @property
    def blurred(self) -> list[str]:
        return list(self.scans["scan"][self.scans["blurred"].fillna(False)])

    def aligned(self, name: str) -> Volume:
        """A scan's phases, turned and shifted onto the reference's voxels."""
        return aligned(self.specimen, self.specimens[name], self.alignments[name])

    def as_dict(self) -> dict[str, Any]:
        return {
            "format": 1,
            "unit": self.specimen.unit(3),
            "length_unit": self.specimen.unit(1),
            "reference": self.reference,
            "scans": records(self.scans),
            "phases": records(self.table),
        }


def with_changes(table: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Follow each compared column with its relative change against the same phase of the reference."""
    base = table[table["scan"] == reference].set_index("phase")
    table = table.copy()
    for column in table.columns.intersection(COMPARED):
        before = table["phase"].map(base[column])
        table.insert(
            table.columns.get_loc(column) + 1, f"{column}_change", table[column] / before.where(before > 0) - 1
        )
    return table
