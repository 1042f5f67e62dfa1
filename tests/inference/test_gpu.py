"""These need CUDA, and neither napari nor a display."""

import numpy as np
import pytest
import torch

import napari_synthseg as synthseg
from napari_synthseg.inference import streamed
from napari_synthseg.inference.segmenter import Segmenter
from napari_synthseg.inference.tiles import whole
from napari_synthseg.inference.views import probabilities, winners
from napari_synthseg.progress import finish
from napari_synthseg.workflow.resume import segment_to_file
from napari_synthseg.workflow.segment import match_scan

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture(scope="module")
def scan():
    return synthseg.generate("concrete", (100, 140, 150), seed=1)


@pytest.fixture(scope="module")
def model():
    return synthseg.train("concrete", effort="quick", device="cuda")


@pytest.fixture(scope="module")
def greys(scan, model):
    return model.card.grey_scale.apply(scan.image.read())


@pytest.fixture(scope="module")
def in_float32(model, greys):
    """Four views on the CPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streamed, "inference_type", lambda device: torch.float32)
        return Segmenter(model, device="cpu")(greys, whole(greys.shape)).labels


def test_a_model_trained_on_the_gpu_segments(scan, model):
    assert synthseg.score(synthseg.segment(scan.image, model, device="cuda"), scan.labels).accuracy > 0.9


def test_tiles_written_to_a_file_agree_with_float32(tmp_path, scan, model, in_float32):
    match = finish(match_scan(scan.image, model))._replace(scale=model.card.grey_scale)
    finish(segment_to_file(tmp_path / "labels.tif", scan.image, model, match, edge=64, device="cuda"))
    assert np.mean(synthseg.read_volume(tmp_path / "labels.tif").read() == in_float32) >= 0.999


def test_segmenting_leaves_a_model_on_its_device(model, greys):
    Segmenter(model, views=1, device="cpu")(greys, whole(greys.shape))
    assert all(weight.is_cuda for weight in model.network.parameters())


def test_the_host_waits_for_nothing_but_the_upload(model, greys):
    probabilities(model.network, greys, views=4, summary=winners)  # cuDNN sets itself up
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning) as waits:
            probabilities(model.network, greys, views=4, summary=winners)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert sum("called a synchronizing" in str(wait.message) for wait in waits) == 1


def test_tiles_shrink_when_the_gpu_runs_out_of_memory(model, greys, in_float32):
    torch.cuda.empty_cache()
    failures, room = torch.cuda.memory_stats()["num_ooms"], torch.cuda.memory_reserved() + 120e6
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        labels = Segmenter(model, device="cuda")(greys, whole(greys.shape)).labels
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures
    assert np.mean(labels == in_float32) >= 0.999
