"""Random recipes round the fitted one, so that the network relies on the scan and not on what it was told."""

from dataclasses import replace

import numpy as np

from napari_synthseg.imaging.appearance import Appearance
from napari_synthseg.recipe import Phase, Recipe
from napari_synthseg.recipe.geometry import with_defaults

# Deviations of the logarithm, unless a comment says otherwise.
_FRACTION = 0.35
_SIZE = 0.2
_CLUSTERING = 0.25  # added
_GREY = 0.08  # added, as a share of the gap to the nearest other phase
_GAIN = 0.05
_OFFSET = 0.05  # added, on the network's scale
_BLUR, _GUESSED_BLUR = 0.15, 0.4
_FRINGE = 0.25
_EXTRA_FRINGE, _GUESSED_FRINGE = 0.3, 1.0  # the mean strength of one more fringe
_NOISE = 0.3

_RARE = 0.6  # of an equal share: rarer phases are raised part of the way to this, or too few would be seen
_BACK_TO_HINT = 0.8  # the most of the way that a fitted range of sizes widens again
_TEXTURE = 1.2  # the most that a texture is multiplied by; misplaced edges inflate its estimate
_BROKEN = 0.3  # how often fibres are short pieces
_ROUGH = 0.25  # how often the smoothest phase takes on some of the strongest texture
_SOFT, _SOFTEST = 0.5, 1.2  # a share of the patches, and of the contrast that is blurred further
_SMEARED, _SMEAR = 0.4, 1.5  # a share of the patches, and a multiple of the blur
_SHIFT = 0.3  # voxels


def varied_phases(recipe: Recipe, rng: np.random.Generator, surplus: np.ndarray | float = 1) -> list[Phase]:
    """`surplus` multiplies the fractions."""
    fitted = with_defaults(recipe.merged().phases, voxel_size=min(recipe.spacing))
    fractions = np.array([max(phase.fraction or 0, 0.01) for phase in fitted])
    fractions *= np.maximum(_RARE / len(fitted) / fractions, 1) ** rng.random(len(fitted))
    fractions *= rng.lognormal(0, _FRACTION, len(fitted)) * surplus
    unknown_clustering, more_clustering = rng.random(), rng.normal(0, _CLUSTERING)
    varied = []
    for given, phase, fraction in zip(recipe.phases, fitted, fractions / fractions.sum(), strict=True):
        if phase.shape == "matrix" or phase.size is None:
            varied.append(phase.model_copy(update={"fraction": None}))
            continue
        # What the network misses is also missing from the fit, so the range reaches back out towards the user's.
        hint = given.size or phase.size
        widest = np.array([min(hint[0], phase.size[0]), max(hint[1], phase.size[1])])
        size = phase.size * (widest / phase.size) ** rng.uniform(0, _BACK_TO_HINT) * rng.lognormal(0, _SIZE)
        clustering = unknown_clustering if phase.clustering is None else phase.clustering + more_clustering
        update = {"fraction": float(fraction), "size": tuple(size.tolist()), "clustering": np.clip(clustering, 0, 1)}
        unsaid = {key: value for key, value in _random_details(phase, rng).items() if getattr(phase, key) is None}
        varied.append(phase.model_copy(update=update | unsaid))
    return varied


def _random_details(phase: Phase, rng: np.random.Generator) -> dict[str, object]:
    """What one word for a shape leaves open."""
    details: dict[str, object] = {}
    if phase.shape == "particle":
        details |= {"aspect": (1, rng.uniform(1.5, 4)), "hard_core": None if rng.random() < 0.5 else False}
    if phase.shape == "fibre" and phase.orientation not in ("x", "y", "z"):
        details["aspect"] = (2, 8) if rng.random() < _BROKEN else (8, 30)
    if phase.orientation in ("xy", "xz", "yz"):
        details["spread"] = rng.uniform(4, 20)
    return details


