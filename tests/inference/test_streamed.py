import threading

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_synthseg.inference import execution, streamed
from napari_synthseg.inference.execution import ahead
from napari_synthseg.inference.views import probabilities, turn, winners
from napari_synthseg.networks.device import slab_voxels
from napari_synthseg.networks.planes import Planes
from napari_synthseg.networks.unet import FoldedUNet


def by_definition(network, greys, views, square):
    """The mean over turns of the whole input, through the `forward` that training uses."""
    padding = [
        (0, -length % step) for length, step in zip(greys.shape, network.along_axes(network.stride), strict=True)
    ]
    images = torch.from_numpy(np.pad(greys, padding, mode="symmetric"))[None]
    if network.dimensions == 2:
        images = images.transpose(0, 1)
    with torch.no_grad():
        logits = [network(turn(images, view, square_pixels=square)) for view in range(views)]
    shares = sum(turn(each, view, square_pixels=square, back=True).softmax(1) for view, each in enumerate(logits))
    return (shares[0] if network.dimensions == 3 else shares[:, :, 0].transpose(0, 1)) / views


@pytest.mark.parametrize(("dimensions", "widths", "block"), [(3, (4, 6, 5), 2), (3, (4,), 1), (2, (4, 5, 6), 4)])
@settings(max_examples=12, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), views=st.sampled_from([1, 4]), square=st.booleans(), slab=st.sampled_from([1, 10**6]))
def test_streaming_gives_what_forward_gives_for_any_core(dimensions, widths, block, seed, views, square, slab):
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), FoldedUNet(dimensions, 3, widths, block)
    shape = rng.integers(1, (70, 40, 40) if dimensions == 3 else (3, 150, 90))
    greys = rng.normal(0, 8, shape).astype(np.float32)
    core = tuple(slice(*np.sort(rng.choice(length + 1, 2, replace=False)).tolist()) for length in shape)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streamed, "inference_type", lambda device: torch.float32)
        patch.setattr(streamed, "slab_voxels", lambda device: slab)
        shares = probabilities(network, greys, views=views, square_pixels=square, core=core)
    torch.testing.assert_close(shares, by_definition(network, greys, views, square)[:, *core], atol=1e-5, rtol=0)


def test_fast_precision_gives_the_labels_of_float32(discs, discs_result):
    model = discs_result.model
    greys = model.card.grey_scale.apply(discs.scan.read())
    labels = probabilities(model.network, greys, views=4, summary=winners)[0]
    assert (labels == by_definition(model.network, greys, 4, True).argmax(0) + 1).float().mean() >= 0.999


def test_streaming_never_waits_for_a_value():
    """Tensors on the meta device have no values, so anything that would stall a GPU's queue fails on it."""
    network = FoldedUNet(3, 5, (8, 8, 8)).place(torch.device("meta"))
    labels = probabilities(network, np.zeros((40, 20, 30), np.float32), views=4, summary=winners)
    assert (labels.device.type, labels.dtype, labels.shape) == ("meta", torch.uint8, (1, 40, 20, 30))


def test_planes_are_computed_once_and_then_forgotten():
    asked = []

    def compute(box):
        asked.extend(box[0])
        return torch.tensor(box[0]).view(-1, 1) + 1

    planes = Planes([100], compute)
    for start in range(-1, 98, 4):
        assert planes.read((range(start, start + 6),))[:, 0].tolist() == [z % 101 for z in range(start + 1, start + 7)]
    assert asked == list(range(100))
    assert len(planes._slabs) <= 2


@pytest.mark.parametrize("phases", [2, 7, 255])
def test_the_winner_is_the_first_of_the_likeliest(phases):
    shares = torch.randint(0, 9, (phases, 500), generator=torch.Generator().manual_seed(0)) / 8
    assert winners(shares)[0].tolist() == (shares.numpy().argmax(0) + 1).tolist()


def test_the_next_item_is_made_while_one_is_in_use_and_its_error_waits_its_turn():
    second_begun = threading.Event()

    def items():
        yield (1,)
        second_begun.set()
        raise OSError("the disk is gone")

    early = ahead(items())
    assert next(early) == (1,)
    assert second_begun.wait(10)
    with pytest.raises(OSError, match="disk is gone"):
        next(early)


def test_a_gpu_starts_the_next_tile_while_the_last_is_written(monkeypatch):
    begun = [threading.Event() for _ in range(3)]

    def segmenter(greys, core):
        begun[greys].set()
        return -greys

    segmenter.device = "cuda"
    monkeypatch.setattr(execution, "choose_device", torch.device)
    results = execution.run_tiles(segmenter, [(f"tile {number}", number, None) for number in range(3)])
    assert next(results) == ("tile 0", 0)
    assert begun[1].wait(10) and not begun[2].is_set()
    assert list(results) == [("tile 1", -1), ("tile 2", -2)]


def test_slabs_follow_a_gpu_s_free_memory_and_count_torch_s_cache_as_free(monkeypatch):
    def voxels(free, cached=0):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, 80 * 10**9))
        monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: cached + 1000)
        monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 1000)
        return slab_voxels(torch.device("cuda"))

    assert 2 * voxels(10**9) == voxels(2 * 10**9) == voxels(10**9, cached=10**9)
    assert voxels(40 * 10**9) == voxels(80 * 10**9)
