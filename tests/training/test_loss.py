import math

import pytest
import torch

from napari_synthseg.training.loss import dense_loss, marked_loss


def test_each_patch_counts_alike_however_many_marks_it_has():
    logits = torch.tensor([0.25, 0.75]).log().view(1, 2, 1, 1, 1).expand(3, 2, 1, 1, 4)
    labels = torch.tensor([[1, 0, 0, 0], [2, 2, 2, 0], [0, 0, 0, 0]], dtype=torch.uint8).view(3, 1, 1, 4)
    assert marked_loss(logits, labels).item() == pytest.approx(-(math.log(0.25) + math.log(0.75)) / 3)


def test_an_undecided_network_costs_its_cross_entropy_and_half_its_dice():
    targets = (torch.arange(400) < 100).long().view(1, 1, 20, 20)
    dice = (300 + 100) / (300 + 200 + 100), (100 + 100) / (100 + 200 + 100)
    assert dense_loss(torch.zeros(1, 2, 1, 20, 20), targets).item() == pytest.approx(
        math.log(2) + (1 - sum(dice) / 2) / 2
    )


@pytest.mark.parametrize("loss", [dense_loss, marked_loss])
def test_no_loss_waits_for_a_value(loss):
    """Tensors on the meta device have no values, so whatever would make a GPU wait fails on it."""
    with torch.device("meta"):
        assert loss(torch.zeros(2, 3, 4, 4, 4), torch.zeros(2, 4, 4, 4, dtype=torch.long)).shape == ()
