"""Table 2 of Tsamos et al.: four ways to train and segment, on a synthetic volume and on a real scan."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_synthseg.analysis.scores import Scores, require_same_shape
from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike, check_apart, check_writable, replacing
from napari_synthseg.networks.device import choose_device
from napari_synthseg.networks.model import Model, phase_keys, read_model, write_model
from napari_synthseg.progress import Job
from napari_synthseg.recipe import Click, Imaging, Recipe, read_clicks, read_recipe
from napari_synthseg.recipe.method import Method
from napari_synthseg.training.patch_sets import PatchSets
from napari_synthseg.training.rounds import RoundTrainer
from napari_synthseg.training.schedule import paper_schedule
from napari_synthseg.training.settings import Effort
from napari_synthseg.volumes import Box, SampleMask, Volume, read_volume, write_volume
from napari_synthseg.workflow.generate import generate
from napari_synthseg.workflow.run import run
from napari_synthseg.workflow.score import score_volumes, scored_box
from napari_synthseg.workflow.segment import Match, blank_labels, segment
from napari_synthseg.workflow.train import stand_in
from napari_synthseg.workflow.volume_sets import VOLUMES, generate_sets

TABLE = "table.csv"

_TEST_EDGES = (148, 512)  # the least, and the paper's
_FILES = ("image.tif", "truth.tif", "recipe.toml", "clicks.csv")


class Case(NamedTuple):
    title: str
    method: Method
    views: int


CASES = (
    Case("(1) plain, Single UNet, SingleView", Method(network="single-unet", augment=False), 1),
    Case("(2) augmented, Single UNet, SingleView", Method(network="single-unet"), 1),
    Case("(3) augmented, Single UNet, MultiView", Method(network="single-unet"), 4),
    Case("(4) augmented, Triple UNet, MultiView", Method(network="triple-unet"), 4),
)


class _Real(NamedTuple):
    scan: Volume
    truth: Volume
    recipe: Recipe
    clicks: list[Click]
    name: str
    """Of its folder among the results. It changes with the files."""


def table_two(
    folder: PathLike,
    real: PathLike | None = None,
    *,
    fraction: float,
    denoise: float | None = None,
    effort: Effort = "standard",
    seed: int = 0,
    device: str = "auto",
) -> Job[pd.DataFrame]:
    """Dice of each phase, its mean and the accuracy, for each case. Whatever is already in the folder is not redone.

    `real` is a folder with a scan. `denoise` conditions it, and `effort` is for the row of our default method.
    """
    Method.of(fraction=fraction, denoise=denoise)
    check_apart(folder, [real] if real else [])
    check_writable(Path(folder, TABLE))
    given = _read_real(Path(real)) if real else None
    study = _Study(Path(folder, f"fraction-{fraction:g}-seed-{seed}"), fraction, seed, device)
    edge = max(round(_TEST_EDGES[1] * fraction ** (1 / 3)), _TEST_EDGES[0])
    test = yield from generate(_clean(VOLUMES + 1), (edge, edge, edge), seed=seed, strict=False)
    rows = []
    for case in CASES:
        scores = yield from study.score(case, "synthetic", *test)
        rows.append(_row("synthetic", case.title, scores))
    if given:
        trials = [(case, denoise) for case in CASES] + ([(CASES[-1], None)] if denoise else [])
        for case, sigma in trials:
            scores = yield from study.score(case, given.name, given.scan, given.truth, sigma)
            rows.append(_row(f"scan, NLM {sigma:g}" if sigma else "scan", case.title, scores))
        if given.clicks:
            path = Path(folder, f"default-{effort}-seed-{seed}", f"{given.name}.tif")
            scores = yield from _scored(path, partial(_by_default, given, effort, seed, device), given.truth)
            rows.append(_row("scan", f"our default, from clicks, {effort}", scores))
    table = pd.DataFrame(rows)
    with replacing(Path(folder, TABLE)) as unfinished:
        table.to_csv(unfinished, index=False, float_format="%.4f")
    return table


class _Study:
    """The models and labels for one fraction and seed."""

    def __init__(self, folder: Path, fraction: float, seed: int, device: str) -> None:
        self._folder, self._fraction, self._seed, self._device = folder, fraction, seed, device
        self._sets: PatchSets | None = None

    def score(self, case: Case, name: str, scan: Volume, truth: Volume, denoise: float | None = None) -> Job[Scores]:
        file = f"case-{CASES.index(case) + 1}" + (f"-nlm-{denoise:g}" if denoise else "") + ".tif"
        job = _scored(self._folder / name / file, partial(self._segment, case, scan, truth, denoise), truth)
        return _titled(f"{case.title[:3]} {name}", job)

    def _segment(self, case: Case, scan: Volume, truth: Volume, denoise: float | None) -> Job[Volume]:
        """As in the paper, the scan's greys are taken to be those of the synthetic volumes."""
        model = yield from self._model(case.method)
        model = replace(model, card=model.card.model_copy(update={"denoise": denoise}))
        region: Box = yield from scored_box(truth)
        match = Match(model.card.grey_scale, SampleMask())
        part = yield from segment(scan, model, match, views=case.views, region=region, device=self._device)
        labels = blank_labels(scan.shape)
        labels[region] = part.read()
        return replace(part, data=labels, offset=scan.offset)

    def _model(self, method: Method) -> Job[Model]:
        path = self._folder / f"{method.network}{'' if method.augment else '-plain'}.safetensors"
        if not path.exists():
            recipe, schedule = read_recipe("alsi-1"), paper_schedule(method.network, self._fraction, 3)
            survey = yield from stand_in(recipe, seed=self._seed)
            if self._sets is None:
                recipes = [_clean(number + 1) for number in range(VOLUMES)]
                self._sets = yield from generate_sets(recipes, survey.scale, schedule, seed=self._seed + 1)
            device = choose_device(self._device)
            trainer = RoundTrainer(recipe, survey, method, schedule, self._sets, seed=self._seed, device=device)
            trainer.checkpoint = path.with_name(f".{path.stem}.checkpoint")
            write_model(path, (yield from trainer.run()))
            trainer.checkpoint.unlink()
        return read_model(path)


