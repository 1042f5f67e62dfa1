"""Phases are painted in order of priority, each into the space that the ones before it left."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.recipe.geometry import Geometry, with_defaults
from napari_synthseg.structure.clusters import EVEN, Regions
from napari_synthseg.structure.compiled import Labels, Numbers, compiled
from napari_synthseg.structure.layer import Canvas, Layer
from napari_synthseg.structure.shapes import SHAPES

SOLID_SHAPES = ("fibre", "sphere", "particle")  # these keep clear of each other unless the recipe says otherwise
CLUSTER_WIDTH = 5  # in sizes of the coarsest clustered phase
SHORTFALL = 0.02  # of a fraction, beyond which a phase has failed to pack


@dataclass(frozen=True)
class Structure:
    labels: Labels
    """(z, y, x), from 1 to K in the order of the phases."""
    objects: Numbers
    """A number for each object, which may wrap. The matrix is 0."""


def build_structure(
    phases: Sequence[Geometry],
    shape: tuple[int, int, int],
    *,
    rng: np.random.Generator,
    spacing: tuple[float, float, float] = (1, 1, 1),
    strict: bool = True,
) -> Structure:
    """Generate a microstructure, or a section through one if `shape[0]` is 1.

    `spacing` is the voxel's size in the unit of the phases' lengths. A fraction that cannot be packed is an error if
    `strict`; otherwise objects overlap as far as they must.
    """
    voxel = float(min(spacing))
    whole_coats = {phase.name for phase in phases if phase.coats and phase.fraction is None}
    phases = with_defaults(phases, voxel_size=voxel)
    _check_names(phases)
    hosts = {phase.coats for phase in phases}
    filler = max(phases, key=lambda phase: (phase.shape == "matrix", phase.name not in hosts, phase.fraction))
    painted = {label: phase for label, phase in enumerate(phases, 1) if phase is not filler}
    total = sum(phase.fraction or 0 for phase in painted.values())
    if strict and total > 1 + 1e-3:
        raise InputError(f"The phases' fractions add up to {total:.3g}, which is more than the whole volume.")

    labels, objects = np.zeros(shape, np.uint8), np.zeros(shape, np.uint16)
    canvas = Canvas(labels, objects, np.array(spacing, float), free=labels.size)
    regions = _regions(list(painted.values()), canvas, rng)
    for label in sorted(painted, key=lambda label: _precedence(painted[label], phases)):
        phase = painted[label]
        wanted = min(canvas.free, round((phase.fraction or 0) / max(1, total) * labels.size))
        if wanted == 0:
            continue
        avoided = [other for other in painted if other != label and _must_avoid(phase, painted[other])]
        smallest, largest = phase.size or (voxel, voxel)
        layer = Layer(
            canvas,
            phase.model_copy(update={"fraction": None}) if phase.name in whole_coats else phase,
            label,
            size=(max(smallest, voxel), max(largest, voxel)),
            missing=wanted,
            density=regions.density(phase.clustering) if regions and phase.clustering else EVEN,
            avoided=avoided,
            shunned=[other for other in painted if other != label and _both_solid(phase, painted[other])],
            gap=max(painted[other].gap or 0.0 for other in [label, *avoided]),
            host=next((other for other in painted if painted[other].name == phase.coats), 0),
            strict=strict,
            rng=rng,
        )
        SHAPES[phase.shape](layer)
        if strict and layer.jammed and layer.missing > SHORTFALL * wanted:
            raise InputError(
                f"Phase {phase.name!r} cannot be packed to a fraction of {phase.fraction:.3g}: it reached "
                f"{(wanted - layer.missing) / labels.size:.3g}. Lower its fraction, let its objects overlap with "
                'hard_core = false, or use shape = "grain".'
            )
    _fill(labels.ravel(), phases.index(filler) + 1)
    return Structure(labels, objects)


def _check_names(phases: Sequence[Geometry]) -> None:
    by_name = {phase.name: phase for phase in phases}
    for phase in phases:
        for verb, name in [("coats", phase.coats), *(("avoids", name) for name in phase.avoid or ())]:
            if name is not None and (name not in by_name or by_name[name].shape == "matrix"):
                raise InputError(
                    f"Phase {phase.name!r} {verb} {name!r}, which must be the name of a phase other than the matrix."
                )
    for phase in phases:
        core = phase
        for _ in phases:
            core = by_name[core.coats] if core.coats else core
        if core.coats:
            raise InputError(f"Phase {core.name!r} coats itself, directly or through other coatings.")


def _precedence(phase: Geometry, phases: Sequence[Geometry]) -> tuple[int, int, float, str]:
    """A coating follows its host. Among equals, large objects go first because they are the hardest to fit."""
    priority, coats_below = phase.priority or 0, 0
    if phase.coats:
        host = _precedence(next(other for other in phases if other.name == phase.coats), phases)
        priority, coats_below = max(priority, host[0]), host[1] + 1
    return priority, coats_below, -sum(phase.size or ()), phase.name


def _must_avoid(phase: Geometry, other: Geometry) -> bool:
    return other.name in (phase.avoid or ()) or phase.name in (other.avoid or ())


def _both_solid(phase: Geometry, other: Geometry) -> bool:
    return phase.avoid is None and phase.shape in SOLID_SHAPES and other.shape in SOLID_SHAPES


def _regions(phases: list[Geometry], canvas: Canvas, rng: np.random.Generator) -> Regions | None:
    clustered = [phase for phase in phases if phase.clustering]
    if not clustered:
        return None
    given = [phase.cluster_size for phase in clustered if phase.cluster_size]
    width = max(given or [CLUSTER_WIDTH * sum(phase.size or ()) / 2 for phase in clustered])
    return Regions(canvas.labels.shape, width / canvas.spacing, sum(phase.fraction or 0 for phase in clustered), rng)


@compiled
def _fill(labels: Labels, label: int) -> None:
    for i in range(len(labels)):
        labels[i] = labels[i] if labels[i] else label
