import numpy as np
import pytest

from napari_synthseg.analysis.scores import score
from napari_synthseg.errors import InputError
from napari_synthseg.progress import finish
from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.compare import compare, values_in
from napari_synthseg.workflow.paint import Paint

SHAPE = (20, 270, 30)


@pytest.mark.parametrize("blank", [Paint, lambda shape: np.zeros(shape, np.int64)])
def test_scores_and_slices_along_every_axis(blank):
    labels = np.random.default_rng(0).integers(1, 4, SHAPE, dtype=np.uint8)
    truth = blank(SHAPE)
    assert finish(compare(Volume(labels), Volume(truth))) is None
    truth[3, 240:270, 2:20], truth[1:15, 260, 5:25], truth[5:18, 10:40, 28] = 1, 2, 3
    comparison = finish(compare(Volume(labels), Volume(truth)))
    assert comparison.scores == score(labels, np.asarray(truth))
    assert comparison.slices == [(0, 3), (1, 260), (2, 28)]
    assert comparison.threshold is None


def test_thresholds_lie_midway_between_the_greys():
    truth, scan = Volume(np.array([[[1, 1, 1, 2, 2, 0]]])), Volume(np.array([[[90, 100, 20, 10, 30, 500]]]))
    assert finish(compare(truth, truth, scan)).threshold.accuracy == 4 / 5  # at 45
    assert finish(compare(truth, truth, scan, {1: 180, 2: 10})).threshold.accuracy == 3 / 5  # at 95


def test_a_scan_is_not_taken_for_labels():
    assert finish(values_in(Volume(np.array([[[255.0, 0, 128]]])))) == [0, 128, 255]
    for greys in np.arange(100), np.array([0.5]), np.array([np.nan]):
        with pytest.raises(InputError, match="not labels"):
            finish(values_in(Volume(greys.reshape(1, 1, -1))))
