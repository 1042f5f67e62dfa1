"""What plots and pictures share. Figures are made without pyplot, so any thread may draw one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from napari_synthseg.volumes.volume import PhaseKey


def literal(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def new_plot(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((4.6, 3.3), layout="constrained")
    axes = figure.add_subplot(xlabel=literal(x_label), ylabel=literal(y_label))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def add_legend(above: Figure | Axes, keys: Iterable[PhaseKey], columns: int = 3) -> None:
    keys = list(keys)
    patches, names = [Patch(color=key.colour) for key in keys], [literal(key.name) for key in keys]
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "fontsize": "small"}
    if isinstance(above, Figure):
        place = {"loc": "outside lower center"}
    if keys:
        above.legend(patches, names, ncols=columns, frameon=False, handlelength=1, columnspacing=1.2, **place)


def save_figure(figure: Figure, path: Path) -> None:
    """As SVG or PNG, by the suffix. In SVG, text stays text that can be edited."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "synthseg"}):
        figure.savefig(path, dpi=200, metadata={"Date": None} if path.suffix == ".svg" else None)
