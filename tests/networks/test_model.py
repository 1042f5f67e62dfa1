import json

import pytest
import safetensors.torch
import torch

from napari_synthseg import InputError, read_model, write_model
from napari_synthseg.networks.device import choose_device


def test_a_model_file_keeps_everything(tmp_path, discs_result):
    write_model(tmp_path / "m", discs_result.model)
    model = read_model(tmp_path / "m")
    assert model.card == discs_result.model.card
    assert (model.card.format, model.card.seed, model.recipe.known_voxel_size) == (1, 0, (2, 2, 2))
    assert [key.name for key in model.phases] == ["matrix", "bright", "dark"]
    torch.testing.assert_close(model.network.state_dict(), discs_result.model.network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "newer napari-synthseg"), ({"widths": [10**6]}, "damaged"), ({"widths": [8, 8]}, "damaged")],
)
def test_a_card_that_cannot_be_right_is_refused(tmp_path, discs_result, change, message):
    card = json.dumps(json.loads(discs_result.model.card.model_dump_json()) | change)
    weights = {name: weight.contiguous() for name, weight in discs_result.model.network.state_dict().items()}
    safetensors.torch.save_file(weights, tmp_path / "m", {"napari-synthseg": card})
    with pytest.raises(InputError, match=message):
        read_model(tmp_path / "m")


def test_other_files_are_refused(tmp_path, discs_result):
    torch.save({"weights": torch.ones(1)}, tmp_path / "pickle")
    safetensors.torch.save_file({"weights": torch.ones(1)}, tmp_path / "foreign")
    write_model(tmp_path / "cut", discs_result.model)
    (tmp_path / "cut").write_bytes((tmp_path / "cut").read_bytes()[:-100])
    for name, message in {
        "pickle": "not a model",
        "foreign": "not a napari",
        "cut": "damaged",
        "gone": "no model",
    }.items():
        with pytest.raises(InputError, match=message):
            read_model(tmp_path / name)


def test_a_device_that_does_not_work_is_refused():
    with pytest.raises(InputError, match="'cuda:99' cannot be used"):
        choose_device("cuda:99")
