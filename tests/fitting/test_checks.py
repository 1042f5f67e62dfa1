import numpy as np
import pytest
import torch
from scipy import ndimage

from napari_synthseg import Volume
from napari_synthseg.fitting.boundaries import diameter_biases
from napari_synthseg.fitting.checks import check_clicks, check_confusion, check_unfamiliar
from napari_synthseg.fitting.unfamiliar import regions, unfamiliar
from napari_synthseg.progress import Progress, finish
from napari_synthseg.recipe import Imaging
from napari_synthseg.workflow.fit import fit

WAITING = Progress("")


def survey_of(discs, scan=None, clicks=None):
    return finish(fit(scan or discs.scan, discs.recipe, clicks or discs.clicks)).survey


def test_a_sound_job_has_no_warning_and_reports_its_unseen_clicks(discs_result):
    (finding,) = discs_result.findings
    assert "9 of the 9 clicks" in finding.message and not finding.warning


def test_a_wrong_click_is_pointed_out(discs, discs_result):
    wrong = discs.clicks[-1]._replace(phase="bright")
    survey = survey_of(discs, clicks=[*discs.clicks, wrong])
    (finding,) = finish(check_clicks(discs.recipe, survey, discs_result.model.network, np.ones(31, bool), WAITING))
    assert finding.point == wrong[1:] and "looks like dark" in finding.message


def test_a_forgotten_crack_is_pointed_out(discs, discs_result):
    image = discs.scan.read().copy()
    image[0, 119:122, 40:200] = 0
    clicks = [click for click in discs.clicks if abs(click.y - 120) > 4]
    survey = survey_of(discs, Volume(image), clicks)
    findings = finish(check_unfamiliar(survey, discs_result.model, WAITING))
    assert findings and all(118 <= finding.point[1] <= 122 for finding in findings)


@pytest.mark.parametrize("depth", [1, 12])
def test_a_phase_between_two_greys_is_marked_but_not_edges_shading_or_the_surface(discs, discs_result, depth):
    card = discs_result.model.card
    y, x = np.ogrid[:240, :256]
    labels = np.tile(np.where(x < 128, 2, 3) * (np.hypot(y - 120, x - 128) < 110), (depth, 1, 1)).astype(np.uint8)
    image = np.array([0, 110.0, 170, 60])[labels]
    image[:, 100:112, 60:72] = 115
    image = ndimage.gaussian_filter(image, 1.2) + y / 6 + np.random.default_rng(0).normal(0, 3, image.shape)
    greys = card.grey_scale.apply(image) * (labels > 0)
    assert not unfamiliar(greys, labels, card).any()  # it has the grey of the matrix
    card = card.model_copy(update={"recipe": with_matrix_grey(card.recipe, 60)})
    ((point, size),) = regions(unfamiliar(greys, labels, card), np.s_[0:depth, 1000:1240, 0:256]).items()
    assert np.abs(np.subtract(point[1:], (1105.5, 65.5))).max() < 2 and 60 < size / depth <= 144


def test_a_wide_forgotten_phase_does_not_pass_for_shading(discs_result):
    card, image = discs_result.model.card, np.random.default_rng(0).normal(110, 6, (1, 300, 300))
    image[:, 80:220, 80:220] += 140
    marked = unfamiliar(card.grey_scale.apply(image), np.ones(image.shape, np.uint8), card)
    assert marked[:, 82:218, 82:218].all() and marked.sum() <= 142**2


def with_matrix_grey(recipe, grey):
    return recipe.model_copy(
        update={"phases": (recipe.phases[0].model_copy(update={"grey": (grey,)}), *recipe.phases[1:])}
    )


def test_phases_that_look_the_same_are_named(discs, discs_result):
    truth = torch.from_numpy(discs.truth.read()[None]).long() - 1
    greys = discs_result.model.card.grey_scale.apply(discs.scan.read())
    network = discs_result.model.network
    assert not check_confusion(discs.recipe, network, torch.from_numpy(greys[None]), truth)
    (finding,) = check_confusion(discs.recipe, network, torch.from_numpy(np.abs(greys)[None]), truth)
    assert "bright and dark cannot be told apart" in finding.message


@pytest.mark.parametrize(
    ("size", "fringes", "why"),
    [
        ((15, 16), (6,), "towards the size that you gave"),
        ((15, 16), (0, 0, 0, -2), "towards the size that you gave"),
        ((15, 16), (0,), None),
        ((7, 8), (6,), "for refraction alone"),
        ((19, 20), (6,), "for refraction alone"),  # refraction never shrinks the denser phase
    ],
)
def test_edges_follow_a_given_diameter_only_within_the_doubt_that_fringes_leave(
    discs, discs_result, size, fringes, why
):
    recipe = discs_result.model.recipe
    phases = (
        recipe.phases[0],
        recipe.phases[1].model_copy(update={"size": size, "shape": "fibre", "orientation": "z"}),
    )
    recipe = recipe.model_copy(
        update={"phases": (*phases, recipe.phases[2]), "imaging": Imaging(fringes=fringes, blur=1.2)}
    )
    biases, findings = diameter_biases(recipe, survey_of(discs), discs_result.model.network, np.random.default_rng(0))
    if why:
        assert biases[1] < -0.5 and why in findings[0].message
    else:
        assert not biases.any() and not findings


@pytest.mark.parametrize(("given", "move"), [(15.2, -1), (17.2, 1), (8, 0), (24, 0)])
def test_dark_fibres_follow_a_credible_diameter_either_way(discs, discs_result, given, move):
    recipe = discs_result.model.recipe
    fibre = recipe.phases[2].model_copy(update={"size": (given, given), "shape": "fibre", "orientation": "z"})
    recipe = recipe.model_copy(
        update={"phases": (*recipe.phases[:2], fibre), "imaging": Imaging(fringes=(6,), blur=1.2)}
    )
    biases, (finding,) = diameter_biases(recipe, survey_of(discs), discs_result.model.network, np.random.default_rng(0))
    assert np.sign(biases[2]) == move and finding.warning == (not move), finding
