from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_synthseg.fitting.marks import Marks
from napari_synthseg.fitting.windows import Window
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.progress import finish
from napari_synthseg.training import patch_sets
from napari_synthseg.training.augmentation import disturbed, rotated
from napari_synthseg.training.descent import Descent
from napari_synthseg.training.patch_sets import split, synthetic_sets
from napari_synthseg.training.schedule import paper_schedule
from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.volume_sets import VOLUMES, volume_shape


def test_the_whole_schedule_is_the_first_paper_s():
    schedule = paper_schedule("triple-unet", 1, 3)
    assert (schedule.part * schedule.parts, schedule.checks, volume_shape(schedule)) == (48, 50, (512, 512, 512))
    rates = [schedule.rate_at(update) for update in (0, 92, 93, schedule.updates - 1)]
    assert rates == pytest.approx([1e-4, 1e-4, 0.9e-4, 1e-4 * 0.9**49])
    volume = Volume(np.broadcast_to(np.uint8(1), (512, 512, 512)))
    sets = synthetic_sets([(volume, volume)] * VOLUMES, GreyScale(), schedule, np.random.default_rng(0))
    assert (len(sets.training), len(sets.validation)) == (4465, 638)
    assert {patch.start[0] for patch in sets.training} == set(range(0, 449, 56))


@pytest.mark.parametrize(("network", "whole"), [("single-unet", 50 * 4465), ("wood-unet", 30 * 0.7 * 14_010)])
@pytest.mark.parametrize("fraction", [1, 0.3, 0.02, 0.001])
def test_a_fraction_is_that_share_of_the_paper_s_patches(network, whole, fraction):
    schedule = paper_schedule(network, fraction, 3)
    assert schedule.patches == pytest.approx(fraction * whole, rel=0.005) and schedule.part <= 2
    assert schedule.validated / schedule.checks >= 24


def test_a_batch_in_parts_moves_the_weights_as_a_whole_one_does():
    inputs = torch.linspace(-1, 2, 16).view(8, 2)

    def trained(parts):
        torch.manual_seed(0)
        layer = torch.nn.Linear(2, 1)
        descent = Descent(layer, replace(paper_schedule("wood-unet", 1, 2), parts=parts))
        for part in inputs.chunk(parts) * 3:
            descent.descend(0.1 * layer(part).square().mean())
        return layer.weight

    torch.testing.assert_close(trained(4), trained(1))


def test_the_four_augmentations_span_the_paper_s_ranges():
    rng, image = np.random.default_rng(0), np.full((1, 64, 64), 127.5, np.float32)
    flat = np.array([disturbed(image, 0, 255, rng) for _ in range(300)])
    assert np.quantile(flat.mean((1, 2, 3)) / 127.5, [0, 1]) == pytest.approx([0.9, 1.1], abs=0.015)
    assert np.quantile(flat.std((1, 2, 3)), [0, 1]) == pytest.approx([0, 8.5], abs=1)
    image[..., :32], image[..., 32:] = 0, 200
    rows = np.array([disturbed(image, 0, 255, rng)[0].mean(0) for _ in range(300)])
    steps = rows[:, 40:].mean(1) - rows[:, :24].mean(1)
    assert np.quantile(steps / 200, [0, 1]) == pytest.approx([0.81, 1.21], abs=0.03)
    assert np.quantile((rows[:, 32] - rows[:, 31]) / steps, [0, 1]) == pytest.approx([0.4, 1], abs=0.03)


def test_five_rotations_differ_and_keep_labels_on_their_greys():
    labels = np.ones((1, 60, 60), np.uint8)
    labels[0, 15:30, 20:45] = 2
    turns = [rotated(Window(labels.astype(np.float32), labels), turn, square_pixels=True) for turn in range(5)]
    assert len({labels.tobytes() for _, labels in turns}) == 5
    assert all(np.mean((greys.round() == labels)[labels > 0]) > 0.99 for greys, labels in turns)


def test_dense_labels_are_thinned_alike_in_all_slices_and_a_dab_is_kept(monkeypatch):
    monkeypatch.setattr(patch_sets, "_MARKS_A_PHASE", 4000)
    labels = np.ones((100, 50, 50), np.uint8)
    labels[0, 0, :3] = 2
    marks = finish(patch_sets.even_marks(Volume(labels)))
    assert len(marks) < 4200 and np.count_nonzero(marks.labels == 2) == 3
    assert np.bincount(marks.points[:, 0] // 25) / len(marks) == pytest.approx([0.25] * 4, abs=0.03)


def marks_of(labels):
    return Marks(np.argwhere(labels), labels[labels > 0])


def test_whole_slices_are_split_by_slice_and_one_slice_by_region():
    labels = np.zeros((20, 10, 10), np.uint8)
    labels[::2] = np.arange(10) % 2 + 1
    assert [region[0] for region in split(marks_of(labels), labels.shape, 0.7)] == [slice(0, 14), slice(14, 20)]
    assert [region[1] for region in split(marks_of(labels[:1]), (1, 10, 10), 0.7)] == [slice(0, 7), slice(7, 10)]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9), st.integers(0, 9), st.integers(1, 3)), min_size=1))
def test_a_split_shares_no_voxel_and_leaves_training_every_phase(dabs):
    labels, covered = np.zeros((2, 4, 10, 10), np.uint8)
    for *point, label in dabs:
        labels[tuple(point)] = label
    regions = split(marks_of(labels), labels.shape, 0.7)
    for region in regions:
        covered[region] += 1
    assert (covered == 1).all() and all(labels[region].any() for region in regions)
    assert set(labels[regions[0]].ravel()) - {0} == set(labels.ravel()) - {0}
