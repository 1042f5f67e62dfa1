"""`synthseg measure` and `synthseg series`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from napari_synthseg.cli.console import console, with_progress
from napari_synthseg.cli.options import given, load_volume
from napari_synthseg.cli.results import Json, print_json, print_table
from napari_synthseg.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from napari_synthseg.analysis.measurements import Measurements
    from napari_synthseg.analysis.settings import MeasureSettings
    from napari_synthseg.volumes import Volume


class ZeroChoice(StrEnum):
    outside = "outside"
    phase = "phase"


_REPORT, _OBJECTS = "Report", "Objects"

Zero = Annotated[ZeroChoice | None, typer.Option(help="What 0 means, where the file does not say.")]
VoxelSize = Annotated[str | None, typer.Option(help="In µm, in place of the file's: one length, or Z,Y,X.")]
Dimensions = Annotated[int | None, typer.Option(min=2, max=3, help="2 for a stack of separate slices.")]
Region = Annotated[str | None, typer.Option(help="The part to measure, in voxels: z0:z1,y0:y1,x0:x1.")]
Specks = Annotated[int, typer.Option(min=0, help="First give objects of fewer voxels to the phase around them.")]
Thickness = Annotated[list[str] | None, typer.Option(help="A phase, by name or label, to find the thickness of.")]
Out = Annotated[Path | None, typer.Option(help="A folder for the page, CSV files and plots.", rich_help_panel=_REPORT)]
Model = Annotated[
    Path | None, typer.Option(exists=True, help="The model, for its recipe, seed and hash.", rich_help_panel=_REPORT)
]


def measure(
    labels: Annotated[Path, typer.Argument(help="The segmentation.")],
    as_json: Json = False,
    zero: Zero = None,
    mask: Annotated[Path | None, typer.Option(help="A volume that is 0 outside the sample.")] = None,
    voxel_size: VoxelSize = None,
    dimensions: Dimensions = None,
    region: Region = None,
    remove_specks: Specks = 0,
    thickness: Thickness = None,
    split: Annotated[
        list[str] | None, typer.Option(help="A phase whose touching particles are cut apart.", rich_help_panel=_OBJECTS)
    ] = None,
    phase: Annotated[str | None, typer.Option(help="Choose the objects of a phase.", rich_help_panel=_OBJECTS)] = None,
    where: Annotated[
        list[str] | None, typer.Option(help='Choose objects, as in "aspect > 3".', rich_help_panel=_OBJECTS)
    ] = None,
    chosen: Annotated[
        Path | None, typer.Option(help="A file for the chosen objects as labels.", rich_help_panel=_OBJECTS)
    ] = None,
    out: Out = None,
    scan: Annotated[Path | None, typer.Option(help="The greys, for overlays.", rich_help_panel=_REPORT)] = None,
    truth: Annotated[Path | None, typer.Option(help="For scores and error maps.", rich_help_panel=_REPORT)] = None,
    model: Model = None,
) -> None:
    """Measure phases and objects, and write a report."""
    from napari_synthseg.analysis.objects import parse_condition
    from napari_synthseg.volumes import check_output, read_volume, write_volume
    from napari_synthseg.workflow.measure import measure_volume, same_part
    from napari_synthseg.workflow.run_folder import model_of

    choosing, inputs = bool(phase or where or chosen), given(labels, mask, scan, truth, model)
    volume, greys, true = read_volume(labels), load_volume(scan), load_volume(truth)
    settings = _settings(
        zero,
        voxel_size,
        dimensions=dimensions,
        region=region,
        remove_specks=remove_specks,
        thickness=thickness,
        split=split,
        objects=bool(out) or choosing,
    )
    _check_report(out, inputs, scan=scan, truth=truth, model=model)
    for role, companion in ("scan", greys), ("truth", true):
        if companion:
            same_part(companion, role, volume, settings)
    for condition in where or ():
        parse_condition(condition)
    if chosen:
        check_output(chosen, inputs)
    _announce_memory(volume, settings)

    found = with_progress(measure_volume(volume, settings, load_volume(mask)))
    objects = found.choose(phase, where or ()) if choosing else None
    if out:
        from napari_synthseg.workflow.report import write_report

        job = write_report(
            out,
            found,
            title=f"Measurements of {labels.name}",
            scan=greys,
            truth=true,
            model=model or model_of(labels),
            sources={"labels": labels, "mask": mask, "scan": scan, "truth": truth},
            inputs=inputs,
        )
        console.print(f"Wrote {with_progress(job)}")
    if chosen:
        with_progress(write_volume(chosen, found.volume_of(objects)))
    _print_measurements(found, objects, as_json=as_json)


def series(
    table: Annotated[Path, typer.Argument(help="A CSV file with the columns labels, scan, name and any conditions.")],
    as_json: Json = False,
    reference: Annotated[str | None, typer.Option(help="The scan to compare with. By default the first.")] = None,
    phase: Annotated[str | None, typer.Option(help="The phase to align and outline. By default the last.")] = None,
    zero: Zero = None,
    voxel_size: VoxelSize = None,
    dimensions: Dimensions = None,
    region: Region = None,
    remove_specks: Specks = 0,
    thickness: Thickness = None,
    out: Out = None,
    model: Model = None,
) -> None:
    """Compare many scans with a reference, against their conditions."""
    from napari_synthseg.analysis.report.chapters import blur_text
    from napari_synthseg.analysis.tables import readable
    from napari_synthseg.workflow.report import write_series_report
    from napari_synthseg.workflow.series import measure_series, read_series

    members, inputs = read_series(table), given(table, model)
    settings = _settings(
        zero, voxel_size, dimensions=dimensions, region=region, remove_specks=remove_specks, thickness=thickness
    )
    _check_report(out, inputs, model=model)
    if members:
        _announce_memory(members[0].labels, settings)
    found = with_progress(measure_series(members, settings, reference=reference, phase=phase))
    if out:
        console.print(f"Wrote {with_progress(write_series_report(out, found, model=model, inputs=inputs))}")
    console.print(blur_text(found))
    if as_json:
        print_json(found.as_dict())
        return
    own = list(found.conditions)
    columns = ["scan", *own, "phase", "fraction", "section_area", "section_area_change", "thickness_mean_change"]
    _print(f"Against {found.reference}", readable(found.table.filter(columns), found.specimen, verbatim=own))


def _settings(zero: ZeroChoice | None, voxel_size: str | None, **others: Any) -> MeasureSettings:
    from napari_synthseg.analysis.settings import MeasureSettings, parse_voxel_size

    return MeasureSettings.of(zero=zero and zero.value, voxel_size=parse_voxel_size(voxel_size or ""), **others)


def _check_report(out: Path | None, inputs: list[Path], **extras: Path | None) -> None:
    from napari_synthseg.files import check_apart, check_writable

    if out:
        check_apart(out / "report.html", inputs)
        check_writable(out / "report.html")
    elif unused := [name for name, path in extras.items() if path]:
        raise InputError(f"--{unused[0]} is for the report. Name a folder for that with --out.")


def _announce_memory(labels: Volume, settings: MeasureSettings) -> None:
    from napari_synthseg.analysis.memory import memory_need

    if (need := memory_need(labels, settings)) and not need.region:
        console.print(f"{need} With --region, only a part is measured.")


def _print_measurements(found: Measurements, chosen: pd.DataFrame | None, *, as_json: bool) -> None:
    from napari_synthseg.analysis.measurements import records
    from napari_synthseg.analysis.tables import by_phase, readable

    if as_json:
        print_json(found.as_dict() | ({} if chosen is None else {"chosen": records(chosen)}))
        return
    _print(f"Phases ({found.excluded:.2%} is outside)", by_phase(found.phases, found.specimen))
    for title, table in ("Interfaces", found.interfaces), ("Specks", found.specks):
        if table is not None and len(table):
            _print(title, readable(table, found.specimen))
    if chosen is not None:
        largest = chosen.nlargest(20, "voxels")[["id", "phase", "diameter", "aspect", "touches_border", "voxels"]]
        _print(f"Objects chosen: {len(chosen):,}. The largest", readable(largest, found.specimen))


def _print(title: str, table: pd.DataFrame) -> None:
    print_table(title, list(table.columns), table.to_numpy().tolist())
