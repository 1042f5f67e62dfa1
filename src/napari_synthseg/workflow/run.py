"""Run: the whole path, from a scan and its clicks to a folder of results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_synthseg.files import PathLike, check_apart, check_writable
from napari_synthseg.fitting.findings import Finding
from napari_synthseg.networks.model import Model, write_model
from napari_synthseg.progress import Job
from napari_synthseg.recipe import Click, Recipe, write_recipe
from napari_synthseg.recipe.method import DEFAULT_METHOD, Method
from napari_synthseg.training.settings import Effort
from napari_synthseg.volumes import Volume, write_volume
from napari_synthseg.volumes.mask import SampleMask
from napari_synthseg.workflow.run_folder import LABELS, MODEL, RECIPE
from napari_synthseg.workflow.segment import Match, segment
from napari_synthseg.workflow.train import prepare_training


class Result(NamedTuple):
    labels: Volume
    model: Model
    findings: list[Finding]


def run(
    scan: Volume,
    recipe: Recipe,
    clicks: Sequence[Click] = (),
    strokes: Volume | None = None,
    *,
    effort: Effort = "standard",
    seed: int = 0,
    views: int = 4,
    device: str = "auto",
    mask: SampleMask | None = None,
    method: Method = DEFAULT_METHOD,
    geometry: Volume | None = None,
) -> Job[Result]:
    findings = []
    if recipe.voxel_size and scan.voxel_size and not np.allclose(recipe.voxel_size[1:], scan.voxel_size[1:], rtol=0.01):
        sizes = f"{recipe.voxel_size} µm, was used in place of the file's {scan.voxel_size}"
        findings.append(Finding(f"The recipe's voxel size, {sizes}."))
    scan = replace(scan, voxel_size=recipe.voxel_size or scan.voxel_size)
    trainer = yield from prepare_training(
        recipe,
        scan,
        clicks,
        strokes,
        effort=effort,
        seed=seed,
        device=device,
        mask=mask,
        method=method,
        geometry=geometry,
    )
    model = yield from trainer.run()
    labels = yield from segment(
        scan, model, Match(trainer.survey.scale, trainer.survey.mask), views=views, device=device
    )
    return Result(labels, model, findings + trainer.findings())


def check_folder(folder: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse a folder for the results before the work starts."""
    inputs = list(inputs)
    for name in (LABELS, MODEL, RECIPE):
        check_apart(Path(folder, name), inputs)
        check_writable(Path(folder, name))


def save_result(folder: PathLike, result: Result) -> Job[None]:
    # The labels go first: they are the one file large enough to fail, and then an older run's files stay together.
    yield from write_volume(Path(folder, LABELS), result.labels)
    write_model(Path(folder, MODEL), result.model)
    write_recipe(Path(folder, RECIPE), result.model.recipe)
