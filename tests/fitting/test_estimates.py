from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import ndimage

import napari_synthseg as synthseg
from napari_synthseg import Click, InputError, Volume
from napari_synthseg.fitting import marks
from napari_synthseg.fitting import survey as surveys
from napari_synthseg.fitting.boundaries import with_refraction
from napari_synthseg.fitting.first_guess import contradicted
from napari_synthseg.fitting.geometry import refit_geometry
from napari_synthseg.fitting.looks import refit_looks
from napari_synthseg.fitting.marks import grey_under, stroke_marks
from napari_synthseg.progress import Progress, finish
from napari_synthseg.recipe import Estimates, Imaging, PhaseEstimate, parse_recipe
from napari_synthseg.structure import build_structure
from napari_synthseg.workflow.fit import fit


def test_clicks_and_the_histogram_give_greys_fractions_and_noise(discs):
    fitted = synthseg.fit(discs.scan, discs.recipe, discs.clicks)
    assert fitted.phases == discs.recipe.phases
    phases, shares = fitted.merged().phases, np.bincount(discs.truth.read().ravel())[1:] / discs.truth.read().size
    np.testing.assert_allclose([np.median(phase.grey) for phase in phases], [110, 170, 60], atol=4)
    np.testing.assert_allclose([phase.fraction for phase in phases], shares, atol=0.03)
    assert fitted.estimates.imaging.noise[0] == pytest.approx(6, rel=0.2)


@pytest.mark.parametrize(("gain", "offset", "dtype"), [(100, -20_000, np.int16), (1e-6, 0, np.float32)])
def test_the_file_type_does_not_change_what_the_network_sees(discs, gain, offset, dtype):
    other = Volume((discs.scan.read().astype(float) * gain + offset).astype(dtype))
    first, second = (finish(fit(scan, discs.recipe, discs.clicks)).survey for scan in (discs.scan, other))
    np.testing.assert_allclose(second.greys, first.greys, atol=1e-4)
    np.testing.assert_allclose(second.click_greys, first.click_greys, atol=1e-4)


@pytest.mark.parametrize(
    ("fringe", "own", "greys_within"), [(0, False, 5), (1.5, False, 5), (0, True, 5), (1.5, True, 5.5)]
)
def test_a_segmentation_gives_back_blur_fringes_and_noise(discs, fringe, own, greys_within):
    ideal = np.array([0, 110.0, 170, 60])[discs.truth.read()[0]]
    blur, narrow, wide = (ndimage.gaussian_filter(ideal, width) for width in (1.5, 2, 4))
    scan = Volume((blur + fringe * (narrow - wide) + np.random.default_rng(0).normal(0, 4, ideal.shape))[None])
    recipe, survey = finish(fit(scan, discs.recipe, discs.clicks))
    refitted, _ = finish(refit_looks(recipe, survey, discs.truth.read()[None], Progress(""), own_fringes=own))
    imaging, phases = refitted.merged().imaging, refitted.merged().phases
    assert imaging.blur == pytest.approx(1.5, abs=0.2)
    np.testing.assert_allclose(imaging.fringes, [0, fringe, 0, 0, 0], atol=0.3)
    assert np.linalg.norm(imaging.noise) == pytest.approx(4, rel=0.1)
    np.testing.assert_allclose([np.median(phase.grey) for phase in phases], [110, 170, 60], atol=greys_within)


def test_fringes_round_one_phase_are_not_given_to_another(discs):
    truth = discs.truth.read()[0]
    blur = ndimage.gaussian_filter(np.array([0, 110.0, 170, 60])[truth], 1.5)
    narrow, wide = (ndimage.gaussian_filter(1.0 * (truth == 2), width) for width in (2, 4))
    scan = Volume((blur + 90 * (narrow - wide) + np.random.default_rng(0).normal(0, 4, truth.shape))[None])
    recipe, survey = finish(fit(scan, discs.recipe, discs.clicks))
    refitted = finish(refit_looks(recipe, survey, truth[None, None], Progress("")))[0].merged()
    shared = np.array(refitted.imaging.fringes[:3])
    bright, dark = (
        shared * contrast + phase.own_fringes for phase, contrast in zip(refitted.phases[1:], (60, -50), strict=True)
    )
    np.testing.assert_allclose([bright, dark], [[0, 90, 0], [0, 0, 0]], atol=20)
    assert np.linalg.norm(refitted.imaging.noise) == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize(("orientation", "clustering"), [("z", 0), ("xy", 0.9), (None, 0)])
