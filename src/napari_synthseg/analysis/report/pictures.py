"""Slices with a scale bar: phases over the scan, error maps, and one scan's outline over another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from napari_synthseg.analysis.phases import AXES
from napari_synthseg.analysis.report.figures import add_legend, literal
from napari_synthseg.analysis.series import Series
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.volumes.volume import Box, PhaseKey, Shape, Volume

_PIXELS = 1200  # along a panel's longer side, at most
_OUTLINE_PIXELS = 500  # outlines need more room, so they show the middle of a slice and skip nothing
_OVERLAY = 0.45  # opacity of the phases over greys
_OUTLINE_COLOURS = "#56b4e9", "#d55e00"


@dataclass(frozen=True)
class Section:
    """A rectangle of voxels across an axis. `box` is one voxel thick along it."""

    axis: int
    box: Box

    @classmethod
    def across(cls, axis: int, index: int, limits: Sequence[tuple[int, int]]) -> Section:
        parts = [slice(start, stop, math.ceil((stop - start) / _PIXELS)) for start, stop in limits]
        parts[axis] = slice(index, index + 1, 1)
        return cls(axis, (parts[0], parts[1], parts[2]))

    @classmethod
    def middle(cls, axis: int, shape: Shape) -> Section:
        return cls.across(axis, shape[axis] // 2, [(0, length) for length in shape])

    def of(self, volume: Volume) -> np.ndarray:
        return volume.read(self.box).squeeze(self.axis)

    def size(self, specimen: Specimen) -> tuple[float, float]:
        """Height and width, in the specimen's unit."""
        sides = [
            len(range(p.start, p.stop, p.step)) * p.step * s for p, s in zip(self.box, specimen.spacing, strict=True)
        ]
        height, width = np.delete(sides, self.axis).tolist()
        return height, width

    def place(self, offset: Shape) -> str:
        return f"{AXES[self.axis]} = {self.box[self.axis].start + offset[self.axis]}"


def overlays(specimen: Specimen, scan: Volume | None) -> Iterator[tuple[str, Figure]]:
    """The middle section across each axis: the scan beside its phases, or the phases alone."""
    volume = specimen.volume
    for axis in [0] if specimen.planar else range(3):
        section = Section.middle(axis, volume.shape)
        codes, greys = section.of(volume), section.of(scan) if scan else None
        place = section.place(volume.offset)
        figure, panels = _panels(section, specimen, [f"scan, {place}"] * bool(scan) + [f"phases, {place}"])
        if greys is not None:
            for panel in panels:
                _show_greys(panel, greys, codes > 0)
        _show_keyed(panels[-1], codes, volume.phases, 1 if greys is None else _OVERLAY)
        add_legend(figure, volume.phases, columns=3 * len(panels))
        yield f"slice-{AXES[axis]}", figure


def error_picture(
    specimen: Specimen, section: Section, phase: str, errors: Volume, mistaken: Volume, scan: Volume | None
) -> Figure:
    """`mistaken` holds the phase's false positives by their true phase."""
    titles = [f"{phase}, {section.place((0, 0, 0))}", f"what was taken for {phase}"]
    figure, panels = _panels(section, specimen, titles)
    for panel, volume in zip(panels, (errors, mistaken), strict=True):
        if scan:
            _show_greys(panel, section.of(scan), np.True_)
        codes = section.of(volume)
        _show_keyed(panel, codes, volume.phases, 0.9)
        shown = [key for code, key in enumerate(volume.phases, 1) if volume is errors or (codes == code).any()]
        add_legend(panel, shown)
    return figure


def outline_picture(series: Series, name: str) -> Figure:
    """A scan's outline of the series' phase, aligned, with the reference's own, on the reference's middle slice."""
    specimen, shape = series.specimen, series.specimen.volume.shape
    limits = [(max(length - _OUTLINE_PIXELS, 0) // 2, min((length + _OUTLINE_PIXELS) // 2, length)) for length in shape]
    section = Section.across(0, shape[0] // 2, limits)
    figure, (panel,) = _panels(section, specimen, [f"{series.phase}, {section.place(specimen.volume.offset)}"])
    codes = section.of(specimen.volume)
    own = codes == specimen.code(series.phase)
    other = section.of(series.aligned(name)) == series.specimens[name].code(series.phase)
    if series.reference_scan:
        _show_greys(panel, section.of(series.reference_scan), codes > 0)
    else:
        _show_keyed(panel, own.astype(np.uint8), [PhaseKey("", "#cccccc")], 1)
    for phase, colour in zip((own, other), _OUTLINE_COLOURS, strict=True):
        if phase.any() and not phase.all() and min(phase.shape) > 1:
            panel.contour(phase, [0.5], colors=colour, linewidths=0.7, origin="upper", extent=_extent(panel))
    add_legend(figure, map(PhaseKey, (series.reference, name), _OUTLINE_COLOURS, strict=True))
    return figure


def _panels(section: Section, specimen: Specimen, titles: list[str]) -> tuple[Figure, list[Axes]]:
    height, width = section.size(specimen)
    figure = Figure((4.6 * len(titles), 4.4 * min(height / width, 1.3) + 1), layout="constrained")
    panels = list(figure.subplots(1, len(titles), squeeze=False)[0])
    decade = 10 ** math.floor(math.log10(width / 4))
    bar = max(step * decade for step in (1, 2, 5) if step * decade <= width / 4 * (1 + 1e-9))
    for panel, title in zip(panels, titles, strict=True):
        panel.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], autoscale_on=False)
        panel.set_title(literal(title), fontsize="medium")
        text = f"{bar:g} {specimen.unit(1)}"
        panel.add_artist(
            AnchoredSizeBar(panel.transData, bar, text, "lower right", 0.3, 0.4, size_vertical=width / 120)
        )
    return figure, panels


def _extent(panel: Axes) -> tuple[float, float, float, float]:
    return *panel.get_xlim(), *panel.get_ylim()


def _show_greys(panel: Axes, greys: np.ndarray, inside: np.ndarray | np.bool_) -> None:
    known = greys[inside & np.isfinite(greys)]
    low, high = np.percentile(known, [0.5, 99.5]) if known.size else (0, 1)
    panel.imshow(greys, "gray", vmin=low, vmax=high, extent=_extent(panel))


def _show_keyed(panel: Axes, codes: np.ndarray, keys: Sequence[PhaseKey], opacity: float) -> None:
    colours = np.zeros((256, 4), np.float32)
    colours[1 : len(keys) + 1] = to_rgba_array([key.colour for key in keys], opacity)
    panel.imshow(colours[codes], extent=_extent(panel), interpolation="nearest")
