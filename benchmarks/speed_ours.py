"""Our side of each row of speed.py. Every function runs in a process of its own."""

import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import mock

from speed_inputs import FIBRE_RADIUS, FIBRES, PRESET, SPHERE_RADIUS, SPHERES
from speed_processes import seconds_of

if TYPE_CHECKING:
    from napari_synthseg.training.trainer import Trainer

_CHECK_EVERY = 25  # training steps
_TIMED_STEPS = range(90, 180)  # after the first refit, and with a full pool of structures


def describe(device: str) -> str:
    import torch

    from napari_synthseg.networks import device as devices

    place = devices.choose_device(device)
    return f"{devices.describe(place)}, inferring in {devices.inference_type(place)}, torch {torch.__version__}"


def pack(edge: int) -> tuple[float, list[float]]:
    """Seconds, and the fractions of fibres and spheres."""
    import numpy as np

    from napari_synthseg.recipe import parse_recipe
    from napari_synthseg.structure import build_structure

    fibres = {"name": "fibre", "shape": "fibre", "fraction": FIBRES, "size": 2 * FIBRE_RADIUS, "length": edge}
    spheres = {"name": "sphere", "shape": "sphere", "fraction": SPHERES, "size": 2 * SPHERE_RADIUS, "hard_core": True}
    phases = parse_recipe({"phase": [fibres, spheres, {"name": "matrix", "shape": "matrix"}]}).phases
    build_structure(phases, (64,) * 3, rng=np.random.default_rng(0), strict=False)
    start = time.perf_counter()
    labels = build_structure(phases, (edge,) * 3, rng=np.random.default_rng(0)).labels
    return time.perf_counter() - start, [np.count_nonzero(labels == label) / labels.size for label in (1, 2)]


def generate(edge: int) -> float:
    import napari_synthseg as synthseg

    synthseg.generate(PRESET, (128,) * 3)
    return seconds_of(lambda: synthseg.generate(PRESET, (edge,) * 3))


def score(truth_file: Path) -> tuple[float, float]:
    """Seconds, and the accuracy."""
    import numpy as np
    import tifffile

    from napari_synthseg import score

    truth = tifffile.imread(truth_file)
    labels = np.roll(truth, 1, axis=2)
    score(labels[:8], truth[:8])
    start = time.perf_counter()
    scores = score(labels, truth)
    return time.perf_counter() - start, scores.accuracy


def forward(model_file: Path, edge: int, device: str, float32: bool) -> float:
    """FLOP/s. Only convolutions count as work, but the time is that from greys to labels."""
    import numpy as np
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from napari_synthseg import read_model
    from napari_synthseg.inference.views import likeliest

    network = read_model(model_file).network
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.zeros(1, 32, 32, 32))
    network.place(torch.device(device))
    greys = np.random.default_rng(0).standard_normal((edge,) * 3, np.float32)
    with _in_float32() if float32 else nullcontext():
        seconds = min(seconds_of(lambda: likeliest(network, greys)) for _ in range(3))
    return counter.get_total_flops() / 32**3 * greys.size / seconds


def agreement(model_file: Path, scan_file: Path, device: str) -> float:
    """The share of voxels whose label is the one that float32 gives, in a corner of up to 160³."""
    import napari_synthseg as synthseg

    def labels() -> Any:
        return synthseg.segment(scan_file, model_file, region=(slice(160),) * 3, device=device).read()

    with _in_float32():
        exact = labels()
    return float((labels() == exact).mean())


def time_to_dice(case: Path, target: float, device: str) -> tuple[float | None, float]:
    """Seconds of default training, with its fitting, until a Dice that the next check confirms; and that Dice.

    The clock stands while a check runs. If the target is never reached, the Dice is the last.
    """
    import napari_synthseg as synthseg
    from napari_synthseg.progress import finish
    from napari_synthseg.training.trainer import TrainingProgress
    from napari_synthseg.workflow.score import scored_box
    from napari_synthseg.workflow.segment import Match, segment

    truth = synthseg.read_volume(case / "truth.tif")
    box, start = finish(scored_box(truth)), time.perf_counter()
    trainer, reached, dice = _trainer(case, "standard", device), None, 0.0
    scan, match = trainer.survey.scan, Match(trainer.survey.scale, trainer.survey.mask)
    with closing(trainer.run()) as job:
        for progress in job:
            if isinstance(progress, TrainingProgress) and progress.done % _CHECK_EVERY == 0:
                paused = time.perf_counter()
                labels = finish(segment(scan, trainer.model(), match, region=box, device=device))
                dice = synthseg.score(labels, truth.read(box)).mean_dice
                if reached and dice >= target:
                    return reached
                reached = (paused - start, dice) if dice >= target else None
                start += time.perf_counter() - paused
    return reached or (None, dice)


def patch_time(case: Path, device: str) -> tuple[float, float]:
    """The mean seconds of making a step's patches, synthetic and real, and of the whole step."""
    from napari_synthseg.training import trainer as training
    from napari_synthseg.training.echo import Echo

    making: list[float] = []
    patches, steps = [], []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arguments: object, **options: object) -> Any:
            results = []
            making.append(seconds_of(lambda: results.append(function(*arguments, **options)), device))
            return results[0]

        return wrapper

    with (
        mock.patch.object(Echo, "__call__", timed(Echo.__call__)),
        closing(_trainer(case, "quick", device).run()) as job,
    ):
        while len(steps) < len(_TIMED_STEPS):
            reports = []
            making.clear()
            seconds = seconds_of(lambda: reports.append(next(job)), device)  # noqa: B023
            if isinstance(reports[0], training.TrainingProgress) and reports[0].done in _TIMED_STEPS:
                patches.append(sum(making))
                steps.append(seconds)
    return sum(patches) / len(steps), sum(steps) / len(steps)


def _trainer(case: Path, effort: Any, device: str) -> Trainer:
    import napari_synthseg as synthseg
    from napari_synthseg.progress import finish
    from napari_synthseg.recipe import read_clicks
    from napari_synthseg.workflow.train import prepare_training

    scan, recipe = synthseg.read_volume(case / "image.tif"), synthseg.read_recipe(case / "recipe.toml")
    clicks = read_clicks(case / "clicks.csv", recipe.names)
    return finish(prepare_training(recipe, scan, clicks, effort=effort, device=device))


def _in_float32() -> Any:
    import torch

    from napari_synthseg.inference import streamed

    torch.backends.cudnn.allow_tf32 = False
    return mock.patch.object(streamed, "inference_type", lambda device: torch.float32)
