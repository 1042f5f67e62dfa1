"""What the user says about a material: frozen models of the recipe and the clicks."""

from napari_synthseg.recipe.clicks import Click, read_clicks, write_clicks
from napari_synthseg.recipe.look import Imaging
from napari_synthseg.recipe.recipe import Estimates, Phase, PhaseEstimate, Recipe
from napari_synthseg.recipe.toml import parse_recipe, preset_names, read_recipe, write_recipe

__all__ = [
    "Click",
    "Estimates",
    "Imaging",
    "Phase",
    "PhaseEstimate",
    "Recipe",
    "parse_recipe",
    "preset_names",
    "read_clicks",
    "read_recipe",
    "write_clicks",
    "write_recipe",
]
