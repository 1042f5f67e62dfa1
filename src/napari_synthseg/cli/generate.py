"""`synthseg generate`"""

from typing import Annotated

import typer

from napari_synthseg.cli import options
from napari_synthseg.cli.console import console, with_progress
from napari_synthseg.cli.results import print_table
from napari_synthseg.errors import InputError


def generate(
    recipe: Annotated[str, typer.Argument(help=options.RECIPE_HELP)],
    out: options.Folder,
    shape: Annotated[
        str | None, typer.Option(metavar="Z,Y,X", help="128,128,128 by default, 512,512 in 2D, or the geometry's.")
    ] = None,
    seed: options.Seed = 0,
    suffix: Annotated[str, typer.Option(help="The format: tif, raw or zarr.")] = "tif",
    geometry: options.Geometry = None,
) -> None:
    """Generate a synthetic scan. Writes image.tif and labels.tif."""
    from napari_synthseg.recipe import read_recipe
    from napari_synthseg.volumes import check_output, write_volume
    from napari_synthseg.workflow import generate as workflow

    material = read_recipe(recipe)
    paths = [out / f"{name}.{suffix.lstrip('.')}" for name in ("image", "labels")]
    for path in paths:
        check_output(path, options.given(recipe, geometry))
    size = _parse_shape(shape) if shape else None
    synthetic = with_progress(workflow.generate(material, size, seed=seed, geometry=options.load_volume(geometry)))
    for path, volume in zip(paths, synthetic, strict=True):
        with_progress(write_volume(path, volume))
    rows = [(name, f"{share:.2%}") for name, share in zip(material.names, synthetic.fractions, strict=True)]
    print_table("Fractions reached", ("phase", "fraction"), rows)
    console.print(f"Wrote {paths[0]} and {paths[1]}")


def _parse_shape(text: str) -> tuple[int, int, int]:
    try:
        *depth, height, width = map(int, text.split(","))
        (slices,) = depth or [1]
    except ValueError:
        raise InputError(f"The shape must be Z,Y,X or Y,X in whole voxels, not {text!r}.") from None
    return slices, height, width
