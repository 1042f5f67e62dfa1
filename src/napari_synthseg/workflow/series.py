"""Measuring a series of scans, and the CSV file that lists one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_synthseg.analysis.alignment import align
from napari_synthseg.analysis.blur import BLURRED, edge_width, relative_widths
from napari_synthseg.analysis.series import COMPARED, Series, SeriesScan, with_changes
from napari_synthseg.analysis.settings import MeasureSettings
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import read_volume
from napari_synthseg.workflow.measure import measure_volume, same_part

_KEPT = ("phase", *COMPARED, "sub_volume_spread", "half_voxel_shift", "specks_removed")


def read_series(path: PathLike) -> list[SeriesScan]:
    """A row a scan: `labels`, and optionally `scan` and `name`. The rest are conditions. Paths start at the file."""
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False, index_col=False, skipinitialspace=True)
    except ValueError as error:
        raise InputError(f"Cannot read {path} as UTF-8 text with commas between the columns: {error}") from error
    own = {column: column.strip().lower() for column in table if column.strip().lower() in ("labels", "scan", "name")}
    table = table.rename(columns=own).rename(columns=str.strip).map(str.strip)
    if "labels" not in table:
        raise InputError(f"{path} needs a column 'labels', with commas between columns. It has {list(table.columns)}.")
    table = table.loc[(table != "").any(axis=1), (table != "").any() | (table.columns == "labels")]
    members, folder = [], Path(path).parent
    for index, row in table.iterrows():
        conditions = row.to_dict()
        labels, scan, name = (conditions.pop(column, "") for column in ("labels", "scan", "name"))
        if not labels:
            raise InputError(f"Row {index + 2} of {path} names no labels.")
        greys = read_volume(folder / scan) if scan else None
        members.append(SeriesScan(name or labels, read_volume(folder / labels), greys, conditions))
    return members


def measure_series(
    members: Sequence[SeriesScan], settings: MeasureSettings, *, reference: str | None = None, phase: str | None = None
) -> Job[Series]:
    """Changes are against `reference`, by default the first scan. `phase` is the one to align, by default the last."""
    names = [member.name for member in members]
    _check(members, settings, reference)
    reference, settings = reference or names[0], replace(settings, objects=False)
    specimens, tables, widths, greys = {}, [], [], {}
    for done, member in enumerate(members):
        yield Progress("Scans", done, len(members))
        try:
            found = yield from measure_volume(member.labels, settings)
            greys[member.name] = scan = member.scan and same_part(member.scan, "scan", member.labels, settings)
        except InputError as error:
            raise InputError(f"{member.name}: {error}") from error
        specimens[member.name] = found.specimen
        phases = found.phases if found.specks is None else found.phases.merge(found.specks)
        tables.append(phases.filter(_KEPT).assign(scan=member.name))
        widths.append(edge_width(found.specimen, scan) if scan else np.nan)
    yield Progress("Scans", len(members), len(members))

    phase = _shared_phase(specimens, reference, phase)
    alignments = {}
    for name in names:
        if name != reference:
            alignments[name] = yield from align(specimens[reference], specimens[name], phase)
    poses = [(name, one.degrees, np.linalg.norm(one.shift), one.match) for name, one in alignments.items()]
    relative = pd.Series(relative_widths(np.array(widths)))
    blurred = (relative > BLURRED).astype("boolean").mask(relative.isna())
    scans = pd.DataFrame({"scan": names, "edge_width": widths, "relative_width": relative, "blurred": blurred})
    scans = scans.merge(pd.DataFrame(poses, columns=["scan", "angle_turned", "shift", "match"]), how="left")
    table = with_changes(pd.concat(tables, ignore_index=True), reference)

    conditions = pd.DataFrame([member.conditions for member in members], names).apply(_numbers_if_all)
    conditions = conditions.rename(columns={own: f"{own} (condition)" for own in (*table, *scans)})
    leading = conditions.reset_index(names="scan")
    return Series(
        settings=settings,
        reference=reference,
        phase=phase,
        conditions=conditions,
        table=leading.merge(table),
        scans=leading.merge(scans),
        specimens=specimens,
        alignments=alignments,
        reference_scan=greys[reference],
    )


def _check(members: Sequence[SeriesScan], settings: MeasureSettings, reference: str | None) -> None:
    names = Counter(member.name for member in members)
    if len(members) < 2:
        raise InputError(f"A series needs at least two scans, but has {len(members)}.")
    if len(names) < len(members):
        raise InputError(f"Two scans are called {names.most_common()[0][0]!r}. Give each a name of its own.")
    if reference and reference not in names:
        raise InputError(f"The reference {reference!r} is not one of the scans: {', '.join(map(repr, names))}.")
    unknown = [member.name for member in members if not (settings.voxel_size or member.labels.voxel_size)]
    if 0 < len(unknown) < len(members):
        raise InputError(f"{unknown[0]} has no voxel size, but other scans do. Give one for all with --voxel-size.")
    if len({settings.planar(member.labels) or member.labels.shape[0] == 1 for member in members}) > 1:
        raise InputError("The series mixes single images and volumes. To compare them slice by slice: --dimensions 2")


def _shared_phase(specimens: dict[str, Specimen], reference: str, wanted: str | None) -> str:
    base = specimens[reference]
    shared = [base.names[base.code(wanted) - 1]] if wanted else base.names
    for name, specimen in specimens.items():
        if not (shared := [phase for phase in shared if phase in specimen.names]):
            raise InputError(
                f"Phases are compared by name, but {name} has {specimen.names} and {reference} has {base.names}."
            )
    return shared[-1]


def _numbers_if_all(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if (np.isfinite(numbers) | column.isna() | (column == "")).all() else column
