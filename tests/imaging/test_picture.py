import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_synthseg.imaging.appearance import Appearance
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.imaging.picture import picture
from napari_synthseg.imaging.render import render, shade_codes
from napari_synthseg.recipe import parse_recipe

FLAT = np.ones((1, 256, 256), dtype=np.uint8)
STEP = FLAT + (np.arange(256) >= 128).astype(np.uint8)


def recipe_of(second=None, **imaging):
    phases = [
        {"name": "a", "shape": "matrix", "grey": 1000},
        {"name": "b", "shape": "blob", "grey": 2000} | (second or {}),
    ]
    return parse_recipe({"phase": phases, "imaging": {"blur": 0, "noise": 0} | imaging})


def image(labels, second=None, objects=None, **imaging):
    objects = labels * 0 if objects is None else objects
    return picture(labels, objects, recipe_of(second, **imaging), np.random.default_rng(0)).astype(float)


def patch(labels, second=None, **imaging):
    """What training would see."""
    looks = Appearance.of(recipe_of(second, **imaging), GreyScale(1500, 1000))
    codes = torch.from_numpy(shade_codes(labels, labels * 0))[None]
    return render(codes, looks, np.random.default_rng(0))[0].numpy() * 1000 + 1500


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_an_edge_is_blurred_by_the_gaussian_and_the_voxel(axis):
    labels = np.moveaxis(np.broadcast_to(STEP[0, 0, 108:148], (40, 40, 40)), 2, axis)
    expected = ndimage.gaussian_filter(1000.0 * labels, np.hypot(1.5, 12**-0.5))
    np.testing.assert_allclose(image(labels, blur=1.5), expected, atol=3)


def test_mean_blur_is_a_box():
    np.testing.assert_allclose(image(STEP, mean_blur=5), ndimage.uniform_filter(1000.0 * STEP, 5), atol=25)


def test_fringes_overshoot_at_an_edge_and_leave_the_bulk_alone():
    profile = image(STEP, blur=1, fringes=[0, 2])[0, 0]
    assert profile[128:136].max() > 2200 and profile[120:128].min() < 800
    np.testing.assert_allclose(profile[[64, 192]], [1000, 2000], atol=1)


@pytest.mark.parametrize(("noise", "correlation"), [([20], 0), ([0, 0, 0, 20], np.exp(-1 / 16))])
def test_noise_has_its_deviation_and_its_width(noise, correlation):
    greys = image(FLAT, noise=noise)[0]
    assert greys.std() == pytest.approx(20, rel=0.06)
    assert np.corrcoef(greys[1:].ravel(), greys[:-1].ravel())[0, 1] == pytest.approx(correlation, abs=0.02)


def test_photon_noise_grows_with_the_grey():
    greys = image(STEP, poisson=2)[0]
    assert (greys[:, :120].var(), greys[:, 136:].var()) == pytest.approx((2000, 4000), rel=0.05)


def test_texture_stays_in_its_phase():
    greys = image(STEP, {"texture": 50})[0]
    assert greys[:, :100].std() < 1 and greys[:, 136:].std() == pytest.approx(50, rel=0.1)


def test_objects_range_over_their_phases_greys():
    greys = image(FLAT * 2, {"grey": [1500, 2500]}, objects=FLAT * (np.arange(256) // 8))[0, 0, 4::8]
    np.testing.assert_allclose(np.sort(greys), np.linspace(1500, 2500, 32), atol=15)


def test_a_rim_is_a_bright_shell_inside_and_a_dark_one_outside():
    profile = image(STEP, {"rim": 0.1, "rim_thickness": 4})[0, 0]
    np.testing.assert_allclose(profile[[118, 125, 130, 138]], [1000, 900, 2200, 2000], atol=30)


def test_cupping_brightens_the_rim_and_rings_are_round():
    cupped = image(FLAT, cupping=100)[0]
    assert cupped[128, 128] == 1000 and 1080 < cupped[128, 0] <= 1100
    rings = image(FLAT, rings=30)[0]
    assert rings[128].std() > 10
    np.testing.assert_allclose(rings[128], rings[:, 128], atol=1)


def test_saturation_cuts_the_greys():
    assert image(STEP, saturation=[1200, 1900])[0, 0, [0, -1]].tolist() == [1200, 1900]


@pytest.mark.parametrize(
    "imaging", [{"blur": 0.6}, {"blur": 1, "fringes": [0.5, 0.3], "mean_blur": 2}, {"blur": 1, "refraction": 0.5}]
)
def test_slabs_give_the_greys_that_training_sees(imaging):
    cores = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(37, 20, 41)), 2) > 0.02
    labels = np.pad(cores, 14).astype(np.uint8) + 1
    rim = {"rim": 0.1, "rim_thickness": 3}
    np.testing.assert_allclose(image(labels, rim, **imaging), patch(labels, rim, **imaging), atol=4)


@pytest.mark.parametrize("made", [image, patch])
def test_own_fringes_of_the_whole_contrast_are_the_scanners(made):
    labels = np.pad(np.ones((21, 30, 9), np.uint8), 20) + 1
    own = made(labels, {"own_fringes": [500, -300, 200]}, blur=1)
    np.testing.assert_allclose(own, made(labels, blur=1, fringes=[0.5, -0.3, 0.2]), atol=1)


@pytest.mark.parametrize("scale", range(4))
def test_noise_is_that_of_training_along_every_axis_and_across_slabs(scale):
    def steps(greys):
        return [np.diff(greys, axis=axis).std() for axis in range(3)]

    labels, noise = np.ones((50, 70, 70), np.uint8), [0] * scale + [100]
    greys = image(labels, noise=noise)
    assert steps(greys) == pytest.approx(steps(patch(labels, noise=noise)), rel=0.06)
    from_slice_to_slice = np.diff(greys, axis=0).std(axis=(1, 2))
    assert from_slice_to_slice.max() < 1.3 * from_slice_to_slice.mean()


@pytest.mark.parametrize("refraction", [-0.4, 0.7])
def test_refraction_moves_an_edge_towards_its_darker_side(refraction):
    profile = image(STEP, blur=2, refraction=refraction)[0, 0].astype(float)
    assert ((profile - 1000) / 1000).sum() == pytest.approx(128 + refraction, abs=0.02)


def test_a_smear_blurs_only_the_edges_that_cross_it():
    looks = Appearance.of(recipe_of(), GreyScale(1000, 1000))
    looks.smear[:] = 0, 3
    across, along = (
        render(torch.from_numpy(shade_codes(labels, labels * 0))[None], looks, np.random.default_rng(0))[0, 0]
        for labels in (STEP, STEP.swapaxes(1, 2))
    )
    np.testing.assert_allclose(across[0, 120:136], ndimage.gaussian_filter1d(STEP[0, 0] - 1.0, 3)[120:136], atol=0.01)
    assert along[128, 0] - along[127, 0] > 0.7
