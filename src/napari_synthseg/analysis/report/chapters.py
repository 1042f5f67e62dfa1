"""What a report says, chapter by chapter."""

from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.figure import Figure

from napari_synthseg.analysis.blur import BLURRED
from napari_synthseg.analysis.measurements import Measurements
from napari_synthseg.analysis.orientation import FIBRE_ELONGATION
from napari_synthseg.analysis.phases import BLOCKS
from napari_synthseg.analysis.report.page import Chapter
from napari_synthseg.analysis.report.pictures import outline_picture, overlays
from napari_synthseg.analysis.report.plots import measurement_plots, series_plots
from napari_synthseg.analysis.scores import Scores
from napari_synthseg.analysis.series import Series
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.analysis.tables import by_phase, readable, score_table, with_units
from napari_synthseg.volumes.volume import Volume

_LARGEST = 10  # objects on the page; the CSV file has them all

_PHASES_NOTE = (
    f"The spread is the standard deviation of a fraction over sub-volumes, {BLOCKS} along each axis: it shows how "
    "uneven the sample is. The half-voxel change is what the fraction gains or loses if all its boundaries with other "
    "phases move by half a voxel: it shows how much the segmentation matters. Neither is a confidence interval."
)
_THICKNESS_NOTE = "At each voxel, the diameter of the largest ball (in 2D, disc) that covers it and fits in the phase."
_ORIENTATION_NOTE = (
    "The tensor a is the mean of d ⊗ d over the directions d of fibres, and means little for other shapes. Alignment "
    "is its largest eigenvalue, 1 for parallel fibres, and the angles are those of its main direction. Elongated "
    f"objects are at least {FIBRE_ELONGATION:g} times as long as wide. Where fibres touch, use the surface normals."
)
_SERIES_NOTE = (
    "Edge width is the contrast between phases over the slope of the greys across their boundaries. A scan is flagged "
    f"where that is over {BLURRED:g} times the median of the others. Match is the correlation with the reference "
    "after a rigid alignment: near 0, the two do not show the same structure and the outline means nothing."
)


def extent_text(specimen: Specimen) -> str:
    volume = specimen.volume
    shape, size = (" × ".join(f"{side:g}" for side in sides) for sides in (volume.shape, specimen.spacing))
    text = f"{shape} voxels (z, y, x) " + (f"of {size} µm" if volume.voxel_size else "of unknown size")
    return text + (", measured slice by slice in 2D" if specimen.planar and volume.shape[0] > 1 else "")


def measurement_chapters(found: Measurements, scan: Volume | None) -> Iterator[Chapter]:
    specimen, plots = found.specimen, dict(measurement_plots(found))

    def drawn(*starts: str) -> dict[str, Figure]:
        return {name: figure for name, figure in plots.items() if name.startswith(starts)}

    def csv(**tables: pd.DataFrame) -> dict[str, pd.DataFrame]:
        return {name: with_units(table, specimen) for name, table in tables.items()}

    extent = f"{extent_text(specimen)}. {found.excluded:.2%} of them lie outside the sample and count in no fraction."
    tables = [by_phase(found.phases, specimen)]
    yield Chapter("Phases", [extent, _PHASES_NOTE], tables, csv(phases=found.phases), drawn("fractions"))
    if found.specks is not None:
        note = f"First, objects of under {found.settings.remove_specks:,} voxels were given to the phase around them."
        yield Chapter("Specks removed", [note], [readable(found.specks, specimen)], csv(specks=found.specks))
    yield Chapter("Slices", figures=dict(overlays(specimen, scan)))
    yield Chapter("Profiles", csv=csv(profiles=found.profiles), figures=drawn("profile"))
    if len(found.interfaces):
        yield Chapter("Interfaces", [], [readable(found.interfaces, specimen)], csv(interfaces=found.interfaces))
    if found.thickness:
        yield Chapter("Thickness", [_THICKNESS_NOTE], [], csv(thickness=_histograms(found)), drawn("thickness"))
    if found.objects is not None:
        whole = found.objects[~found.objects["touches_border"]]
        note = (
            f"{len(found.objects):,} objects, of which {len(whole):,} are clear of the border. Only those enter the "
            "size distributions, which therefore count large objects too seldom. The largest of them:"
        )
        largest = whole.nlargest(_LARGEST, "voxels").loc[:, :"angle_x"]
        yield Chapter("Objects", [note], [readable(largest, specimen)], csv(objects=found.objects), drawn("sizes"))
    if found.orientation is not None and len(found.orientation):
        tables, files = [readable(found.orientation, specimen)], csv(orientation=found.orientation)
        yield Chapter("Orientation", [_ORIENTATION_NOTE], tables, files, drawn("directions"))


def score_chapter(scores: Scores, specimen: Specimen, error_maps: Mapping[str, Figure]) -> Chapter:
    note = (
        f"Mean Dice {scores.mean_dice:.3f}, mean IoU {scores.mean_iou:.3f} and accuracy {scores.accuracy:.3f}, over "
        f"the {scores.scored_voxels:,} voxels that the truth labels. These score the whole labels as they were given. "
        "The maps show the slice with the most truth."
    )
    table = score_table(scores)
    return Chapter("Scores", [note], [readable(table, specimen)], {"scores": table}, error_maps)


def series_chapters(series: Series) -> Iterator[Chapter]:
    specimen, own = series.specimen, list(series.conditions)
    notes = [f"Changes are relative to {series.reference}: {extent_text(specimen)}.", _PHASES_NOTE]
    table, csv = readable(series.table, specimen, verbatim=own), with_units(series.table, specimen, verbatim=own)
    yield Chapter("Series", notes, [table], {"series-phases": csv}, dict(series_plots(series)))
    table, csv = readable(series.scans, specimen, verbatim=own), with_units(series.scans, specimen, verbatim=own)
    outlines = {f"outline-{i}": outline_picture(series, name) for i, name in enumerate(series.alignments, 1)}
    yield Chapter("Blur and alignment", [blur_text(series), _SERIES_NOTE], [table], {"series-scans": csv}, outlines)


def blur_text(series: Series) -> str:
    judged = series.scans["blurred"].notna().sum()
    if series.blurred:
        return f"Blurred against the other scans: {', '.join(series.blurred)}. Their numbers may be biased."
    if judged:
        return f"None of the {judged} scans that came with their greys is blurred against the others."
    return "Blur was not judged, as that needs the greys of at least two scans."


def _histograms(found: Measurements) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame({"phase": name, "thickness_from": of.edges[:-1], "thickness_to": of.edges[1:], "share": of.shares})
        for name, of in found.thickness.items()
    )
