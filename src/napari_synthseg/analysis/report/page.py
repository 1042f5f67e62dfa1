"""Writing chapters as one self-contained page, beside their CSV files and figures."""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from napari_synthseg.analysis.report.figures import save_figure
from napari_synthseg.analysis.tables import write_csv
from napari_synthseg.files import PathLike, check_apart, replacing
from napari_synthseg.progress import Job, Progress

PAGE = "report.html"
_PIXELS_AN_INCH = 104


@dataclass(frozen=True, eq=False)
class Chapter:
    """`tables` are text, for the page. `csv` and `figures` are by the stems of their files."""

    title: str
    notes: Sequence[str] = ()
    tables: Sequence[pd.DataFrame] = ()
    csv: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    figures: Mapping[str, Figure] = field(default_factory=dict)
    facts: Mapping[str, object] = field(default_factory=dict)
    listing: str = ""


def write_page(
    folder: PathLike, title: str, chapters: Sequence[Chapter], summary: dict[str, Any], inputs: Iterable[PathLike] = ()
) -> Job[Path]:
    """No file appears until all are written, and none of `inputs` is written over."""
    figures = {name: figure for chapter in chapters for name, figure in chapter.figures.items()}
    inputs = list(inputs)
    with ExitStack() as unfinished:

        def place(name: str) -> Path:
            check_apart(Path(folder, name), inputs)
            return unfinished.enter_context(replacing(Path(folder, name)))

        page = place(PAGE)  # first in, so that it is the last to appear
        place("results.json").write_text(json.dumps(summary, indent=2, allow_nan=False), encoding="utf-8")
        for chapter in chapters:
            for name, table in chapter.csv.items():
                write_csv(place(f"{name}.csv"), table)
        images: dict[str, dict[str, object]] = {}
        for name, figure in figures.items():
            yield Progress("Drawing the report", len(images), len(figures))
            svg, png = place(f"plots/{name}.svg"), place(f"plots/{name}.png")
            save_figure(figure, svg)
            save_figure(figure, png)
            kind, path = ("png", png) if any(axes.images for axes in figure.axes) else ("svg+xml", svg)
            source = f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
            images[name] = {"source": source, "width": round(figure.get_figwidth() * _PIXELS_AN_INCH)}
        template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        html = jinja2.Template(template, autoescape=True).render(title=title, chapters=chapters, images=images)
        page.write_text(html, encoding="utf-8")
    yield Progress("Drawing the report", len(figures), len(figures))
    return Path(folder, PAGE)
