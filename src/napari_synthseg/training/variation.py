"""Random recipes round the fitted one, so that the network relies on the scan and not on what it was told."""

from dataclasses import replace

import numpy as np

from napari_synthseg.imaging.appearance import Appearance
from napari_synthseg.recipe import Phase, Recipe
from napari_synthseg.recipe.geometry import with_defaults


def varied_phases(recipe: Recipe, rng: np.random.Generator, k) -> list[Phase]:
    phases = with_defaults(recipe.merged().phases)
    fractions = np.array([phase.fraction or 0 for phase in phases]) * rng.lognormal(0, k("fvar", 0.35), len(phases))
    varied = []
    for phase, fraction in zip(phases, fractions / fractions.sum(), strict=True):
        update: dict[str, object] = {"fraction": None if phase.shape == "matrix" else float(fraction)}
        if phase.size:
            update["size"] = tuple((np.array(phase.size) * rng.lognormal(k("size", 0), k("svar", 0.2))).tolist())
        if recipe.phases[len(varied)].clustering is None:
            update["clustering"] = rng.uniform(0, k("cluster", 0.7))
        varied.append(phase.model_copy(update=update))
    return varied


def varied_looks(fitted: Appearance, count: int, rng: np.random.Generator, k, *, guessed: bool) -> Appearance:
    """While the recipe is only `guessed`, its blur and fringes are unknown, and range over all that scanners make."""
    looks = fitted.repeated(count)
    phases = looks.shades.shape[1]

    def factor(deviation: float, *shape: int) -> np.ndarray:
        return rng.lognormal(0, deviation, (count, *shape))

    def sometimes(chance: float) -> np.ndarray:
        return rng.random(count) < chance

    typical = np.median(fitted.shades[0], axis=1)
    gaps = np.sort(np.abs(typical[:, None] - typical), axis=1)[:, 1].clip(0.2, 1.5)
    shades = rng.permuted(looks.shades, axis=2)
    shades = typical[:, None] + (shades - typical[:, None]) * factor(0.2, phases, 1) * k("spread", 1)
    shades += rng.normal(0, k("gjit", 0.08), (count, phases, 1)) * gaps[:, None]
    shades = shades * factor(k("gain", 0.05), 1, 1) + rng.normal(0, k("offset", 0.05), (count, 1, 1))

    fringes = looks.fringes * factor(k("frvar", 0.25), 1) + rng.normal(0, k("fradd", 0.1), looks.fringes.shape)
    if guessed:
        widths = rng.integers(fringes.shape[1], size=count)
        fringes[np.arange(count), widths] += sometimes(0.6) * rng.exponential(k("fr0", 1.0), count)
    noise = looks.noise * factor(k("nvar", 0.3), 1) * factor(0.25, looks.noise.shape[1]) * k("noise", 1)
    level = np.linalg.norm(noise[:, :5], axis=1)
    return replace(
        looks,
        shades=shades,
        texture=looks.texture * factor(0.3, phases, 1) * k("texture", 1),
        blur=looks.blur * factor(0.4 if guessed else k("bvar", 0.15)) * k("blur", 1),
        fringes=fringes,
        noise=noise,
        rings=looks.rings + sometimes(k("art", 0.15)) * level * rng.exponential(0.7, count),
        streaks=looks.streaks + sometimes(k("art", 0.15)) * level * rng.exponential(0.7, count),
        axis=rng.normal(0, 2, (count, 2)),
        shift=rng.uniform(-1, 1, (count, 3)) * k("shift", 0.3),
    )
