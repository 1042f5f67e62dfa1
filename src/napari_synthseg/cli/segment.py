"""`synthseg segment`"""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from napari_synthseg.cli import options
from napari_synthseg.cli.console import console, with_progress
from napari_synthseg.errors import InputError

_NAME = "{name}"


def segment(
    scans: Annotated[list[Path], typer.Argument(metavar="SCAN...", help=options.SCAN_HELP)],
    model: Annotated[Path, typer.Option(help="A trained model.")],
    out: Annotated[str, typer.Option(help=f"The file to write. For a series, {_NAME} stands for each scan's name.")],
    clicks: Annotated[
        Path | None, typer.Option(help="Clicks on this scan, if its greys differ from the model's.")
    ] = None,
    views: options.Views = options.ViewsChoice.multi,
    mask: options.Mask = "auto",
    voxel_size: Annotated[str | None, typer.Option(metavar="Z,Y,X", help="In µm, in place of the file's.")] = None,
    device: options.Device = "auto",
    scheduler: Annotated[
        str | None, typer.Option(help="The address of a Dask scheduler to share the tiles out.")
    ] = None,
    probabilities: Annotated[
        str | None, typer.Option(metavar="FOLDER", help=f"Also write each phase's 8-bit probability. May hold {_NAME}.")
    ] = None,
    checks: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER", help=f"Also write the uncertainty, and what is like no clicked phase. May hold {_NAME}."
        ),
    ] = None,
) -> None:
    """Segment a scan, or a series of them, with a trained model. A run that was killed goes on where it stopped."""
    from napari_synthseg.networks.model import read_model
    from napari_synthseg.volumes import check_output, read_volume
    from napari_synthseg.workflow.maps import check_files, probability_files
    from napari_synthseg.workflow.resume import segment_to_file
    from napari_synthseg.workflow.segment import match_scan

    trained = read_model(model)
    outputs = [Path(out.replace(_NAME, scan.stem)) for scan in scans]
    maps = [
        (probability_files(probabilities.replace(_NAME, scan.stem), trained) if probabilities else {})
        | (check_files(checks.replace(_NAME, scan.stem), trained) if checks else {})
        for scan in scans
    ]
    given = {"--out": out, "--probabilities": probabilities, "--checks": checks}
    where = " and ".join(option for option, place in given.items() if place)
    written = [*outputs, *chain(*maps)]
    labels_at, maps_at = ({path.expanduser().resolve() for path in paths} for paths in (outputs, chain(*maps)))
    if clash := labels_at & {place for path in maps_at for place in (path, *path.parents)}:
        raise InputError(f"{where} would both write {min(clash)}. Choose another place for one.")
    if len(labels_at | maps_at) < len(written):
        raise InputError(f"Each scan needs its own file. Put {_NAME} in {where}, and give the scans different names.")
    for output in written:
        check_output(output, options.given(*scans, model, clicks, mask))
    voxel = _parse_voxel_size(voxel_size) if voxel_size else None
    marks = options.load_clicks(clicks, trained.recipe)
    failed = []
    for scan, output, files in zip(scans, outputs, maps, strict=True):
        try:
            volume = read_volume(scan, voxel_size=voxel)
            match = with_progress(match_scan(volume, trained, marks, mask=options.load_mask(mask, volume)))
            with_progress(
                segment_to_file(
                    output,
                    volume,
                    trained,
                    match,
                    views=int(views),
                    device=device,
                    scheduler=scheduler,
                    maps=files,
                )
            )
        except (InputError, OSError) as error:
            if len(scans) == 1:
                raise
            console.print(f"Skipped {scan}: {error}")
            failed.append(str(scan))
        else:
            outside = f"; {match.mask.excluded:.1%} of the scan is outside the sample" if match.mask.excluded else ""
            console.print(f"Wrote {output}{outside}")
    if failed:
        raise InputError(f"{len(failed)} of {len(scans)} scans were not segmented: {', '.join(failed)}")


def _parse_voxel_size(text: str) -> tuple[float, float, float]:
    try:
        edges = [float(edge) for edge in text.split(",")]
        z, y, x = edges * 3 if len(edges) == 1 else edges
    except ValueError:
        raise InputError(f"The voxel size must be one number or Z,Y,X, in µm, not {text!r}.") from None
    return z, y, x
