import pytest
import torch

from napari_synthseg.networks.architectures import PAPER_WIDTHS, build_network


def test_the_wood_unet_has_the_paper_s_size():
    with torch.device("meta"):
        network = build_network("wood-unet", 3, 2, PAPER_WIDTHS["wood-unet"])
        assert network(torch.zeros(1, 1, 588, 588)).shape == (1, 2, 1, 404, 404)
    assert sum(weight.numel() for weight in network.parameters()) // 100_000 == 77


def test_the_triple_unet_sums_three_members_that_each_keep_one_axis_whole():
    network = build_network("triple-unet", 3, 4, (2, 2, 2)).eval()
    greys, deepest = torch.randn(1, 8, 8, 8), []
    for unet in network.unets:
        unet.bottom.register_forward_hook(lambda _, __, features: deepest.append(features.shape[2:]))
    members = network.members(greys)
    assert deepest == [(8, 2, 2), (2, 8, 2), (2, 2, 8)]
    torch.testing.assert_close(network(greys), sum(members))


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_skip_adds_the_step_s_input_and_appends_its_output(dimensions):
    network, seen = build_network("single-unet", dimensions, 3, (4, 8)).eval(), {}
    for name, layer in {"down": network.encode[0], "up": network.decode[0], "head": network.head}.items():
        layer.register_forward_hook(lambda _, taken, given, name=name: seen.update({name: (taken[0], given)}))
    greys = torch.randn(2, *network.along_axes(8))
    assert network(greys).shape == (2, 3, *greys.shape[1:])
    torch.testing.assert_close(seen["head"][0], torch.cat([seen["up"][1] + seen["down"][0], seen["down"][1]], 1))
