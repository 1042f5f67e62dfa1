"""The `synthseg` command. Each subcommand imports its heavy libraries late, so that `--help` is instant."""

import sys

import typer

from napari_synthseg.cli import convert, generate, gui, measure, reconstruct, run, score, segment, table, train
from napari_synthseg.cli.console import console
from napari_synthseg.errors import InputError

app = typer.Typer(
    help="Segment X-ray CT of materials from about ten clicks a phase.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(gui.gui)
app.command()(run.demo)
app.command()(run.run)
app.command()(generate.generate)
app.command()(train.train)
app.command()(train.refine)
app.command()(segment.segment)
app.command()(score.score)
app.command()(measure.measure)
app.command()(measure.series)
app.command()(reconstruct.reconstruct)
app.command()(convert.convert)
app.command()(table.table)


def main() -> None:
    try:
        app()
    except (InputError, OSError, MemoryError) as error:
        console.print(f"Error: {error}")
        sys.exit(1)
