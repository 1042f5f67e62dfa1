import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_synthseg import InputError
from napari_synthseg.recipe import Estimates, Imaging, PhaseEstimate, parse_recipe, read_recipe, write_recipe

SMALLEST = """dimensions = 2
[[phase]]
name = "resin"
shape = "matrix"
[[phase]]
name = "glass"
shape = "fibre"
size = 8
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "r.toml").write_bytes(text.encode(encoding))
    return read_recipe(tmp_path / "r.toml")


def test_the_smallest_recipe_reads_the_same_from_windows(tmp_path):
    recipe = read(tmp_path, SMALLEST)
    assert (recipe.dimensions, recipe.names, recipe.phases[1].size) == (2, ("resin", "glass"), (8, 8))
    assert read(tmp_path, SMALLEST.replace("\n", "\r\n"), "utf-8-sig") == recipe
    assert read(tmp_path, SMALLEST.replace('"fibre"', '"Fiber "')) == recipe


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size", "sise", "phase 2: unknown key 'sise'. Did you mean 'size'"),
        ('shape = "fibre"', 'shap = "fibre"', "unknown key 'shap'"),
        ('"fibre"', '"rod"', "phase 2 shape: .*not 'rod'"),
        ("8", "-8", "phase 2 size.*greater than 0"),
        ("8", "nan", "phase 2 size"),
        ('"glass"', '"Resin"', "two phases are called"),
        ('"fibre"', '"matrix"', "only one phase can be the matrix"),
        ("dimensions = 2", "format = 2", "newer napari-synthseg"),
        ("dimensions = 2", "dimensions = ", "not TOML"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, SMALLEST.replace(old, new))


def test_an_unknown_name_lists_the_presets():
    with pytest.raises(InputError, match=r"neither a recipe file nor a preset.*wood-early"):
        read_recipe("wood")


def test_given_values_beat_estimates_except_for_the_size(tmp_path):
    estimate = PhaseEstimate(size=(5, 6), fraction=0.4, grey=(90,))
    estimates = Estimates(imaging=Imaging(blur=2, noise=(3,)), phase={"glass": estimate})
    merged = read(tmp_path, SMALLEST + "fraction = 0.1\n[imaging]\nblur = 1").with_estimates(estimates).merged()
    glass = merged.phases[1]
    assert (glass.size, glass.fraction, glass.grey) == ((5, 6), 0.1, (90,))
    assert (merged.imaging.blur, merged.imaging.noise) == (1, (3,))


def test_spacing_is_in_the_unit_of_the_sizes(tmp_path):
    assert read(tmp_path, "voxel_size = [6, 2, 2]\n" + SMALLEST).spacing == (3, 1, 1)
    assert read(tmp_path, 'voxel_size = 2\nunit = "um"\n' + SMALLEST).spacing == (2, 2, 2)
    with pytest.raises(InputError, match="voxel size is unknown"):
        _ = read(tmp_path, 'unit = "um"\n' + SMALLEST).spacing


@settings(max_examples=40, derandomize=True, deadline=None)
@given(name=st.text(min_size=1, max_size=20), greys=st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=4))
def test_any_name_and_greys_survive_a_file(tmp_path_factory, name, greys):
    phases = [{"name": name, "shape": "blob", "grey": greys}, {"name": "the rest of the material", "shape": "matrix"}]
    recipe = parse_recipe({"phase": phases, "estimates": {"phase": {name: {"grey": greys, "fraction": 0.25}}}})
    path = tmp_path_factory.getbasetemp() / "any.toml"
    write_recipe(path, recipe)
    assert read_recipe(path) == recipe


@settings(max_examples=150, derandomize=True, deadline=None)
@given(at=st.integers(0, len(SMALLEST)), cut=st.integers(0, 9), text=st.text('[]="#.,-e09 \n', max_size=5))
def test_a_damaged_recipe_is_read_or_refused_but_never_crashes(tmp_path_factory, at, cut, text):
    try:
        assert len(read(tmp_path_factory.getbasetemp(), SMALLEST[:at] + text + SMALLEST[at + cut :]).phases) == 2
    except InputError as error:
        assert "r.toml" in str(error)
