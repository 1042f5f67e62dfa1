import numpy as np
import pytest
import torch

from napari_synthseg import Volume
from napari_synthseg.fitting.boundaries import boundary_biases
from napari_synthseg.fitting.checks import check_clicks, check_confusion, check_unfamiliar
from napari_synthseg.fitting.windows import Window
from napari_synthseg.inference.views import log_probabilities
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
    findings = finish(check_unfamiliar(discs.recipe, survey, discs_result.model.network, WAITING))
    assert findings and all(118 <= finding.point[1] <= 122 for finding in findings)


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
    job = boundary_biases(recipe, survey_of(discs), discs_result.model.network, [], np.random.default_rng(0), WAITING)
    biases, findings = finish(job)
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
    job = boundary_biases(recipe, survey_of(discs), discs_result.model.network, [], np.random.default_rng(0), WAITING)
    biases, (finding,) = finish(job)
    assert np.sign(biases[2]) == move and finding.warning == (not move), finding


def test_edges_follow_strokes(discs, discs_result):
    survey, network = survey_of(discs), discs_result.model.network
    greys = survey.greys[0]
    wider = (log_probabilities(network, greys) + np.array([0, 3, 0])[:, None, None, None]).argmax(axis=0) + 1
    job = boundary_biases(discs.recipe, survey, network, [Window(greys, wider)], np.random.default_rng(0), WAITING)
    biases, _ = finish(job)
    assert biases[1] - biases[0] == pytest.approx(3, abs=1)


def test_one_sided_strokes_do_not_let_a_phase_run_away(discs, discs_result):
    survey, network = survey_of(discs), discs_result.model.network
    logs = log_probabilities(network, survey.greys[0])
    # Bright is painted where the network is all but sure of matrix, and matrix only where it is quite sure.
    lead = logs[1] - logs[0]
    labels = np.select([(lead > -7) & (lead < 0), lead > 5, lead < -9], [2, 2, 1])
    job = boundary_biases(
        discs.recipe, survey, network, [Window(survey.greys[0], labels)], np.random.default_rng(0), WAITING
    )
    before, after = (
        np.mean((logs + biases[:, None, None, None]).argmax(axis=0) == 1)
        for biases in (0 * logs[:, 0, 0, 0], finish(job)[0])
    )
    assert before < after < 1.6 * before
