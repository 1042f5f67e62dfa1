"""Edits to a recipe's phases that keep everything which names them in step."""

from collections.abc import Mapping, Sequence
from typing import Any

from napari_synthseg.recipe import Recipe, parse_recipe
from napari_synthseg.recipe.recipe import PALETTE


def starting_recipe(dimensions: int) -> Recipe:
    phases = [{"name": "matrix", "shape": "matrix"}, {"name": "particles", "shape": "particle"}]
    return parse_recipe({"dimensions": dimensions, "phase": phases})


def with_values(recipe: Recipe, **values: Any) -> Recipe:
    return parse_recipe(recipe.model_dump() | values)


def with_phase_values(recipe: Recipe, index: int, **values: Any) -> Recipe:
    """A value that the user sets replaces its estimate, which for a size would otherwise win."""
    plain, name = recipe.model_dump(), recipe.names[index]
    plain["phases"][index].update(values)
    if estimate := plain["estimates"]["phase"].get(name):
        estimate.update(dict.fromkeys(estimate.keys() & values.keys()))
    return _parsed(plain, {name: name for name in recipe.names} | {name: values.get("name", name)})


def with_new_phase(recipe: Recipe) -> Recipe:
    taken = {name.casefold() for name in recipe.names}
    numbers = range(len(taken) + 1, 2 * len(taken) + 2)
    name = next(f"phase {number}" for number in numbers if f"phase {number}" not in taken)
    colour = next((colour for colour in PALETTE if colour not in recipe.colours), None)
    return with_values(recipe, phases=[*recipe.phases, {"name": name, "shape": "particle", "colour": colour}])


def without_phase(recipe: Recipe, index: int) -> Recipe:
    """The other phases keep their colours."""
    plain = _coloured(recipe, recipe.colours)
    del plain["phases"][index]
    return _parsed(plain, {phase["name"]: phase["name"] for phase in plain["phases"]})


def restyled(recipe: Recipe, like: Recipe) -> Recipe:
    """With the names and colours of another recipe that has the same phases in the same order."""
    plain = _coloured(recipe, [phase.colour for phase in like.phases])
    for phase, name in zip(plain["phases"], like.names, strict=True):
        phase["name"] = name
    return _parsed(plain, dict(zip(recipe.names, like.names, strict=True)))


def _coloured(recipe: Recipe, colours: Sequence[str | None]) -> dict[str, Any]:
    plain = recipe.model_dump()
    plain["phases"] = [phase | {"colour": colour} for phase, colour in zip(plain["phases"], colours, strict=True)]
    return plain


def _parsed(plain: dict[str, Any], names: Mapping[str, str]) -> Recipe:
    """`names` gives the new name of each phase that remains."""
    for phase in plain["phases"]:
        if phase["avoid"]:
            phase["avoid"] = [names[name] for name in phase["avoid"] if name in names]
    estimates = plain["estimates"]["phase"]
    plain["estimates"]["phase"] = {names[name]: estimate for name, estimate in estimates.items() if name in names}
    return parse_recipe(plain)
