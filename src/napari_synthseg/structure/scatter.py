"""Random sequential placement of objects, largest first, until a fraction is met."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from napari_synthseg.structure.clusters import Density, density_near
from napari_synthseg.structure.compiled import Floats, Ints, Labels, Numbers, compiled
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.solids import Bodies, Stamps, in_voxels
from napari_synthseg.structure.stamping import FORBIDDEN, IGNORED, PRECISION, SHUNNED, Rules, halo, paint_runs, survey

PRESSED_OVERLAP = 0.1  # the share of its volume that a crowded object may lose to its neighbours, when strict
PRESSURE_STEP = 0.005  # the overlap that each failed try adds to what is tolerated
RELIEF = 0.05  # and that each success takes away
PASSES = 200
MOST_FAILURES = 15  # objects that found no place, less a little for each that did, before giving up
MOST_COVERINGS = 8  # the work after which a volume counts as full, in multiples of itself
LEAST_DROPS = 1000  # before that: objects as large as the volume seldom hit it in a way that fits
PIECES_PER_VOXEL, LEAST_PIECES = 40, 5_000_000  # the most that are tried, which bounds the time for any recipe


class Plan(NamedTuple):
    order: Ints  # the bodies, largest first
    shares: Floats  # of the phase's volume
    volumes: Floats  # in voxels
    lowest: Floats  # (body, 3): the corners of its bounding box
    highest: Floats
    odds: Floats  # the voxels that it is expected to cover when dropped anywhere that its box meets the volume


def scatter(layer: Layer, draw: Callable[[int], Bodies], *, solid: bool) -> None:
    """Paint copies of the bodies that `draw` makes. Those of a `solid` phase keep apart unless the recipe says not."""
    canvas = layer.canvas
    if layer.missing <= 0:
        return
    bodies = draw(_variety(layer))
    stamps = in_voxels(bodies, canvas.spacing)
    plan = _plan(layer, bodies, stamps)
    enough = PRECISION * layer.missing
    # Rules that the recipe did not ask for give way in turn: pores still appear among tightly packed fibres.
    stages = [(layer.shunned, solid)] * bool(layer.shunned) + [([], solid)] + [([], False)] * (not layer.strict)
    for shunned, keeps_apart in stages:
        if layer.missing > enough:
            rules = _rules(layer, shunned, keeps_apart)
            target = (layer.label, layer.missing, canvas.objects_drawn)
            voxels, objects, layer.jammed = _scatter(
                canvas.labels, canvas.objects, stamps, plan, rules, layer.density, target, layer.rng
            )
            layer.record(voxels, objects)


def _variety(layer: Layer) -> int:
    """About as many different bodies as there will be objects."""
    across = layer.canvas.extent / layer.mean_size + 2
    return int(np.clip(across.prod() * layer.missing / layer.canvas.labels.size, 64, 1024))


def _plan(layer: Layer, bodies: Bodies, stamps: Stamps) -> Plan:
    volumes = bodies.volumes() / layer.canvas.spacing.prod()
    lowest, highest = stamps.bounds()
    shape = np.array(layer.canvas.labels.shape)
    odds = volumes * (shape / (shape - 1 + highest - lowest)).prod(axis=1)
    shares = volumes if layer.phase.size_by == "number" else np.ones(len(volumes))
    return Plan(np.argsort(-volumes), shares / shares.sum(), volumes, lowest, highest, odds)


def _rules(layer: Layer, shunned: list[int], solid: bool) -> Rules:
    phase, regard = layer.phase, np.zeros(256, np.uint8)
    firmly = FORBIDDEN if layer.strict else SHUNNED
    regard[shunned] = SHUNNED
    regard[layer.avoided] = firmly
    if phase.hard_core is None:
        regard[layer.label] = firmly if phase.gap else SHUNNED if solid else IGNORED
    else:
        regard[layer.label] = firmly if phase.hard_core else IGNORED
    return Rules(regard, halo(layer), *((PRESSED_OVERLAP, 250) if layer.strict else (1.0, 40)))


@compiled
def _scatter(
    labels: Labels,
    objects: Numbers,
    stamps: Stamps,
    plan: Plan,
    rules: Rules,
    density: Density,
    target: tuple[int, int, int],
    rng: np.random.Generator,
) -> tuple[int, int, bool]:
    """Return the voxels and objects painted, and whether it ended for want of room."""
    label, wanted, first_number = target
    runs, centre = np.empty((1024, 4), np.int64), np.zeros(3)
    slack = PRECISION * wanted
    calm = -PRESSURE_STEP * rules.patience
    most_tries = rules.patience + int(rules.most_overlap / PRESSURE_STEP) + 1
    tries_left = (PIECES_PER_VOXEL * labels.size + LEAST_PIECES) // stamps.kinds.shape[1]
    painted, placed, drops, expected, pressure, failures = 0, 0, 0, 0.0, calm, 0.0
    for sweep in range(PASSES):
        shares_left = 1.0
        for body in plan.order:
            # Overlaps make objects yield less than their volume. What they have yielded so far corrects the count.
            efficiency = (painted + 0.1 * wanted) / (expected + 0.1 * wanted)
            quota = (wanted - painted) * plan.shares[body] / max(shares_left, plan.shares[body])
            shares_left -= plan.shares[body]
            for _ in range(int(quota / (plan.odds[body] * max(efficiency, 0.2)) + rng.random())):
                drops, expected = drops + 1, expected + plan.odds[body]
                for attempt in range(most_tries):
                    _choose_centre(centre, labels.shape, stamps, plan, body, density, attempt, rng)
                    tolerance = max(pressure, 0.0)
                    runs, count, gain = survey(labels, stamps, body, centre, rules, tolerance, plan.volumes[body], runs)
                    if gain >= 0:
                        break
                    pressure = min(pressure + PRESSURE_STEP, rules.most_overlap)
                tries_left -= attempt + 1
                if tries_left < 0:
                    return painted, placed, True
                if gain < 0:
                    failures += 1
                    if failures > MOST_FAILURES:
                        return painted, placed, True
                    break
                # The last objects must fit what is left; in the end any will do that comes nearer.
                if 0 < gain <= (wanted - painted) * (1 if sweep < PASSES // 2 else 2) + slack:
                    painted += paint_runs(labels, objects, runs, count, label, first_number + placed)
                    placed += 1
                    pressure, failures = max(pressure - RELIEF, calm), 0.98 * failures
                if painted >= wanted - slack:
                    return painted, placed, False
            if expected > MOST_COVERINGS * labels.size and drops > LEAST_DROPS:
                return painted, placed, True
    return painted, placed, failures > MOST_FAILURES / 3


@compiled
def _choose_centre(
    centre: Floats,
    shape: tuple[int, ...],
    stamps: Stamps,
    plan: Plan,
    body: int,
    density: Density,
    attempt: int,
    rng: np.random.Generator,
) -> None:
    """Anywhere that the body's box meets the volume, so that objects cross the borders without thinning.

    An object that sticks out meets fewer others and would be accepted too often. So a retry moves it only along the
    axes where it lies inside, and the borders do not thicken either.
    """
    low, high, movable = plan.lowest, plan.highest, False
    if attempt % 100:
        for axis in range(3):
            movable |= -low[body, axis] <= centre[axis] <= shape[axis] - 1 - high[body, axis]
    for _ in range(30):
        for axis in range(3):
            first, last = -low[body, axis], shape[axis] - 1 - high[body, axis]
            if not movable:
                first, last = -high[body, axis], shape[axis] - 1 - low[body, axis]
            if not movable or first <= centre[axis] <= last:
                centre[axis] = first + (last - first) * rng.random()
        if density.grid.size == 1:
            return
        chance = 1.0
        for along in (-0.5, 0.0, 0.5):
            z = centre[0] + along * stamps.axes[body, 0, 0, 0]
            y = centre[1] + along * stamps.axes[body, 0, 1, 0]
            x = centre[2] + along * stamps.axes[body, 0, 2, 0]
            chance = min(chance, density_near(density, z, y, x))
        if rng.random() < chance:
            return