def test_a_segmentation_corrects_size_and_finds_orientation_and_clustering(orientation, clustering):
    def recipe(**fibre):
        phases = [{"name": "m", "shape": "matrix"}, {"name": "f", "shape": "fibre", "fraction": 0.1} | fibre]
        return parse_recipe({"phase": phases}).with_estimates(Estimates(phase={"f": PhaseEstimate()}))

    rng = np.random.default_rng(0)
    real = recipe(size=5, orientation=orientation, clustering=clustering)
    labels = np.stack([build_structure(real.phases, (80, 80, 80), rng=rng).labels for _ in range(2)])
    fitted = recipe(size=9)
    for _ in range(2):
        fitted = finish(refit_geometry(fitted, labels, lambda structure: structure.labels, rng, Progress("")))
    estimate = fitted.estimates.phase["f"]
    assert estimate.size[0] == pytest.approx(5, rel=0.2)
    assert estimate.orientation == orientation
    if orientation != "z":  # parallel fibres repeat one small section, which is too little to measure it on
        assert (estimate.clustering > 0.5) == (clustering > 0.5)


def test_a_click_averages_only_the_object_under_it():
    image = np.where(np.arange(9) < 5, 10.0, 200.0) * np.ones((1, 9, 1))
    assert [grey_under(Volume(image), (0, 4, x), 2) for x in (4, 5)] == [10, 200]


def test_a_click_on_the_wrong_phase_is_left_out(discs):
    clicks = [*discs.clicks, discs.clicks[-1]._replace(phase="bright")]
    recipe, survey = finish(fit(discs.scan, discs.recipe, clicks))
    assert np.flatnonzero(contradicted(survey)).tolist() == [len(clicks) - 1]
    assert min(recipe.merged().phases[1].grey) > 150


def test_strokes_alone_are_enough(discs):
    phases = synthseg.fit(discs.scan, discs.recipe, strokes=discs.truth).merged().phases
    np.testing.assert_allclose([np.median(phase.grey) for phase in phases], [110, 170, 60], atol=10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"clicks": d.clicks[:20]}, "'dark' has no clicks"),
        (lambda d: {"clicks": [Click("dark", 0, 240, 0)]}, r"\(0, 240, 0\) lies outside"),
        (lambda d: {"clicks": [Click("dark", 0, -1, 0)]}, "lies outside"),
        (lambda d: {"scan": np.zeros((2, 240, 256)), "clicks": [Click("dark", None, 1, 1)]}, "need a z column"),
        (lambda d: {"scan": np.zeros((240, 256))}, "one flat grey"),
        (lambda d: {"strokes": np.zeros((5, 5))}, "strokes have the shape"),
        (lambda d: {"strokes": d.truth.read() * 2}, "hold the value 4"),
        (lambda d: {"recipe": d.recipe.model_copy(update={"dimensions": 3})}, "dimensions = 2"),
    ],
)
def test_bad_input_is_named(discs, change, message):
    with pytest.raises(InputError, match=message):
        synthseg.fit(**{"scan": discs.scan, "recipe": discs.recipe, "clicks": discs.clicks} | change(discs))


def test_a_fitted_recipe_brings_nothing_of_its_scan_to_the_next(discs):
    fitted = synthseg.fit(discs.scan, discs.recipe, discs.clicks)
    other = Volume(discs.scan.read() * 100.0, (7, 7, 7))
    assert synthseg.fit(other, fitted, discs.clicks) == synthseg.fit(other, discs.recipe, discs.clicks)
    assert synthseg.fit(other, fitted, discs.clicks).known_voxel_size == (7, 7, 7)


def test_a_slope_across_the_scan_is_shading_and_not_finer_noise(discs):
    slope = np.linspace(-40, 40, 256)
    recipe, survey = finish(fit(Volume(discs.scan.read() + slope), discs.recipe, discs.clicks))
    refitted, _ = finish(refit_looks(recipe, survey, discs.truth.read()[None], Progress("")))
    noise = refitted.estimates.imaging.noise
    assert noise[-1] == pytest.approx(slope.std(), rel=0.1)
    assert np.linalg.norm(noise[:-1]) == pytest.approx(6, rel=0.15)


