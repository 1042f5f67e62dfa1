import numpy as np
import pytest

from napari_synthseg.fitting.windows import Window
from napari_synthseg.recipe import parse_recipe
from napari_synthseg.training.marked import overpainting
from napari_synthseg.training.patches import warped


def _bar(height, width):
    labels = np.ones((1, height, width), dtype=np.uint8)
    labels[:, height // 3 : 2 * height // 3] = 2
    return Window(labels.astype(np.float32), labels)


@pytest.mark.parametrize("size", [(96, 96), (96, 40), (20, 30)])
def test_warped_labels_stay_on_their_greys_in_a_window_of_any_size(size):
    rng = np.random.default_rng(0)
    for _ in range(20):
        greys, labels = warped(_bar(*size), (1, 64, 48), rng, turn=True)
        assert greys.shape == labels.shape == (1, 64, 48) and labels.dtype == np.uint8
        assert np.mean(greys.round() == labels) > 0.995


@pytest.mark.parametrize("turn", [True, False])
def test_only_square_pixels_are_turned(turn):
    rng = np.random.default_rng(0)
    patches = [warped(_bar(96, 96), (1, 64, 64), rng, turn=turn)[1] for _ in range(20)]
    assert [bool(np.diff(labels).any()) for labels in patches] == [turn] * 20


def test_warping_keeps_a_disc_round_in_an_oblong_window(monkeypatch):
    monkeypatch.setattr("napari_synthseg.training.patches._ZOOM", 0)
    y, x = np.ogrid[-40:40, -48:48]
    disc = (np.hypot(y, x) < 8).astype(np.uint8)[None]
    rng = np.random.default_rng(0)
    for _ in range(10):
        _, labels = warped(Window(disc.astype(np.float32), disc), (1, 64, 64), rng, turn=True)
        assert np.linalg.eigvalsh(np.cov(np.nonzero(labels[0]))) == pytest.approx([8**2 / 4] * 2, rel=0.12)


@pytest.mark.parametrize(("painted", "ratios"), [((5, 5), (5 / 9, 5)), ((18, 2), (1, 1)), ((500, 500), (1, 1))])
def test_paint_is_corrected_only_where_it_is_sparse_and_favours_a_phase(painted, ratios):
    phases = [{"name": "m", "shape": "matrix", "fraction": 0.9}, {"name": "s", "shape": "sphere", "fraction": 0.1}]
    labels = np.repeat([0, 1, 2], (30, *painted))[None, None]
    offsets = overpainting([Window(labels, labels)], parse_recipe({"dimensions": 2, "phase": phases}))
    assert offsets == pytest.approx(0.7 * np.log(ratios))
