"""`synthseg table`"""

from pathlib import Path
from typing import Annotated

import typer

from napari_synthseg.cli import options
from napari_synthseg.cli.console import console, with_progress
from napari_synthseg.cli.results import print_table


def table(
    real: Annotated[
        Path | None,
        typer.Argument(metavar="[FOLDER]", help="A real scan: image.tif, truth.tif, recipe.toml and any clicks.csv."),
    ] = None,
    *,
    out: options.Folder,
    fraction: Annotated[float, typer.Option(help="How much of the paper's training to do. 1 takes a GPU and hours.")],
    denoise: options.Denoise = None,
    effort: Annotated[
        options.EffortChoice, typer.Option(help="For the row of our default method.")
    ] = options.EffortChoice.standard,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Run the four cases of Table 2 of Tsamos et al. (2023). A run that was killed goes on where it stopped."""
    from napari_synthseg.workflow.table import TABLE, table_two

    job = table_two(out, real, fraction=fraction, denoise=denoise, effort=effort.value, seed=seed, device=device)
    for data, part in with_progress(job).set_index("case").groupby("data", sort=False):
        dice = part.drop(columns="data").map("{:.2f}".format, na_action="ignore").fillna("")
        print_table(f"Dice: {data}, at {fraction:g} of the paper's training", ["case", *dice], dice.itertuples())
    console.print(f"Wrote {out / TABLE}")
