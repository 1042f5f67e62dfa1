"""Reports of measurements and of series, with all that it takes to repeat them."""

import hashlib
import platform
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from napari_synthseg.analysis.label_values import LABEL_COUNT
from napari_synthseg.analysis.measurements import Measurements
from napari_synthseg.analysis.passes import slab_boxes, slices
from napari_synthseg.analysis.report.chapters import measurement_chapters, score_chapter, series_chapters
from napari_synthseg.analysis.report.page import Chapter, write_page
from napari_synthseg.analysis.report.pictures import Section, error_picture
from napari_synthseg.analysis.scores import Scores
from napari_synthseg.analysis.series import Series
from napari_synthseg.analysis.settings import MeasureSettings
from napari_synthseg.analysis.specimen import Specimen, phase_key
from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe.toml import recipe_text
from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.measure import same_part
from napari_synthseg.workflow.score import error_volume, score_volumes

_LIBRARIES = ("napari-synthseg", "numpy", "scipy", "scikit-image", "numba", "torch")
_MARGIN = 8  # voxels around the painted part of an error map


def write_report(
    folder: PathLike,
    found: Measurements,
    *,
    title: str = "Measurements",
    scan: Volume | None = None,
    truth: Volume | None = None,
    model: PathLike | None = None,
    sources: Mapping[str, object] | None = None,
    inputs: Iterable[PathLike] = (),
) -> Job[Path]:
    """`sources` says where the volumes came from, by their role. The result is the page's path."""
    provenance = _provenance(found.settings, sources or {}, model, found.labels)
    yield Progress("Reading slices for the report")
    chapters = list(measurement_chapters(found, scan and same_part(scan, "scan", found.labels, found.settings)))
    yield Progress("Reading slices for the report", 1)
    summary = found.as_dict() | {"provenance": provenance.facts}
    if truth:
        scores = yield from score_volumes(found.labels, truth)
        chapters.append((yield from _scored(found.specimen, found.labels, truth, scan, scores)))
        summary["scores"] = scores.as_dict()
    return (yield from write_page(folder, title, [*chapters, provenance], summary, inputs))


def write_series_report(
    folder: PathLike,
    series: Series,
    *,
    title: str = "Series",
    model: PathLike | None = None,
    inputs: Iterable[PathLike] = (),
) -> Job[Path]:
    provenance = _provenance(series.settings, {}, model, None)
    summary = series.as_dict() | {"provenance": provenance.facts}
    return write_page(folder, title, [*series_chapters(series), provenance], summary, inputs)


def _scored(specimen: Specimen, labels: Volume, truth: Volume, scan: Volume | None, scores: Scores) -> Job[Chapter]:
    painted: list[int] = []
    for box in slab_boxes(truth.shape):
        painted += map(np.count_nonzero, truth.read(box))
        yield Progress("Finding the truth", box[0].stop, truth.shape[0])
    z = int(np.argmax(painted))
    places = zip(np.nonzero(truth.read(slices(z, z + 1))), truth.shape, strict=True)
    section = Section.across(0, z, [(max(at.min() - _MARGIN, 0), min(at.max() + _MARGIN, end)) for at, end in places])
    keys = tuple(phase_key(truth if truth.phases else labels, label) for label in range(1, LABEL_COUNT))
    pictures = {}
    for phase in scores.phases:
        errors, mistaken = (error_volume(labels, truth, phase.label, by_true_phase=by) for by in (False, True))
        picture = error_picture(specimen, section, phase.name, errors, replace(mistaken, phases=keys), scan)
        pictures[f"errors-{phase.label}"] = picture
    return score_chapter(scores, specimen, pictures)


def _provenance(
    settings: MeasureSettings, sources: Mapping[str, object], model: PathLike | None, labels: Volume | None
) -> Chapter:
    facts: dict[str, object] = {role: str(source) for role, source in sources.items() if source}
    asked = [f"{name} = {value!r}" for name, value in asdict(settings).items() if value not in (None, ())]
    facts["settings"] = ", ".join(asked)
    facts["versions"] = ", ".join([*(f"{n} {version(n)}" for n in _LIBRARIES), f"Python {platform.python_version()}"])
    if not model:
        return Chapter("Provenance", ["No model was given, so the recipe and seed are not recorded."], facts=facts)

    from napari_synthseg.networks.model import read_model  # which loads torch

    card = read_model(model).card
    if labels and labels.phases and not set(card.recipe.names) <= {key.name for key in labels.phases}:
        raise InputError(f"{model} did not make these labels: its phases are {', '.join(card.recipe.names)}.")
    digest = hashlib.sha256(Path(model).read_bytes()).hexdigest()
    facts |= {"model": str(model), "model SHA-256": digest, "seed": card.seed}
    return Chapter("Provenance", facts=facts, listing=recipe_text(card.recipe))
