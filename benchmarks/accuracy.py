"""Accuracy and time over a folder of cases.

A case is a folder with image.tif, recipe.toml, clicks.csv, truth.tif and, for --strokes, strokes.tif.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy import ndimage

import napari_synthseg as synthseg
from napari_synthseg.cli.options import EffortChoice
from napari_synthseg.progress import finish
from napari_synthseg.recipe import Click, Recipe, read_clicks
from napari_synthseg.training.settings import Part
from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.segment import Match, segment
from napari_synthseg.workflow.train import prepare_training


def main(
    folders: Annotated[list[Path], typer.Argument(help="Cases, or folders of cases.")],
    strokes: Annotated[bool, typer.Option(help="Give the strokes too.")] = False,
    effort: EffortChoice = EffortChoice.standard,
    seed: int = 0,
    views: int = 4,
    device: str = "auto",
    without: Annotated[list[Part] | None, typer.Option(help="A part of training to switch off.")] = None,
    wrong_clicks: Annotated[bool, typer.Option(help="Move one click in ten onto another phase.")] = False,
    size_factor: Annotated[float, typer.Option(help="Multiply the recipe's sizes by this.")] = 1.0,
    plant_artefacts: Annotated[bool, typer.Option(help="Add rings and streaks to the scan.")] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for each case's labels and model.")] = None,
) -> None:
    cases = [path.parent for folder in folders for path in sorted(folder.rglob("recipe.toml"))]
    if not cases:
        raise typer.BadParameter("There is no recipe.toml in or below these folders.")
    means = []
    for case in cases:
        rng, start = np.random.default_rng(seed), time.perf_counter()
        scan, recipe = synthseg.read_volume(case / "image.tif"), synthseg.read_recipe(case / "recipe.toml")
        clicks = read_clicks(case / "clicks.csv", recipe.names)
        scan = with_artefacts(scan, rng) if plant_artefacts else scan
        job = prepare_training(
            resized(recipe, size_factor),
            scan,
            misplaced(clicks, rng) if wrong_clicks else clicks,
            synthseg.read_volume(case / "strokes.tif") if strokes else None,
            effort=effort.value,
            seed=seed,
            device=device,
            without=without or (),
        )
        trainer = finish(job)
        model = finish(trainer.run())
        labels = finish(
            segment(scan, model, Match(trainer.survey.scale, trainer.survey.mask), views=views, device=device)
        )
        seconds = time.perf_counter() - start
        if out:
            synthseg.export(out / case.name / "labels.tif", labels)
            synthseg.write_model(out / case.name / "model.safetensors", model)

        scores = synthseg.score(labels, case / "truth.tif")
        means.append(scores.mean_dice)
        print(f"{case.name:<16} Dice {scores.mean_dice:.3f}  accuracy {scores.accuracy:.3f}  {seconds:.0f} s")
        for phase in scores.phases:
            error = phase.predicted_fraction / phase.true_fraction - 1
            print(f"  {phase.name:<14} Dice {phase.dice:.3f}  fraction {phase.true_fraction:6.1%}, off by {error:+.0%}")
        print(flush=True)
    print(f"{'mean':<16} Dice {np.mean(means):.3f}")


def resized(recipe: Recipe, factor: float) -> Recipe:
    sizes = [phase.size and (phase.size[0] * factor, phase.size[1] * factor) for phase in recipe.phases]
    phases = tuple(phase.model_copy(update={"size": size}) for phase, size in zip(recipe.phases, sizes, strict=True))
    return recipe.model_copy(update={"phases": phases})


def misplaced(clicks: list[Click], rng: np.random.Generator) -> list[Click]:
    """Every tenth click lands where a click of another phase is."""
    wrong = list(clicks)
    for index in range(int(rng.integers(10)), len(clicks), 10):
        others = [click for click in clicks if click.phase != clicks[index].phase]
        wrong[index] = others[rng.integers(len(others))]._replace(phase=clicks[index].phase)
    return wrong


def with_artefacts(scan: Volume, rng: np.random.Generator) -> Volume:
    """Rings round the centre and streaks at one angle, each a quarter as strong as the scan's own deviation."""
    greys = scan.read().astype(np.float32)
    y, x = np.indices(greys.shape[1:]) - np.array(greys.shape[1:])[:, None, None] / 2
    strength = greys.std() / 4
    for position in np.hypot(y, x), 0.6 * y + 0.8 * x:
        steps = np.rint(position - position.min()).astype(int)
        profile = ndimage.uniform_filter1d(rng.standard_normal(steps.max() + 1), 3)
        greys += strength * profile[steps] / profile.std()
    return replace(scan, data=greys)


if __name__ == "__main__":
    typer.run(main)
