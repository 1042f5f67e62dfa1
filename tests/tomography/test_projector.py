from dataclasses import replace

import numpy as np
import pytest
from skimage.transform import iradon

from napari_synthseg.tomography.projector import Projector, disc
from napari_synthseg.tomography.solvers import cgls, fbp


@pytest.mark.parametrize("seed", range(12))
def test_back_projection_is_the_transpose_and_threads_change_nothing(seed):
    rng = np.random.default_rng(seed)
    columns, size = rng.integers(16, 60, 2).tolist()
    projector = Projector(rng.uniform(-7, 7, 11), columns, rng.uniform(0, columns - 1), size)
    image, sinogram = rng.random((size, size)), rng.random((11, columns))
    forward, back = projector.project(image), projector.back_project(sinogram)
    assert np.vdot(forward, sinogram) == pytest.approx(np.vdot(image, back), rel=1e-5)
    assert np.array_equal(replace(projector, threads=3).project(image), forward)
    assert np.array_equal(replace(projector, threads=3).back_project(sinogram), back)


def test_a_uniform_disc_casts_its_chords_at_45_degrees_too():
    shadows = Projector(np.radians([0, 30, 45, 90]), 101, 50, 101).project(disc(101))
    chords = 2 * np.sqrt(50**2 - np.arange(-30, 31) ** 2)
    assert np.abs(shadows[:, 20:81] / chords - 1).max() < 0.025


def test_fbp_agrees_with_scikit_image(make_phantom):
    phantom = make_phantom(centre=48)
    ours = fbp(phantom.sinogram, Projector(np.radians(phantom.degrees), 96, 48, 96))
    assert np.sqrt(np.mean((ours - iradon(phantom.sinogram.T, phantom.degrees)) ** 2)) < 0.01 * ours.max()


def test_a_specimen_wider_than_the_view_gets_no_bright_rim_from_cgls():
    sinogram = np.tile(0.02 * np.sqrt(45**2 - np.arange(-32, 32) ** 2), (90, 1)).astype(np.float32)
    image = cgls(sinogram, Projector(np.radians(np.arange(0, 180, 2)), 64, 32, 64), 30)
    assert image.max() < 0.02
