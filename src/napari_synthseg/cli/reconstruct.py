"""`synthseg reconstruct`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_synthseg.cli.console import console, with_progress


class Method(StrEnum):
    fbp = "fbp"
    cgls = "cgls"


def _under(panel: str, text: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **options)


def reconstruct(
    file: Annotated[Path, typer.Argument(help="Projections: a Data Exchange HDF5 file, or a folder of TIFFs.")],
    out: Annotated[Path, typer.Option(help="A .tif, .raw or .zarr, or a folder for slices.")],
    method: Annotated[Method, typer.Option(help="CGLS takes hundreds of times as long.")] = Method.fbp,
    window: Annotated[str | None, typer.Option(help="FBP's filter: ramp (default), shepp-logan or hann.")] = None,
    iterations: Annotated[int | None, typer.Option(help="Of CGLS; 100 by default.")] = None,
    centre: Annotated[float | None, typer.Option("--centre", "--center", help="The axis's column, from 0.")] = None,
    slices: Annotated[str | None, typer.Option(metavar="START:STOP", help="The detector rows; all by default.")] = None,
    threads: Annotated[int | None, typer.Option(help="All cores by default.")] = None,
    flats: Annotated[Path | None, _under("Input", "Images of the beam alone, in place of the file's.")] = None,
    darks: Annotated[Path | None, _under("Input", "Images without the beam, in place of the file's.")] = None,
    angles: Annotated[str | None, _under("Input", "FIRST:LAST in degrees, or a text file of angles.")] = None,
    normalised: Annotated[bool, _under("Input", "The projections are transmissions.", "--normalised")] = False,
    pixel_size: Annotated[float | None, _under("Input", "In µm, in place of the file's.")] = None,
    stripes: Annotated[bool, _under("Rings", "Remove the stripes that become rings.", "--stripes")] = False,
    wavelet: Annotated[str | None, _under("Rings", "db5 by default.")] = None,
    level: Annotated[int | None, _under("Rings", "10 by default, capped by the sinogram's size.")] = None,
    sigma: Annotated[float | None, _under("Rings", "The width of the damping; 3 by default.")] = None,
    delta_beta: Annotated[float | None, _under("Phase retrieval", "The material's δ/β.")] = None,
    energy: Annotated[float | None, _under("Phase retrieval", "In keV.")] = None,
    distance: Annotated[float | None, _under("Phase retrieval", "From specimen to detector, in mm.")] = None,
) -> None:
    """Reconstruct a volume from parallel-beam projections."""
    from napari_synthseg.tomography.projections import read_projections
    from napari_synthseg.tomography.settings import Settings
    from napari_synthseg.volumes import check_output
    from napari_synthseg.workflow import reconstruct as workflow

    given = {
        **{"method": method.value, "window": window, "iterations": iterations, "centre": centre, "slices": slices},
        **{"stripes": stripes or any((wavelet, level, sigma)), "wavelet": wavelet, "level": level, "sigma": sigma},
        **{"delta_beta": delta_beta, "energy": energy, "distance": distance},
        **{"pixel_size": pixel_size, "threads": threads},
    }
    settings = Settings.of(**{name: value for name, value in given.items() if value is not None})
    projections = read_projections(file, flats=flats, darks=darks, angles=angles, normalised=normalised)
    check_output(out, projections.files)
    plan = with_progress(workflow.prepare(projections, settings))
    console.print(*plan.notes, workflow.describe(plan), sep="\n")
    with_progress(workflow.reconstruct_to(out, plan))
    console.print(f"Wrote {out}")
