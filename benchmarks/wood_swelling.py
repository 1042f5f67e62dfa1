"""Does wood whose walls swell by 25% in area read 25 ± 2% after imaging, segmentation and measurement?

For each wood preset, a dry and a wet scan are generated in 2D. One model is trained from ten clicks a phase on the dry
scan and segments both, as a user would do with a series. The exit status is 1 if a reading is outside the band.

    python benchmarks/wood_swelling.py [--effort quick] [--seed 0] [--out FOLDER] [PRESET ...]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

import napari_synthseg as synthseg
from napari_synthseg.analysis.series import Series
from napari_synthseg.api.analysis import report, score, series

SWELLING, TOLERANCE = 0.25, 0.02
SHAPE = (4, 384, 384)
WALL = "cell wall"


def swollen(recipe: synthseg.Recipe, swelling: float) -> synthseg.Recipe:
    """Thickness and fraction grow together, which leaves the cells their size."""
    air, wall = recipe.phases
    fraction = recipe.estimates.phase[WALL].fraction * (1 + swelling)
    size = tuple(side * (1 + swelling) for side in wall.size)
    return recipe.model_copy(update={"phases": (air, wall.model_copy(update={"fraction": fraction, "size": size}))})


def clicks_on(labels: np.ndarray, names: list[str], rng: np.random.Generator) -> list[synthseg.Click]:
    """Ten a phase in the first slice, clear of the boundaries."""
    inside = (np.argwhere(ndimage.binary_erosion(labels[0] == label, iterations=2)) for label in (1, 2))
    return [
        synthseg.Click(name, 0, y, x)
        for name, places in zip(names, inside, strict=True)
        for y, x in rng.choice(places, 10, replace=False).tolist()
    ]


def wall_change(found: Series) -> float:
    return float(found.table.set_index(["scan", "phase"]).loc[("wet", WALL), "section_area_change"])


def read_swelling(preset: str, effort: str, seed: int, out: Path | None) -> float:
    recipe = synthseg.read_recipe(preset).model_copy(update={"dimensions": 2})
    pair = {
        name: synthseg.generate(swollen(recipe, swelling), SHAPE, seed=seed + 1000)
        for name, swelling in (("dry", 0), ("wet", SWELLING))
    }
    # The user knows the shape and rough size of the walls, and nothing of their fraction or of the imaging.
    told = synthseg.Recipe(dimensions=2, phases=recipe.phases)
    clicks = clicks_on(pair["dry"].labels.read(), list(recipe.names), np.random.default_rng(seed))
    model = synthseg.train(told, pair["dry"].image, clicks, effort=effort, seed=seed)
    labels = {name: synthseg.segment(made.image, model) for name, made in pair.items()}

    true = series([{"name": name, "labels": made.labels} for name, made in pair.items()], dimensions=2)
    found = series([{"name": n, "labels": labels[n], "scan": made.image} for n, made in pair.items()], dimensions=2)
    dice = ", ".join(f"{name} {score(labels[name], made.labels).mean_dice:.3f}" for name, made in pair.items())
    print(f"{preset}: generated {wall_change(true):+.1%}, read {wall_change(found):+.1%} (mean Dice: {dice})")
    if out:
        report(out / preset, found)
    return wall_change(found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("presets", nargs="*", default=["wood-early", "wood-late"])
    parser.add_argument("--effort", default="quick")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a folder for the reports")
    options = parser.parse_args()
    readings = [read_swelling(preset, options.effort, options.seed, options.out) for preset in options.presets]
    sys.exit(any(abs(reading - SWELLING) > TOLERANCE for reading in readings))
