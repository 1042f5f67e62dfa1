"""Plots of measurements, each one panel of a size that suits a journal's column."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from napari_synthseg.analysis.measurements import Measurements
from napari_synthseg.analysis.orientation import fibres_among
from napari_synthseg.analysis.phases import AXES
from napari_synthseg.analysis.report.figures import add_legend, literal, new_plot
from napari_synthseg.analysis.series import Series
from napari_synthseg.analysis.tables import heading
from napari_synthseg.volumes.volume import PhaseKey


def measurement_plots(found: Measurements) -> Iterator[tuple[str, Figure]]:
    """Each plot that there is data for, with a name for its file."""
    yield "fractions", _fractions(found)
    for axis, length in zip(AXES, found.specimen.volume.shape, strict=True):
        if length > 1:
            yield f"profile-{axis}", _profile(found, axis, "fraction")
    if found.specimen.volume.shape[0] > 1:
        yield "profile-z-area", _profile(found, "z", "area")
    if found.thickness:
        yield "thickness", _thickness(found)
    if found.objects is not None:
        whole = found.objects[~found.objects["touches_border"]]
        if len(whole):
            yield "sizes-by-number", _sizes(found, whole, by_volume=False)
            yield "sizes-by-volume", _sizes(found, whole, by_volume=True)
        fibres = fibres_among(found.objects)
        if len(fibres):
            yield "directions", _directions(found, fibres)


def series_plots(series: Series) -> Iterator[tuple[str, Figure]]:
    """Against the first condition that is a number for every scan, or else scan by scan."""
    for column in series.table.columns.intersection(["section_area_change", "fraction", "thickness_mean"]):
        yield f"series-{column.replace('_', '-')}", _against_condition(series, column)


def _fractions(found: Measurements) -> Figure:
    figure, axes = new_plot("fraction, ± its spread over sub-volumes", "")
    keys, rows = found.specimen.volume.phases, range(len(found.phases))
    colours, spread = [key.colour for key in keys], found.phases["sub_volume_spread"].fillna(0)
    axes.barh(rows, found.phases["fraction"], xerr=spread, color=colours, capsize=3)
    axes.set_yticks(rows, [literal(key.name) for key in keys])
    axes.set_xlim(left=0)
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _profile(found: Measurements, axis: str, column: str) -> Figure:
    figure, axes = new_plot(f"{axis} ({found.specimen.unit(1)})", heading(column, found.specimen))
    along = found.profiles[found.profiles["axis"] == axis]
    for key, rows in _by_phase(found.specimen.volume.phases, along):
        axes.plot(rows["position"], rows[column], color=key.colour)
    axes.set_ylim(bottom=0)
    if column == "fraction":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, found.specimen.volume.phases)
    return figure


def _thickness(found: Measurements) -> Figure:
    unit = found.specimen.unit(1)
    figure, axes = new_plot(f"local thickness ({unit})", f"density (1/{unit.removesuffix('s')})")
    keys = [key for key in found.specimen.volume.phases if key.name in found.thickness]
    for key in keys:
        thickness = found.thickness[key.name]
        axes.stairs(thickness.shares / np.diff(thickness.edges), thickness.edges, color=key.colour, linewidth=1.5)
    add_legend(figure, keys)
    return figure


def _sizes(found: Measurements, objects: pd.DataFrame, *, by_volume: bool) -> Figure:
    amount = ("area" if found.specimen.planar else "volume") if by_volume else "number"
    figure, axes = new_plot(heading("diameter", found.specimen), f"share that is smaller, by {amount}")
    groups = _by_phase(found.specimen.volume.phases, objects)
    for key, rows in groups:
        shares = rows.groupby("diameter")["voxels"].agg("sum" if by_volume else "size").cumsum()
        axes.step([shares.index[0], *shares.index], [0, *shares / shares.iloc[-1]], where="post", color=key.colour)
    axes.set(xscale="log", ylim=(0, 1.02))
    axes.set_title("objects clear of the border", fontsize="medium")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, [key for key, _ in groups])
    return figure


def _directions(found: Measurements, fibres: pd.DataFrame) -> Figure:
    angle = "angle_x" if found.specimen.planar else "angle_z"
    figure, axes = new_plot(heading(angle, found.specimen), "share of elongated objects, by size")
    groups = _by_phase(found.specimen.volume.phases, fibres)
    for key, rows in groups:
        shares, edges = np.histogram(rows[angle], 18, (0, 90), weights=rows["voxels"] / rows["voxels"].sum())
        axes.stairs(shares, edges, color=key.colour, linewidth=1.5)
    axes.set_xticks(range(0, 91, 15))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, [key for key, _ in groups])
    return figure


def _against_condition(series: Series, column: str) -> Figure:
    numbers = series.conditions.select_dtypes("number").dropna(axis=1)
    names = series.conditions.index
    places = numbers.iloc[:, 0] if numbers.shape[1] else pd.Series(range(len(names)), names, name="scan")
    against = f" against {series.reference}" if column.endswith("_change") else ""
    figure, axes = new_plot(str(places.name), heading(column, series.specimen) + against)
    groups = _by_phase(series.specimen.volume.phases, series.table.dropna(subset=column))
    for key, rows in groups:
        # In the order given, so that wetting and drying again draws its loop.
        axes.plot(rows["scan"].map(places), rows[column], "o-", color=key.colour)
        blurred = rows[rows["scan"].isin(series.blurred)]
        axes.plot(blurred["scan"].map(places), blurred[column], "o", color=key.colour, markerfacecolor="white")
    if not numbers.shape[1]:
        axes.set_xticks(places, [literal(name) for name in names], rotation=30, ha="right")
    if series.blurred:
        axes.set_title("hollow: blurred against the other scans", fontsize="medium")
    if column != "thickness_mean":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, [key for key, _ in groups])
    return figure


def _by_phase(keys: tuple[PhaseKey, ...], table: pd.DataFrame) -> list[tuple[PhaseKey, pd.DataFrame]]:
    return [(key, rows) for key in keys if len(rows := table[table["phase"] == key.name])]