def varied_looks(fitted: Appearance, count: int, rng: np.random.Generator, *, guessed: bool = False) -> Appearance:
    """While the recipe is only `guessed`, its blur and fringes are unknown, and range over all that scanners make."""
    looks = fitted.repeated(count)
    phases = looks.shades.shape[1]

    def factor(deviation: float, *shape: int) -> np.ndarray:
        return rng.lognormal(0, deviation, (count, *shape))

    def sometimes(chance: float, *shape: int) -> np.ndarray:
        return rng.random((count, *shape)) < chance

    typical = np.median(fitted.shades[0], axis=1)[:, None]
    gaps = np.sort(np.abs(typical - typical.T), axis=1)[:, 1:2].clip(0.2, 1.5)
    shades = rng.permuted(looks.shades, axis=2)
    shades = typical + (shades - typical) * factor(0.2, phases, 1)
    shades += rng.normal(0, _GREY, (count, phases, 1)) * gaps

    # A segmentation gives the rough parts of a smooth phase to other phases, so the fit makes it too smooth.
    texture = looks.texture * rng.uniform(0, _TEXTURE, (count, phases, 1))
    smoothest = fitted.texture[0].sum(axis=1).argmin()
    texture[:, smoothest] += sometimes(_ROUGH, 1) * rng.random((count, 1)) * fitted.texture.max(axis=(0, 1))

    # A dark phase beside a bright one can pass for its fringe, and the reverse, so a fit never rules fringes out.
    fringes = looks.fringes * factor(_FRINGE, 1) + rng.normal(0, 0.1, looks.fringes.shape)
    extra = sometimes(0.6) * rng.exponential(_GUESSED_FRINGE if guessed else _EXTRA_FRINGE, count)
    fringes[np.arange(count), rng.integers(fringes.shape[1] - 1, size=count)] += extra

    noise = looks.noise * factor(_NOISE, 1) * factor(_NOISE, looks.noise.shape[1])
    if fitted.refraction.any():
        # A long straight edge refracts much more while the beam runs along it, which smears its fringes.
        looks.smear[:] = rng.normal(0, _SMEAR, (count, 2)) * sometimes(_SMEARED, 1) * fitted.blur
    return replace(
        looks,
        shades=shades * factor(_GAIN, 1, 1) + rng.normal(0, _OFFSET, (count, 1, 1)),
        texture=texture,
        own_fringes=looks.own_fringes * factor(_FRINGE, phases, 1),
        blur=looks.blur * factor(_GUESSED_BLUR if guessed else _BLUR),
        fringes=fringes,
        noise=noise,
        axis=rng.normal(0, 2, (count, 2)),
        shift=rng.uniform(-_SHIFT, _SHIFT, (count, 3)),
    )


def softened(looks: Appearance, rng: np.random.Generator) -> Appearance:
    """Take the fringes from the brightest phase in some images, and blur its edges further.

    Phase retrieval that suits the other phases does that to a much denser one. The fit cannot see it: a network that
    has met no such edge lines it with a phase of middle grey, which then explains it.
    """
    typical, images = np.median(looks.shades, axis=2), len(looks.shades)
    if typical.shape[1] < 3:
        return looks
    brightest, commonest = typical.mean(axis=0).argmax(), np.abs(typical).mean(axis=0).argmin()  # the median grey is 0
    own = looks.own_fringes.copy()
    soft = -looks.fringes[:, : own.shape[2]]
    soft[:, 0] -= rng.uniform(0, _SOFTEST, images)
    soft *= typical[:, [brightest]] - typical[:, [commonest]]
    amounts = (rng.random((images, 1)) < _SOFT) * rng.uniform(0.3, 1, (images, 1))
    own[:, brightest] += amounts * (soft - own[:, brightest])
    return replace(looks, own_fringes=own)


def disturbance(fitted: Appearance, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Appearance]:
    """Gains for real patches, and the look of an empty image to add to each, so that they are not learnt by heart."""
    looks = varied_looks(fitted, count, rng)
    empty = replace(
        looks,
        shades=np.zeros_like(looks.shades) + rng.normal(0, _OFFSET, (count, 1, 1)),
        texture=np.zeros_like(looks.texture),
        own_fringes=np.zeros_like(looks.own_fringes),
        rim=np.zeros_like(looks.rim),
        noise=looks.noise * rng.uniform(0, 0.8, (count, 1)),
        saturation=np.tile([-np.inf, np.inf], (count, 1)),
    )
    return rng.lognormal(0, _GAIN, count), empty
