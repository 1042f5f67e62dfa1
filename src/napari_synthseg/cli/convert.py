"""`synthseg convert`"""

from pathlib import Path
from typing import Annotated

import typer

from napari_synthseg.cli import options
from napari_synthseg.cli.console import console, with_progress


def convert(
    scan: Annotated[Path, typer.Argument(help=options.SCAN_HELP)],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    window: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="The greys that become 0 and 255. Give the same for all of a series."),
    ] = None,
    denoise: options.Denoise = None,
) -> None:
    """Convert a scan to 8 bits, with one window of greys for all of it."""
    from napari_synthseg.volumes import check_output, read_volume, write_volume
    from napari_synthseg.workflow.conditioning import converted

    check_output(out, options.given(scan))
    volume, (low, high) = with_progress(converted(read_volume(scan), window, denoise))
    with_progress(write_volume(out, volume))
    console.print(f"Wrote {out} with --window {low:.9g} {high:.9g}")
