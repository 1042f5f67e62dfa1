import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_synthseg.inference import segmenter
from napari_synthseg.inference.tiles import plan_tiles, whole
from napari_synthseg.inference.views import probabilities
from napari_synthseg.networks.unet import FoldedUNet


@settings(max_examples=60, derandomize=True, deadline=None)
@given(shape=st.tuples(*[st.integers(1, 70)] * 3), edge=st.integers(8, 80), first=st.integers(0, 69))
def test_tiles_cover_a_region_once_and_start_on_the_stride(shape, edge, first):
    region = (slice(min(first, shape[0] - 1), shape[0]), *whole(shape)[1:])
    covered, expected = np.zeros(shape, dtype=int), np.zeros(shape, dtype=int)
    expected[region] = 1
    for tile in plan_tiles(shape, region, edge=(edge,) * 3, halo=(8,) * 3, stride=(4,) * 3):
        covered[tile.context][tile.inner] += 1
        for core, context, length in zip(tile.core, tile.context, shape, strict=True):
            assert context.start % 4 == 0
            assert context.start <= max(core.start - 8, 0) and context.stop >= min(core.stop + 8, length)
    np.testing.assert_array_equal(covered, expected)


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("square", [True, False])
def test_four_views_turn_with_the_scan_and_one_does_not(dimensions, square):
    torch.manual_seed(0)
    network = FoldedUNet(dimensions, 3, (8, 8))
    greys = np.random.default_rng(0).normal(0, 5, (8 if dimensions == 3 else 1, 16, 24)).astype(np.float32)

    def turned(array):
        return np.rot90(array, axes=(-2, -1)) if square else np.flip(array, -1)

    def mismatch(views):
        plain, other = (probabilities(network, g, views=views, square_pixels=square) for g in (greys, turned(greys)))
        return np.abs(turned(plain.numpy()) - other.numpy()).max()

    assert mismatch(4) < 1e-5 and mismatch(1) > 0.05


def test_tiles_shrink_when_memory_runs_out(monkeypatch, discs, discs_result):
    greys = discs_result.model.card.grey_scale.apply(discs.scan.read())

    def short_of_memory(network, block, **options):
        if block.size > 200 * 200:
            raise torch.OutOfMemoryError
        return probabilities(network, block, **options)

    monkeypatch.setattr(segmenter, "probabilities", short_of_memory)
    labels = segmenter.Segmenter(discs_result.model)(greys, whole(greys.shape)).labels
    assert np.mean(labels == discs_result.labels.read()) >= 0.999
