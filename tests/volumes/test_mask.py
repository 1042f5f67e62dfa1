import pickle

import numpy as np
import pytest
from scipy import ndimage

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import Volume, cylinder_mask, drawn_mask, find_mask, no_mask

SHAPE = (60, 128, 128)
Z, Y, X = np.indices(SHAPE)
RADIUS = np.hypot(Y - 63.5, X - 63.5)
ALL = (slice(None),) * 3


def blobs(fraction, size=2.5, seed=0, shape=SHAPE):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape, np.float32), size)
    return field < np.quantile(field, fraction)


def scanned(greys, noise=6, blur=1, seed=1):
    image = ndimage.gaussian_filter(np.asarray(greys, np.float32), blur)
    image += noise * np.random.default_rng(seed).standard_normal(image.shape, np.float32)
    return image.clip(0, 255).round().astype(np.uint8)


def inside(image, **options):
    mask = find_mask(Volume(image), **options)
    result = mask.inside(ALL, image)
    assert mask.excluded == pytest.approx(1 - result.mean(), abs=0.02)
    return result


@pytest.fixture(scope="module")
def rock():
    return scanned(np.where(blobs(0.25), 60, 160))


@pytest.fixture(scope="module")
def clipped_rock():
    return scanned(np.where(blobs(0.25), -60, 160))


FIELDS = {
    "circle": RADIUS <= 64,
    "small circle": RADIUS <= 55,
    "frame": (Y >= 7) & (Y < 120) & (X >= 3) & (X < 100),
    "one side": X >= 9,
    "wedges": (Y + 0.15 * X > 14) & (Y + 0.15 * X < 135),
    "blank ends": (Z >= 7) & (Z < 53),
    "circle and blank ends": (RADIUS <= 64) & (Z >= 7) & (Z < 53),
}
HARDER_FIELDS = {
    "cone caps": np.minimum(64, 30 + 4 * np.minimum(Z, 59 - Z)) >= RADIUS,
    "tilted": X > 4 + 0.3 * Z + 0.1 * Y,
    "notch": (Y > 30) | (X > 50),
}


@pytest.mark.parametrize("grey", [0, 255])
@pytest.mark.parametrize("name", [*FIELDS, *HARDER_FIELDS])
def test_padding_is_outside_to_the_voxel(rock, name, grey):
    field = (FIELDS | HARDER_FIELDS)[name]
    assert np.array_equal(inside(np.where(field, rock, np.uint8(grey))), field)


@pytest.mark.parametrize("name", FIELDS)
def test_pores_of_the_paddings_grey_stay_inside(clipped_rock, name):
    assert np.array_equal(inside(clipped_rock * FIELDS[name]), FIELDS[name])


def test_corners_of_a_grey_that_the_material_has_too(rock):
    assert np.array_equal(inside(np.where(RADIUS <= 64, rock, np.uint8(160))), RADIUS <= 64)


@pytest.mark.parametrize("convert", [lambda a: a.astype("i2") * 100 - 30000, lambda a: a.astype("f4") * 1e-6])
def test_the_type_of_the_greys_does_not_matter(convert):
    image = scanned(np.where((RADIUS < 45) & ~blobs(0.2), 170, 40)) * (RADIUS <= 64)
    assert np.array_equal(inside(convert(image)), inside(image))


def test_nan_and_infinity_are_outside(rock):
    image = np.where(RADIUS <= 64, rock, np.nan).astype("f4")
    image[5, 60, 60], image[6, 61, 61] = np.inf, -np.inf
    assert np.array_equal(inside(image), np.isfinite(image))
    assert no_mask(Volume(image)).excluded == pytest.approx(1 - np.isfinite(image).mean())


@pytest.mark.parametrize("seed", range(12))
def test_a_scan_full_of_material_loses_nothing(seed):
    """Sparse or dense, coarse or fine, clipped at either end or not, in 3D and as separate images."""
    rng = np.random.default_rng(seed)
    phase = blobs(rng.choice([0.05, 0.15, 0.5, 0.85]), rng.choice([2, 4, 7]), seed, (12, 128, 128))
    greys = [(150, -60), (400, 100), (170, 40), (-60, 150)][seed % 4]
    image = scanned(np.where(phase, *greys))
    assert inside(image).all()
    assert inside(image, separate_slices=True).all()


@pytest.mark.parametrize(
    "image",
    [np.zeros(SHAPE), np.ones((1, 1, 1)), np.arange(5.0).reshape(1, 1, 5), 100 * (X > 30), np.zeros((3, 40, 1))],
)
def test_constant_and_tiny_images_lose_nothing(image):
    assert inside(image).all()


def test_a_segmentation_loses_nothing():
    assert inside(blobs(0.6, 6) * np.uint8(3) * (X + Y > 40) * (Z > 3)).all()


def test_a_saturated_layer_along_the_border_is_material():
    assert inside(scanned(np.where(X < 20, 300, 100), blur=1.2)).all()


@pytest.mark.parametrize(
    ("porosity", "air", "circle"),
    [(0.1, 40, False), (0.3, 40, True), (0.5, 40, False), (0.3, -30, False), (0.3, 0, True)],
)
def test_a_porous_cylinder_in_air_gives_its_true_porosity(porosity, air, circle):
    cylinder = (np.hypot(Y - 60, X - 66) < 48) & (Z > 5)
    solid = cylinder & ~blobs(porosity)
    found = inside(scanned(np.where(solid, 170, air)) * ((RADIUS <= 64) | (not circle)))
    assert 1 - solid[found].mean() == pytest.approx(1 - solid[cylinder].mean(), abs=0.015)
    assert found[solid].mean() > 0.99


