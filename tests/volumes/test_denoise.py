import numpy as np
import pytest
import torch
from skimage.restoration import denoise_nl_means

from napari_synthseg.volumes import Volume, denoise, read_volume, write_volume
from napari_synthseg.volumes.denoise import denoised
from napari_synthseg.volumes.lazy import LazyArray


def chequers(shape, noise):
    clean = 70 + 60 * ((np.indices(shape) // 9).sum(0) % 3)
    return clean + np.random.default_rng(0).normal(0, noise, shape)


@pytest.mark.parametrize(("shape", "sigma"), [((70, 95), 8), ((40, 33), 25), ((5, 60), 3), ((30, 2), 8)])
def test_it_is_scikit_image_s_non_local_means(shape, sigma):
    noisy = chequers(shape, sigma)
    known = denoise_nl_means(noisy, 5, 10, 0.4 * sigma, sigma=sigma)
    error = denoised(Volume(noisy[None]), sigma, window=(0, 255)).read()[0] - known
    assert np.std(known - noisy) > 0.4 * sigma
    assert np.std(error) < 0.01 * sigma and np.abs(error).max() < 0.1 * sigma  # both approximate the exponential


def test_bands_threads_and_boxes_leave_no_trace(monkeypatch):
    scan = denoised(Volume(chequers((2, 61, 47), 8).astype(np.float32)), 8)
    whole = scan.read()
    monkeypatch.setattr(denoise, "_BAND", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    np.testing.assert_array_equal(scan.read(), whole)
    for box in np.s_[1, 60, 46], np.s_[:, 3:50:7, 20:23], np.s_[0, :1, ::-2]:
        np.testing.assert_array_equal(scan.data[box], whole[box])


def test_a_wild_voxel_or_a_tiny_sigma_spoils_nothing():
    greys = chequers((1, 40, 40), 8).astype(np.float32)
    greys[0, 20, 20] = 3e38
    smooth = denoised(Volume(greys), 8, window=(0, 255)).read()
    assert smooth[0, 20, 20] == greys[0, 20, 20] and np.count_nonzero(np.abs(smooth) < 255) == greys.size - 1
    np.testing.assert_array_equal(denoised(Volume(greys), 1e-200, window=(0, 255)).read(), greys)


@pytest.mark.parametrize("name", ["a.tif", "a.zarr", "a.raw", "slices"])
def test_writing_can_stop_after_every_few_slices(tmp_path, monkeypatch, name):
    greys, depths = chequers((7, 20, 20), 8).astype(np.uint8), []

    def load(box):
        depths.append(len(greys[box]))
        return greys[box]

    monkeypatch.setattr(denoise, "_AT_ONCE", 800)
    scan = denoised(Volume(LazyArray("scan", greys.shape, greys.dtype, load)), 8)
    for _ in write_volume(tmp_path / name, scan):
        assert sum(depths) <= 2
        depths.clear()
    np.testing.assert_array_equal(read_volume(tmp_path / name).read(), scan.read())
