"""Clicks: voxels whose phase the user knows, and the table that holds them."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike, replacing

MAX_CLICKS = 10_000
MAX_BYTES = 5_000_000

_FORMULA_STARTS = ("=", "+", "-", "@", "'")


class Click(NamedTuple):
    """`z` is None where the table has no such column, which suits only a single image."""

    phase: str
    z: int | None
    y: int
    x: int


def read_clicks(path: PathLike, names: Sequence[str]) -> list[Click]:
    """Read a table with the columns phase, z, y and x, or napari's own export of points with a phase feature."""
    path = Path(path)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a table of clicks: it is larger than {MAX_BYTES:,} bytes.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        start, delimiter, header = _find_header(path, lines)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        rows = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not CSV in UTF-8: {error}") from error
    clicks = []
    for line, row in rows:
        if not any(row) or (row[0].startswith("#") and not any(row[1:])) or _columns(row) == header:
            continue
        try:
            if any(row[len(header) :]):
                raise ValueError(f"it has {len(row)} cells, but the header has {len(header)}")
            clicks.append(_parse(dict(zip(header, row, strict=False)), names))
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}.") from error
    if len(clicks) > MAX_CLICKS:
        raise InputError(f"{path} has {len(clicks):,} clicks; the limit is {MAX_CLICKS:,}. Paint strokes instead.")
    return clicks


def write_clicks(path: PathLike, clicks: Iterable[Click], names: Sequence[str]) -> None:
    with replacing(path) as unfinished, unfinished.open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.writer(file)
        table.writerow(["phase", "label", "z", "y", "x"])
        for phase, z, y, x in clicks:
            table.writerow([_as_text(phase), names.index(phase) + 1, z or 0, y, x])


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its columns. A title may stand above it."""
    for number, line in enumerate(lines[:50], start=1):
        for delimiter in ",;\t":
            header = _columns(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            if {"phase", "y", "x"} <= set(header):
                if repeated := [column for column in ("phase", "label", "z", "y", "x") if header.count(column) > 1]:
                    raise InputError(f"{path} has two columns called {repeated[0]!r}.")
                return number, delimiter, header
    raise InputError(f"{path} needs a header with the columns phase, y and x (and z, for a stack).")


def _columns(cells: list[str]) -> list[str]:
    columns = [cell.strip().casefold() for cell in cells]
    napari_axes = sorted(column for column in columns if column.startswith("axis-"))
    renamed = dict(zip(reversed(napari_axes), "xyz", strict=False))
    return [renamed.get(column, column) for column in columns]


def _parse(row: dict[str, str], names: Sequence[str]) -> Click:
    spellings = {text.strip().casefold(): name for name in names for text in (_as_text(name), name)}
    phase = spellings.get(row.get("phase", "").casefold())
    if phase is None:
        raise ValueError(f"the phase {row.get('phase', '')!r} is not in the recipe, which has {', '.join(names)}")
    label = names.index(phase) + 1
    if row.get("label") and _whole_number(row, "label") != label:
        raise ValueError(f"the label is {row['label']}, but {phase!r} is phase {label} of the recipe")
    z = _whole_number(row, "z") if "z" in row else None
    return Click(phase, z, _whole_number(row, "y"), _whole_number(row, "x"))


def _whole_number(row: dict[str, str], column: str) -> int:
    text = row.get(column, "")
    whole, comma, decimals = text.partition(",")
    if comma and len(decimals) == 3 and 0 < len(whole) <= 3:
        raise ValueError(f"{column} is {text!r}, where the comma could mark thousands or decimals; leave it out")
    try:
        return round(float(text.replace(",", ".")))
    except ValueError, OverflowError:
        raise ValueError(f"{column} is {text!r}, which is not a number") from None
