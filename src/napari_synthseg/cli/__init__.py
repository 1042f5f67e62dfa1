"""The `synthseg` command. Each subcommand imports its heavy libraries late, so that `--help` is instant."""

import sys

import typer

from napari_synthseg.cli import score
from napari_synthseg.cli.console import console
from napari_synthseg.errors import InputError

app = typer.Typer(
    help="Segment X-ray CT of materials from about ten clicks a phase.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(score.score)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app()
    except (InputError, OSError, MemoryError) as error:
        console.print(f"Error: {error}")
        sys.exit(1)
