"""Recipes as TOML files, and the presets that ship as such files."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike, replacing
from napari_synthseg.recipe.look import Imaging
from napari_synthseg.recipe.recipe import FORMAT, Phase, Recipe

PRESETS = Path(__file__).parent / "presets"
MAX_BYTES = 1_000_000

_KEYS = [*Recipe.model_fields.keys() - {"phases"}, "phase", *Phase.model_fields, *Imaging.model_fields]
_ESTIMATES_NOTE = """
# Estimated from the scan, and made afresh each time that this recipe is fitted to one.
# To fix a value, copy it into its [[phase]] or into [imaging] above.
"""


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_recipe(source: PathLike) -> Recipe:
    """Read a TOML file, or the preset of that name."""
    path = Path(source)
    if not path.is_file():
        if str(source) not in preset_names():
            raise InputError(f"{source} is neither a recipe file nor a preset ({', '.join(preset_names())}).")
        path = PRESETS / f"{source}.toml"
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a recipe: it is larger than {MAX_BYTES:,} bytes.")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
    return parse_recipe(values, origin=str(path))


def parse_recipe(values: dict[str, Any], *, origin: str = "The recipe") -> Recipe:
    """Check plain values, and word any fault for the person who typed them."""
    if isinstance(version := values.get("format"), int) and version > FORMAT:
        raise InputError(f"{origin} has format {version}, which needs a newer napari-synthseg.")
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(f"{origin}: {_describe(dict(fault))}") from error


def recipe_text(recipe: Recipe) -> str:
    given = recipe.model_dump(by_alias=True, exclude_defaults=True)
    phases, estimates = given.pop("phase"), given.pop("estimates", None)
    text = tomli_w.dumps({"format": FORMAT, "dimensions": recipe.dimensions} | given)
    text += "".join("\n[[phase]]\n" + tomli_w.dumps(phase) for phase in phases)
    if estimates:
        text += _ESTIMATES_NOTE + tomli_w.dumps({"estimates": estimates})
    # tomli_w gives each number of a list its own line. Strings escape their newlines, so these match only lists.
    return text.replace("[\n    ", "[").replace(",\n    ", ", ").replace(",\n]", "]")


def write_recipe(path: PathLike, recipe: Recipe) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(recipe_text(recipe), encoding="utf-8")


def _describe(fault: dict[str, Any]) -> str:
    place = [str(part + 1) if isinstance(part, int) else part for part in fault["loc"]]
    if fault["type"] == "extra_forbidden":
        *place, key = place
        problem = f"unknown key {key!r}."
        problem += "".join(
            f" Did you mean {near!r}?" for near in difflib.get_close_matches(key, _KEYS, 1) if near != key
        )
    elif isinstance(fault["input"], dict | list | tuple):
        problem = fault["msg"].removeprefix("Value error, ") + "."
    else:
        problem = f"{fault['msg']}, not {fault['input']!r}."
    return f"{' '.join(place)}: {problem}" if place else problem
