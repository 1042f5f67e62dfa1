from dataclasses import replace

import numpy as np
import pytest

import napari_synthseg as synthseg
from napari_synthseg import InputError, Volume
from napari_synthseg.progress import finish
from napari_synthseg.volumes import PhaseKey
from napari_synthseg.workflow.train import prepare_training


def test_labels_are_imaged_as_they_are(discs):
    truth = discs.truth.read()
    image, labels = synthseg.generate(discs.recipe, geometry=replace(discs.truth, voxel_size=(3, 3, 3)))
    np.testing.assert_array_equal(labels.read(), truth)
    assert [np.median(image.read()[truth == label]) for label in (1, 2, 3)] == pytest.approx([60, 130, 200], abs=5)
    assert image.voxel_size == (3, 3, 3)


def test_names_decide_the_numbers_and_0_is_the_matrix(discs):
    keys = PhaseKey("dark", "#000000"), PhaseKey("bright", "#ffffff")
    painted = Volume(np.array([0, 0, 2, 1], np.int64)[discs.truth.read()], phases=keys)
    np.testing.assert_array_equal(synthseg.generate(discs.recipe, geometry=painted).labels.read(), discs.truth.read())


def test_a_larger_shape_is_mirrored(discs):
    labels = synthseg.generate(discs.recipe, (1, 240, 512), geometry=discs.truth).labels.read()
    np.testing.assert_array_equal(labels[..., :255:-1], discs.truth.read())


def test_training_draws_on_the_geometry(discs):
    stripes = np.broadcast_to(np.arange(400) // 8 % 3 + 1, (1, 400, 400))
    trainer = finish(prepare_training(discs.recipe, discs.scan, discs.clicks, geometry=Volume(stripes)))
    for patch in trainer._patches.batch(np.random.default_rng(0), "cpu")[1][:, 0].numpy():
        assert len(np.unique(patch)) == 3 and ((patch == patch[:1]).all() or (patch == patch[:, :1]).all())


def test_labels_that_do_not_suit_the_recipe_are_refused(discs):
    truth, sized = discs.truth.read(), discs.recipe.model_copy(update={"voxel_size": (1, 1, 1)})
    for message, (recipe, geometry) in {
        "no voxel of 'dark'": (discs.recipe, truth - 1),
        "holds 4": (discs.recipe, truth + 1),
        "holds 0.5": (discs.recipe, truth / 2),
        "dimensions = 2": (discs.recipe.model_copy(update={"dimensions": 3}), truth),
        "voxels are": (sized, Volume(truth, (2, 2, 2))),
    }.items():
        with pytest.raises(InputError, match=message):
            synthseg.generate(recipe, geometry=geometry)