def test_a_large_slice_is_binned_without_moving_the_surface():
    disc = np.hypot(*(np.indices((1100, 1200)) - [[[520]], [[640]]]))[None] < 400
    found = inside(scanned(np.where(disc, 170, 40)))
    assert found[disc].mean() > 0.999
    assert found.sum() == pytest.approx(disc.sum(), rel=0.01)


def test_a_faint_coat_round_a_bright_core_is_sample():
    found = inside(scanned(np.select([RADIUS < 30, RADIUS < 50], [230, 60], 30)))
    assert found[RADIUS < 49].all()
    assert not found[RADIUS > 53].any()


@pytest.mark.parametrize("depth", [1, 20])
@pytest.mark.parametrize(
    "grain",
    [
        RADIUS[:, 40:88, 40:88] < 12,
        RADIUS[:, 24:104, 24:104] < 28,
        (np.abs(Y - X) < 12)[:, :64, :64] & (X[:, :64, :64] > 14),
        np.hypot(Y - 64, X - 40) < 45,
    ],
    ids=["particle", "grain", "fibre", "large grain at the edge"],
)
def test_a_lone_object_in_a_small_field_is_no_specimen(grain, depth):
    assert inside(scanned(np.where(grain[:depth], 170, 40))).all()


@pytest.mark.parametrize(("radius", "porosity"), [(20, 0.2), (26, 0.05), (26, 0.3)])
def test_a_small_porous_cylinder_is_a_specimen(radius, porosity):
    cylinder = RADIUS[:, 32:96, 32:96] < radius
    solid = cylinder & ~blobs(porosity, shape=cylinder.shape)
    found = inside(scanned(np.where(solid, 170, 40)))
    assert 1 - solid[found].mean() == pytest.approx(1 - solid[cylinder].mean(), abs=0.025)


def test_a_bright_surround_is_not_air():
    assert inside(scanned(np.where(RADIUS < 40, 50, 170))).all()


def test_a_click_vouches_for_the_region_round_it(rock):
    specimen = scanned(np.where(RADIUS < 45, 170, 40))
    assert not inside(specimen, keep=np.array([[3, 64, 64]]))[3, 5, 5]
    assert inside(specimen, keep=np.array([[3, 64, 64], [3, 5, 5]])).all()
    assert inside(rock * FIELDS["one side"], keep=np.array([[3, 50, 2]])).all()


def test_a_stroke_that_slips_over_the_surface_keeps_only_itself():
    specimen = scanned(np.where(RADIUS < 45, 170, 40))
    expected = inside(specimen)
    assert not expected[3, 64, 110]
    expected[3, 64, 110] = True
    assert np.array_equal(inside(specimen, keep=np.array([[3, 64, 110]])), expected)


def test_a_stroke_that_strays_beyond_the_reconstruction_circle_keeps_only_itself(rock):
    expected = RADIUS <= 64
    expected[3, 2, 4] = True
    assert np.array_equal(inside(rock * (RADIUS <= 64), keep=np.array([[3, 2, 4]])), expected)


def test_separate_slices_each_have_their_own_padding(rock):
    fields = np.stack([FIELDS[name][30] for name in ("circle", "blank ends", "frame", "wedges")])
    assert np.array_equal(inside(rock[:4] * fields, separate_slices=True), fields)


def test_separate_slices_lie_in_air_together_or_not_at_all():
    specimens = scanned(np.where(RADIUS < 45, 170, 40))[:5]
    assert not inside(specimens, separate_slices=True)[:, 5, 5].any()
    assert inside(specimens, keep=np.array([[3, 5, 5]]), separate_slices=True).all()
    specimens[1:] = scanned(np.where(blobs(0.2), 170, 40))[:4]
    assert inside(specimens, separate_slices=True).all()


@pytest.mark.parametrize("separate_slices", [False, True])
def test_any_box_agrees_with_the_whole_also_after_pickling(separate_slices):
    image = (scanned(np.where(RADIUS < 45, 170, 40)) * (RADIUS <= 64))[:8]
    mask = find_mask(Volume(image), separate_slices=separate_slices)
    whole, copy, rng = mask.inside(ALL, image), pickle.loads(pickle.dumps(mask)), np.random.default_rng(0)
    for _ in range(30):
        box = tuple(slice(*sorted(rng.integers(0, n + 1, 2)), rng.integers(1, 4)) for n in image.shape)
        assert np.array_equal(copy.inside(box, image[box]), whole[box])


def test_cylinder(rock):
    assert np.array_equal(cylinder_mask(Volume(rock)).inside(ALL, rock), RADIUS <= 64)
    mask = cylinder_mask(Volume(rock), centre=(40, 70), radius=20)
    assert np.array_equal(mask.inside(ALL, rock), np.hypot(Y - 40, X - 70) <= 20)
    assert mask.excluded == pytest.approx(1 - np.pi * 400 / 128**2, abs=0.001)


def test_drawn(rock):
    drawing = np.zeros(SHAPE, np.uint8)
    drawing[10, :50], drawing[41, 50:] = 1, 7
    assert np.array_equal(drawn_mask(Volume(rock), drawing).inside(ALL, rock), drawing > 0)
    assert np.array_equal(drawn_mask(Volume(rock), drawing[10]).inside(ALL, rock), Y < 50)
    assert np.array_equal(drawn_mask(Volume(rock), drawing, drawn_on=[10, 41]).inside(ALL, rock), (Y < 50) == (Z < 26))
    with pytest.raises(InputError, match="mask has shape"):
        drawn_mask(Volume(rock), drawing[:, :9])
