import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import read_volume

GREYS = np.random.default_rng(0).integers(0, 120, (6, 37, 45)).astype("u2")
STYLES = {
    "plain": {},
    "bare": {"metadata": None},
    "imagej": {"imagej": True},
    "imagej with one page's tags": {"imagej": True, "truncate": True},
    "ome": {"ome": True},
    "big": {"bigtiff": True},
    "big-endian": {"byteorder": ">"},
    "deflated strips": {"compression": "zlib", "rowsperstrip": 5, "predictor": True, "byteorder": ">"},
    "lzw": {"compression": "lzw", "metadata": None},
    "tiles": {"tile": (16, 16)},
    "compressed tiles": {"tile": (16, 32), "compression": "zstd"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scan.tif"


def random_key(rng, shape):
    def index(n):
        if rng.random() < 0.25:
            return int(rng.integers(-n, n))
        return slice(*(rng.choice([None, *range(-n - 2, n + 2)]) for _ in "ab"), rng.choice([None, 1, 2, 7, -1, -3]))

    key = [index(n) for n in shape]
    return [tuple(key), tuple(key[:2]), key[0], (..., key[2]), (key[0], ..., key[2])][rng.integers(5)]


@pytest.mark.parametrize("style", STYLES)
def test_any_box_from_any_thread_is_what_numpy_gives(path, style):
    tifffile.imwrite(path, GREYS, **STYLES[style])
    data, rng = read_volume(path).data, np.random.default_rng(1)
    keys = [..., *(random_key(rng, GREYS.shape) for _ in range(100))]
    with ThreadPoolExecutor(4) as pool:
        for key, box in zip(keys, pool.map(data.__getitem__, keys), strict=True):
            np.testing.assert_array_equal(box, GREYS[key], strict=True)


@pytest.mark.parametrize("style", STYLES)
def test_a_file_cut_anywhere_is_refused_or_still_whole(path, style):
    tifffile.imwrite(path, GREYS, **STYLES[style])
    whole, refused = path.read_bytes(), 0
    for length in np.linspace(0, len(whole) - 1, 40).astype(int):
        path.write_bytes(whole[:length])
        try:
            volume = read_volume(path)
        except InputError as error:
            assert "scan.tif" in str(error)
            refused += 1
        else:
            np.testing.assert_array_equal(volume.read(), GREYS)
    assert refused > 30


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", ["u1", "i1", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
def test_every_type_is_read_in_native_order(path, code, order):
    tifffile.imwrite(path, GREYS.astype(code), byteorder=order)
    np.testing.assert_array_equal(read_volume(path).read(), GREYS.astype(code), strict=True)


def test_one_bit_images_are_bytes(path):
    tifffile.imwrite(path, GREYS > 60, photometric="minisblack")
    np.testing.assert_array_equal(read_volume(path).read(), (GREYS > 60).astype("u1"), strict=True)


def test_a_stack_appended_slice_by_slice(path):
    for plane in GREYS:
        tifffile.imwrite(path, plane, append=True)
    np.testing.assert_array_equal(read_volume(path).read(), GREYS)
    tifffile.imwrite(path, GREYS[0, :9], append=True)
    with pytest.raises(InputError, match="page 6"):
        read_volume(path)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("depth", [3, 4])
def test_slices_that_were_saved_as_colour_planes(path, depth, compression):
    tifffile.imwrite(path, GREYS[:depth], photometric="rgb", planarconfig="separate", compression=compression)
    np.testing.assert_array_equal(read_volume(path).read(), GREYS[:depth])


def test_greys_saved_as_rgb_are_read_and_colours_are_not(path):
    tifffile.imwrite(path, np.stack([GREYS] * 3, axis=-1), photometric="rgb")
    np.testing.assert_array_equal(read_volume(path).read(), GREYS)
    tifffile.imwrite(path, np.moveaxis(GREYS[:3], 0, -1), photometric="rgb")
    with pytest.raises(InputError, match="colour"):
        read_volume(path)


def test_several_times_are_refused(path):
    tifffile.imwrite(path, GREYS.reshape(2, 3, 37, 45), imagej=True, metadata={"axes": "TZYX"})
    with pytest.raises(InputError, match="one time"):
        read_volume(path)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"imagej": True, "resolution": (2, 4), "metadata": {"unit": "micron", "spacing": 3}}, (3, 0.25, 0.5)),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "\\u00B5m"}}, (1, 1, 1)),
        ({"imagej": True, "resolution": (500, 500), "metadata": {"unit": "mm"}}, None),
        ({"imagej": True, "resolution": (500, 500), "metadata": {"unit": "mm", "spacing": 0.002}}, (2, 2, 2)),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "pixel"}}, None),
        ({"ome": True, "metadata": {"axes": "ZYX", **{f"PhysicalSize{a}": 0.65 for a in "XYZ"}}}, (0.65,) * 3),
        ({"resolution": (5000, 5000), "resolutionunit": "centimeter"}, (2, 2, 2)),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (28.35, 28.35), "resolutionunit": "centimeter"}, None),
    ],
)
def test_voxel_size(path, options, expected):
    tifffile.imwrite(path, GREYS, **options)
    assert read_volume(path).voxel_size == expected
    assert read_volume(path, voxel_size=(1, 2, 3)).voxel_size == (1, 2, 3)


def test_a_stack_over_4_gb_is_not_loaded(path):
    shape = (1100, 2000, 2000)
    start, _ = tifffile.imwrite(path, shape=shape, dtype="u1", imagej=True, truncate=True, returnoffset=True)
    with path.open("r+b") as file:
        file.seek(start + 1100 * 2000 * 2000 - 2)
        file.write(b"\x07\x09")
    assert read_volume(path).data[-1, -1, -3:].tolist() == [0, 7, 9]


def test_another_process_can_be_sent_a_volume(path):
    tifffile.imwrite(path, GREYS)
    sent = pickle.dumps(read_volume(path))
    assert len(sent) < 1000
    np.testing.assert_array_equal(pickle.loads(sent).read(), GREYS)
