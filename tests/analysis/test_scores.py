import numpy as np
import pytest

from napari_synthseg.analysis.error_maps import error_map, false_positives
from napari_synthseg.analysis.scores import confusion_matrix, score
from napari_synthseg.errors import InputError

TRUTH = np.array([0, 0, 1, 1, 1, 1, 2, 2, 2, 2], np.uint8)
LABELS = np.array([1, 3, 1, 1, 1, 0, 2, 2, 1, 3], np.uint8)


def test_unpainted_truth_is_ignored_and_a_predicted_zero_is_a_miss():
    scores = score(LABELS, TRUTH)
    assert [(p.label, p.dice, p.iou) for p in scores.phases] == [(1, 6 / 8, 3 / 5), (2, 4 / 6, 2 / 4)]
    assert [(p.true_fraction, p.predicted_fraction) for p in scores.phases] == [(0.5, 0.5), (0.5, 0.25)]
    assert (scores.accuracy, scores.mean_dice, scores.mean_iou) == pytest.approx((5 / 8, 17 / 24, 0.55))


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "i4", "i8"])
def test_counts_match_a_direct_count_and_add_up_over_slabs(dtype):
    labels, truth = np.random.default_rng(0).choice([0, 1, 2, 255], (2, 7, 200, 201)).astype(dtype)
    expected = np.zeros((256, 256), int)
    np.add.at(expected, (truth, labels), 1)
    assert np.array_equal(confusion_matrix(labels, truth), expected)
    assert np.array_equal(confusion_matrix(labels[:3], truth[:3]) + confusion_matrix(labels[3:], truth[3:]), expected)


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        (TRUTH[1:], r"shape \(10,\) and the truth \(9,\)"),
        (TRUTH / 2, "truth must be whole numbers"),
        (TRUTH * 0, "truth is empty"),
        (TRUTH.astype(int) * 128, "from 0 to 256"),
        (TRUTH.astype("i1") - 1, "from -1 to 1"),
    ],
)
def test_an_unusable_truth_is_refused(truth, cause):
    with pytest.raises(InputError, match=cause):
        score(LABELS, truth)


def test_error_maps_cover_painted_voxels_only():
    assert error_map(LABELS, TRUTH, 1).tolist() == [0, 0, 1, 1, 1, 3, 0, 0, 2, 0]
    assert error_map(LABELS, TRUTH, 1).dtype == np.uint8
    assert false_positives(LABELS, TRUTH, 1).tolist() == [0, 0, 0, 0, 0, 0, 0, 0, 2, 0]
