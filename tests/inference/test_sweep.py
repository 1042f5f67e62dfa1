import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_synthseg.inference.sweep import swept
from napari_synthseg.inference.tiles import plan_tiles, whole
from napari_synthseg.networks.network import Network, Sweep


def network_with(sweep, dimensions):
    network = Network(dimensions, 2)
    network.sweep, network.weight = sweep, torch.nn.Parameter(torch.zeros(1))
    return network


def two_phases(first):
    return torch.stack([first, 1 - first], 1)


def test_the_paper_s_volume_takes_17_windows_an_axis_and_overlaps_are_averaged():
    greys = np.broadcast_to(np.arange(512, dtype=np.float32) / 512, (1, 64, 512))
    starts = []

    def first_grey(windows):
        starts.extend((windows[:, 0, 0, 0] * 512).tolist())
        return two_phases(windows[..., :1].expand_as(windows))

    shares = swept(network_with(Sweep(64, 28), 2), first_grey, greys, whole(greys.shape))[0, 0, 0] * 512
    assert starts == list(range(0, 449, 28))
    np.testing.assert_allclose(shares[[27, 28, 60, 64, 511]], [0, 14, 28, 42, 448], atol=1e-3)


def test_overlap_tiles_see_real_neighbours_and_mirrored_borders():
    greys = np.random.default_rng(0).random((2, 23, 30), dtype=np.float32)
    network = network_with(Sweep(14, 8, margin=3), 2)
    shares = swept(network, lambda windows: two_phases(windows[..., :-6, 6:]), greys, whole(greys.shape))
    np.testing.assert_allclose(shares[0], np.pad(greys, [(0, 0), (3, 3), (3, 3)], "symmetric")[:, :-6, 6:], atol=1e-6)


@pytest.mark.parametrize("sweep", [Sweep(16, 7), Sweep(14, 8, margin=3)])
@settings(max_examples=15, derandomize=True, deadline=None)
@given(shape=st.tuples(*[st.integers(1, 50)] * 3), edge=st.integers(14, 30), first=st.integers(0, 49))
def test_a_sweep_does_not_depend_on_the_tiling(sweep, shape, edge, first):
    network, greys = network_with(sweep, 3), np.random.default_rng(0).random(shape, dtype=np.float32)
    answer = (..., *[slice(sweep.margin, sweep.edge - sweep.margin)] * 3)

    def predict(windows):
        return two_phases(windows[answer] * windows.mean((1, 2, 3), keepdim=True))

    expected = swept(network, predict, greys, whole(shape))
    region = (*whole(shape)[:2], slice(min(first, shape[2] - 1), shape[2]))
    for tile in plan_tiles(shape, region, edge=(edge,) * 3, halo=(network.halo,) * 3, stride=(network.stride,) * 3):
        torch.testing.assert_close(swept(network, predict, greys[tile.context], tile.inner), expected[:, *tile.core])
