"""Measuring labels: each measure in its turn, on a region and within a mask."""

from dataclasses import replace

import numpy as np
import pandas as pd

from napari_synthseg.analysis.components import Components, find_components
from napari_synthseg.analysis.measurements import Measurements
from napari_synthseg.analysis.memory import memory_need
from napari_synthseg.analysis.objects import object_table
from napari_synthseg.analysis.orientation import orientation_table
from napari_synthseg.analysis.passes import cropped
from napari_synthseg.analysis.phases import AXES, interface_table, phase_table, profile_table, tally_phases
from napari_synthseg.analysis.settings import MeasureSettings, region_box, region_text
from napari_synthseg.analysis.specimen import Specimen, survey
from napari_synthseg.analysis.specks import remove_specks
from napari_synthseg.analysis.splitting import split_touching
from napari_synthseg.analysis.surfaces import surface_tensors
from napari_synthseg.analysis.thickness import Thickness, local_thickness
from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job
from napari_synthseg.volumes import Volume


def measure_volume(labels: Volume, settings: MeasureSettings, mask: Volume | None = None) -> Job[Measurements]:
    """Streams, except for thickness and splitting. Where those would not fit, it refuses at once and names a region."""
    specimen = yield from _specimen(labels, settings, mask)
    to_split, to_thicken = (
        sorted({specimen.code(p) for p in phases}) for phases in (settings.split, settings.thickness)
    )
    specks = None
    if settings.remove_specks:
        specimen, specks = yield from remove_specks(specimen, settings.remove_specks)

    tally = yield from tally_phases(specimen)
    tensors = yield from surface_tensors(specimen, specimen.volume.data, len(specimen.labels), pairwise=True)
    areas = np.einsum("abii->ab", tensors)
    components = yield from find_components(specimen)
    phases = phase_table(specimen, tally, areas).assign(**_connections(specimen, components))
    if to_split:
        components = yield from find_components(specimen, (yield from split_touching(specimen, to_split)))
    phases["objects"] = np.bincount(components.code, minlength=len(phases) + 1)[1:]

    objects = orientation = None
    if settings.objects:
        objects = yield from object_table(specimen, components)
        # Where there is only one phase, its boundary with the outside is all the surface that it has.
        surfaces = tensors[:, 1:].sum(axis=1) if len(phases) > 1 else tensors[:, 0]
        orientation = orientation_table(specimen, objects, surfaces)

    thickness = {}
    for code in to_thicken:
        if found := (yield from local_thickness(specimen, code)):
            thickness[specimen.names[code - 1]] = found
    return Measurements(
        labels=labels,
        settings=settings,
        specimen=specimen,
        components=components,
        excluded=float(tally.totals[0] / tally.totals.sum()),
        phases=_with_thickness(phases, thickness) if to_thicken else phases,
        interfaces=interface_table(specimen, tally, areas),
        profiles=profile_table(specimen, tally),
        thickness=thickness,
        specks=specks,
        objects=objects,
        orientation=orientation,
    )


def same_part(volume: Volume, role: str, labels: Volume, settings: MeasureSettings) -> Volume:
    """The measured region of a volume that goes with the labels, such as their scan or mask."""
    if volume.shape != labels.shape:
        raise InputError(f"The {role} has shape {volume.shape} and the labels {labels.shape}. They must be the same.")
    return cropped(volume, region_box(settings.region, labels.shape))


def _specimen(labels: Volume, settings: MeasureSettings, mask: Volume | None) -> Job[Specimen]:
    need = memory_need(labels, settings)
    if need and need.region:
        raise InputError(
            f"{need} Measure a region that fits, such as the middle (--region {region_text(need.region)})."
        )
    part = cropped(labels, region_box(settings.region, labels.shape))
    part = replace(part, voxel_size=settings.voxel_size or labels.voxel_size)
    mask = mask and same_part(mask, "mask", labels, settings)
    return survey(part, zero=settings.zero, mask=mask, planar=settings.planar(labels))


def _connections(specimen: Specimen, components: Components) -> dict[str, list[bool]]:
    codes = range(1, len(specimen.labels) + 1)
    return {f"connects_{AXES[axis]}": [components.spans(code, axis) for code in codes] for axis in specimen.axes}


def _with_thickness(phases: pd.DataFrame, thickness: dict[str, Thickness]) -> pd.DataFrame:
    columns = ["thickness_mean", "thickness_std", "thickness_median"]
    rows = [(found.mean, found.std, found.median) for found in thickness.values()]
    return phases.join(pd.DataFrame(rows, list(thickness), columns, float), on="phase")
