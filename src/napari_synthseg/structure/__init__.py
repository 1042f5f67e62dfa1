"""From a recipe to a phase map, in numba."""
