"""The arguments that several commands share, and their reading."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from napari_synthseg.recipe import Click, Recipe
    from napari_synthseg.volumes import Volume
    from napari_synthseg.volumes.mask import SampleMask


class EffortChoice(StrEnum):
    quick = "quick"
    standard = "standard"
    thorough = "thorough"


class ViewsChoice(StrEnum):
    single = "1"
    multi = "4"


class NetworkChoice(StrEnum):
    default = "default"
    single = "single-unet"
    triple = "triple-unet"
    wood = "wood-unet"


RECIPE_HELP = "A TOML file, or a preset's name."
SCAN_HELP = "A TIFF, a folder of slices, or a raw, NRRD, HDF5 or OME-Zarr volume."

Clicks = Annotated[Path | None, typer.Option(help="A CSV table with the columns phase, z, y and x.")]
Strokes = Annotated[Path | None, typer.Option(help="Painted phases of the scan's shape, with 0 for unpainted.")]
Effort = Annotated[EffortChoice, typer.Option(help="How much work training does.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Views = Annotated[ViewsChoice, typer.Option(help="1 for SingleView; 4 for MultiView, four turns about z.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Mask = Annotated[str, typer.Option(help="What is sample: auto, none, cylinder, or a file that is 0 outside.")]
Folder = Annotated[Path, typer.Option(help="The folder to write to.")]

_PANEL = "Other methods"
Network = Annotated[
    NetworkChoice, typer.Option(help="Ours, or a paper's, with its training and inference.", rich_help_panel=_PANEL)
]
LabelsOnly = Annotated[
    bool, typer.Option("--labels-only", help="Learn from --strokes alone, sparse or dense.", rich_help_panel=_PANEL)
]
Augment = Annotated[bool, typer.Option(help="The paper's augmentations.", rich_help_panel=_PANEL)]
Fraction = Annotated[
    float | None, typer.Option(help="How much of the paper's training, in place of --effort.", rich_help_panel=_PANEL)
]
Denoise = Annotated[
    float | None,
    typer.Option(metavar="SIGMA", help="Non-local means, in 8-bit greys. The paper took 8.", rich_help_panel=_PANEL),
]
Geometry = Annotated[
    Path | None, typer.Option(help="Labels to image, in place of the recipe's shapes.", rich_help_panel=_PANEL)
]


def load_clicks(path: Path | None, recipe: Recipe) -> list[Click]:
    from napari_synthseg.recipe import read_clicks

    return read_clicks(path, recipe.names) if path else []


def load_volume(path: Path | None) -> Volume | None:
    from napari_synthseg.volumes import read_volume

    return read_volume(path) if path else None


def load_mask(choice: str, scan: Volume | None) -> SampleMask | None:
    """None leaves the mask to be found, once the clicks are known."""
    from napari_synthseg.volumes import mask, read_volume

    if choice == "auto" or scan is None:
        return None
    named = {"none": mask.no_mask, "cylinder": mask.cylinder_mask}.get(choice)
    return named(scan) if named else mask.drawn_mask(scan, read_volume(choice).data)


def given(*paths: Path | str | None) -> list[Path]:
    """The inputs that an output must not touch."""
    from napari_synthseg.volumes.reading import stored_at

    return [place for path in paths if path for place in stored_at(path)]