def _clean(number: int) -> Recipe:
    """In the paper, noise and blur come from the augmentations alone."""
    return read_recipe(f"alsi-{number}").model_copy(update={"imaging": Imaging(blur=0, noise=(0,))})


def _read_real(folder: Path) -> _Real:
    image, truth, recipe, clicks = paths = [folder / name for name in _FILES]
    if absent := [path.name for path in (image, truth, recipe) if not path.is_file()]:
        raise InputError(f"{folder} has no {absent[0]}. It needs {', '.join(_FILES[:3])}, and may have {clicks.name}.")
    scan, known, material, names = read_volume(image), read_volume(truth), read_recipe(recipe), _clean(1).names
    require_same_shape(scan.shape, known.shape)
    if not set(material.names) <= set(names) or material.dimensions != 3:
        raise InputError(f"The table is for volumes of the paper's composite, whose phases are {', '.join(names)}.")
    if scan.data.dtype != np.uint8:
        raise InputError(f"The paper's greys have 8 bits, but {image} is {scan.data.dtype}. See `synthseg convert`.")
    digest = hashlib.sha256()
    for path in filter(Path.exists, paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    marks = read_clicks(clicks, material.names) if clicks.exists() else []
    known = replace(known, phases=known.phases or phase_keys(material))
    return _Real(scan, known, material, marks, f"scan-{digest.hexdigest()[:8]}")


def _by_default(real: _Real, effort: Effort, seed: int, device: str) -> Job[Volume]:
    return (yield from run(real.scan, real.recipe, real.clicks, effort=effort, seed=seed, device=device)).labels


def _scored(path: Path, labelling: Callable[[], Job[Volume]], truth: Volume) -> Job[Scores]:
    if not path.exists():
        yield from write_volume(path, (yield from labelling()))
    return (yield from score_volumes(read_volume(path), truth))


def _titled(title: str, job: Job[Scores]) -> Job[Scores]:
    """The job, with a title before the name of each of its stages."""
    with closing(job):
        try:
            while True:
                progress = next(job)
                yield replace(progress, stage=f"{title}: {progress.stage}")
        except StopIteration as end:
            scores: Scores = end.value
            return scores


def _row(data: str, title: str, scores: Scores) -> dict[str, object]:
    """Voids are left out, as they are in the paper."""
    dice = {phase.name: phase.dice for phase in scores.phases if phase.name != "void"}
    return {"data": data, "case": title, **dice, "mean": np.mean(list(dice.values())), "accuracy": scores.accuracy}