def test_a_phase_that_is_nowhere_the_likeliest_keeps_its_most_likely_voxels(discs, monkeypatch):
    survey = finish(fit(discs.scan, discs.recipe, discs.clicks)).survey
    faint = torch.linspace(0, 0.4, 256).expand(1, 240, 256)
    monkeypatch.setattr(surveys, "probabilities", lambda *_: torch.stack([1 - faint, faint]))
    labels = finish(surveys.segment_survey(survey, SimpleNamespace(phases=2), Progress("")))[0, 0]
    assert (labels == 2).mean() == pytest.approx(0.8 * 0.2, abs=0.01)
    assert (labels[:, :210] == 1).all()


@pytest.mark.parametrize(("most", "factor"), [(1, 1), (0.55, 0.556 / 0.444), (0.01, 2)])
def test_a_finished_network_gives_a_faint_phase_bounded_help(discs, monkeypatch, most, factor):
    # Up to 0.55, the likeliest 19% of the voxels (0.7 of the mean) are those above 0.444.
    survey = finish(fit(discs.scan, discs.recipe, discs.clicks)).survey
    faint = torch.linspace(0, most, 256).expand(1, 240, 256)
    monkeypatch.setattr(surveys, "probabilities", lambda *_: torch.stack([1 - faint, faint]))
    biases = finish(surveys.faint_biases(survey, SimpleNamespace(phases=2), Progress("")))
    assert np.exp(biases) == pytest.approx([1, factor], rel=0.03)


@pytest.mark.parametrize(
    ("fringes", "size", "given", "expected"),
    [
        ((6, 3), (6, 30), None, 0.6),
        ((0.8,), (6, 30), None, None),  # sharpened, but with plain steps
        ((6, 3), (8, 10), None, None),  # the diameter decides
        ((6, 3), (6, 30), 0, 0),
    ],
)
def test_refraction_is_assumed_only_under_phase_contrast(fringes, size, given, expected):
    phases = [{"name": "m", "shape": "matrix"}, {"name": "f", "shape": "fibre", "size": size}]
    recipe = parse_recipe({"phase": phases, "imaging": {"refraction": given}})
    recipe = recipe.with_estimates(Estimates(imaging=Imaging(blur=2, fringes=fringes)))
    assert with_refraction(recipe).merged().imaging.refraction == expected


@pytest.mark.parametrize(("shape", "grey", "expected"), [("fibre", 150, 0.6), ("fibre", 50, None), ("sphere", 50, 0.6)])
def test_no_refraction_is_guessed_for_dark_fibres(shape, grey, expected):
    phases = [
        {"name": "m", "shape": "matrix", "grey": 100},
        {"name": "f", "shape": shape, "grey": grey, "size": (6, 30)},
    ]
    recipe = parse_recipe({"phase": phases}).with_estimates(Estimates(imaging=Imaging(blur=2, fringes=(6, 3))))
    assert with_refraction(recipe).merged().imaging.refraction == expected


def test_dense_labels_are_thinned_alike_in_every_slice(discs, monkeypatch):
    monkeypatch.setattr(marks, "_KEPT", 6000)
    labels = np.ones((40, 50, 50), dtype=np.uint8)
    labels[0, 0, :5] = 2
    kept = finish(stroke_marks(Volume(labels), discs.recipe, labels.shape, np.random.default_rng(0)))
    assert np.bincount(kept.labels).tolist() == [0, 2000, 5]
    np.testing.assert_allclose(np.bincount(kept.points[:, 0] // 10), 500, rtol=0.15)


def test_wide_detail_is_left_over_for_training_only_far_from_edges(discs):
    truth, (y, x) = discs.truth.read()[0], np.indices((240, 256))
    truth = np.where(x < 128, truth, 1)
    ideal = ndimage.gaussian_filter(np.array([0, 110.0, 170, 60])[truth], 1.5)
    waves = 8 * np.sin(2 * np.pi * y / 40)
    scan = Volume((ideal + waves + np.random.default_rng(0).normal(0, 1, truth.shape))[None])
    recipe, survey = finish(fit(scan, discs.recipe, [click for click in discs.clicks if click.x < 120]))
    leftovers = finish(refit_looks(recipe, survey, truth[None, None], Progress("")))[1][0, 0] * survey.scale.width
    distance = ndimage.distance_transform_edt(truth == 1)
    far, near = (leftovers[part] @ waves[part] / (waves[part] @ waves[part]) for part in (distance > 20, distance == 1))
    assert far > 0.7 and near < 0.3
