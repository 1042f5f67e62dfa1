"""These need CUDA, and neither napari nor a display."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import napari_synthseg as synthseg
from napari_synthseg import Method
from napari_synthseg.progress import finish
from napari_synthseg.training import replay
from napari_synthseg.training.trainer import TrainingProgress
from napari_synthseg.workflow.train import prepare_training

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def test_a_replay_takes_new_inputs_without_running_the_function_again():
    weight, calls = torch.zeros(2, device="cuda", requires_grad=True), []

    def step(factors):
        calls.append(None)
        (weight * factors).sum().backward()
        return factors.sum()

    replayed = replay.Replay(step, torch.device("cuda"))
    assert [replayed(torch.tensor([n, 1.0], device="cuda")).item() for n in range(10)] == list(range(1, 11))
    assert weight.grad.tolist() == [45, 10] and len(calls) == 4


@pytest.mark.parametrize(
    "method",
    [
        Method(),
        Method(labels_only=True),
        Method(labels_only=True, network="triple-unet", fraction=2e-4),
        Method(labels_only=True, network="wood-unet", fraction=1e-4),
    ],
)
def test_replayed_training_has_the_losses_of_plain_training(discs, briefly, monkeypatch, method):
    def losses():
        reports = []
        with briefly(30, refits=1):
            job = prepare_training(discs.recipe, discs.scan, discs.clicks, discs.truth, method=method, device="cuda")
            finish(finish(job).run(), reports.append)
        return [report.loss for report in reports if isinstance(report, TrainingProgress)]

    replayed = losses()
    monkeypatch.setattr(replay, "_PLAIN_CALLS", math.inf)
    assert replayed[:16] == pytest.approx(losses()[:16], rel=0.05)  # later, rounding leads them apart
    assert np.mean(replayed[-5:]) < 0.8 * replayed[0]


def test_training_can_begin_while_another_thread_segments(discs, discs_result, briefly):
    trained, agreements = threading.Event(), []

    def keep_segmenting():
        while not trained.is_set():
            labels = synthseg.segment(discs.scan, discs_result.model, device="cuda")
            agreements.append(np.mean(labels.read() == discs_result.labels.read()))

    with ThreadPoolExecutor(1) as thread, briefly(20, refits=1):
        segmenting = thread.submit(keep_segmenting)
        try:
            for seed in range(3):
                synthseg.train(discs.recipe, discs.scan, discs.clicks, seed=seed, device="cuda")
        finally:
            trained.set()
        segmenting.result()
    assert min(agreements) >= 0.999
