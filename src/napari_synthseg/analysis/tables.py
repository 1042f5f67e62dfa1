"""Tables as people read them, the same in the terminal, the dock, the page and a spreadsheet."""

import math
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from napari_synthseg.analysis.scores import Scores
from napari_synthseg.analysis.specimen import Specimen

_LENGTHS = ("diameter", "position", "centre_", "thickness", "edge_width", "shift", "perimeter")
_SHARES = ("fraction", "share", "share_of_phase", "_change", "sub_volume_spread", "half_voxel_shift")
_WORDS = {
    "sub_volume_spread": "spread over sub-volumes",
    "half_voxel_shift": "change for a half-voxel shift",
    "section_area": "area per slice",
    "section_area_change": "area change",
    "diameter": "equivalent diameter",
    "dice": "Dice",
    "iou": "IoU",
    **{f"angle_{axis}": f"angle to {axis}" for axis in "zyx"},
    **{f"connects_{axis}": f"connects {axis} faces" for axis in "zyx"},
}
# A spreadsheet would run these as formulae, and may skip white space to find one.
_FORMULA_STARTS = ("=", "+", "-", "@")


def unit_of(column: str, specimen: Specimen) -> str:
    if column.endswith(_SHARES):
        return ""
    if column.startswith(_LENGTHS):
        return specimen.unit(1)
    if column.startswith("angle_"):
        return "°"
    if column == "specific_interface":
        return f"1/{specimen.unit(1).removesuffix('s')}"
    surface = len(specimen.axes) - 1
    powers = {"volume": 3, "area": 2, "section_area": 2, "surface": surface, "interface": surface}
    return specimen.unit(powers[column]) if column in powers else ""


def heading(column: str, specimen: Specimen) -> str:
    words, unit = _WORDS.get(column, column.replace("_", " ")), unit_of(column, specimen)
    return f"{words} ({unit})" if unit else words


def cell_text(column: str, value: object) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if not isinstance(value, float | np.floating):
        return str(value)
    if column.endswith(_SHARES):
        return f"{value:+.2%}" if column.endswith("_change") else f"{value:.2%}"
    if column.startswith("angle_"):
        return f"{value:.1f}"
    if column.startswith(("a_", "direction_")) or column in ("dice", "iou", "match", "alignment"):
        return f"{value:z.3f}"
    return f"{value:,.0f}" if 1e3 <= math.fabs(value) < 1e12 else f"{value:.4g}"


def readable(table: pd.DataFrame, specimen: Specimen, *, verbatim: Collection[str] = ()) -> pd.DataFrame:
    """Rounded text under headings with units. `verbatim` columns are the user's own, and keep their names."""
    texts = {
        column if column in verbatim else heading(column, specimen): [
            cell_text("" if column in verbatim else column, value) for value in table[column]
        ]
        for column in _meaningful(table, specimen)
    }
    return pd.DataFrame(texts)


def by_phase(phases: pd.DataFrame, specimen: Specimen) -> pd.DataFrame:
    """The table of phases as text, on its side, which suits its many measures and few phases."""
    return readable(phases, specimen).set_index("phase").T.reset_index(names="", allow_duplicates=True)


def score_table(scores: Scores) -> pd.DataFrame:
    table = pd.DataFrame(map(asdict, scores.phases))
    return table.set_index("name").reset_index(names="phase")


def with_units(table: pd.DataFrame, specimen: Specimen, *, verbatim: Collection[str] = ()) -> pd.DataFrame:
    """Unrounded, with units in the names of the columns."""
    units = {column: unit_of(column, specimen) for column in table if column not in verbatim}
    names = {column: f"{column} ({unit})" for column, unit in units.items() if unit}
    return table[_meaningful(table, specimen)].rename(columns=names)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """The byte-order mark makes Excel read µ, and names in any script."""
    texts = {column: table[column].map(_as_text) for column in table.select_dtypes(exclude=["number", "bool"])}
    safe = table.assign(**texts).rename(columns=_as_text)
    safe.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _meaningful(table: pd.DataFrame, specimen: Specimen) -> list[str]:
    return [column for column in table if not (specimen.planar and column in ("volume", "volume_change"))]


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
