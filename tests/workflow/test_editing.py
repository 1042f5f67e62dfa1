import pytest

from napari_synthseg.errors import InputError
from napari_synthseg.recipe import parse_recipe
from napari_synthseg.workflow.editing import with_new_phase, with_phase_values, without_phase

RECIPE = parse_recipe(
    {
        "phase": [
            {"name": "resin", "shape": "matrix"},
            {"name": "glass", "shape": "fibre"},
            {"name": "pore", "shape": "sphere", "avoid": ["glass"]},
        ],
        "estimates": {"phase": {"glass": {"size": [3, 4], "grey": 200}}},
    }
)


def test_a_new_name_reaches_all_that_refers_to_the_phase():
    recipe = with_phase_values(RECIPE, 1, name="carbon")
    assert recipe.phases[2].avoid == ("carbon",) and recipe.merged().phases[1].grey == (200,)
    with pytest.raises(InputError, match="two phases"):
        with_phase_values(RECIPE, 1, name="Pore")


def test_a_typed_size_beats_the_estimate():
    assert with_phase_values(RECIPE, 1, size=9).merged().phases[1].size == (9, 9)


def test_phases_keep_their_colours_as_others_come_and_go():
    fewer = without_phase(RECIPE, 1)
    assert fewer.colours == RECIPE.colours[::2] and not fewer.phases[1].avoid and not fewer.estimates.phase
    more = with_new_phase(with_new_phase(fewer))
    assert len(set(more.colours)) == len(set(more.names)) == 4
