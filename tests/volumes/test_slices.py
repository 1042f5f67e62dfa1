import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import read_volume

GREYS = np.random.default_rng(0).integers(0, 255, (12, 20, 30)).astype("u1")


def save(folder, pattern, greys=GREYS):
    for z, plane in enumerate(greys):
        Image.fromarray(plane).save(folder / pattern.format(z))


@pytest.mark.parametrize(
    "pattern", ["{}.tif", "scan2_{:04}.TIFF", "s{}_of_12_8bit.tif", "a [1] {}.png", "rec{:08}.bmp", "z{0}_{0}0um.tif"]
)
def test_slices_sort_by_number_and_other_files_are_passed_over(tmp_path, pattern):
    save(tmp_path, pattern)
    (tmp_path / "scan_1.log").write_text("log")
    (tmp_path / f"._{pattern.format(3)}").write_bytes(b"resource fork")
    for preview in ("scan2_rec_spr.tif", "preview_1.png", "preview_2.png", "overview.tif", "x2.tif"):
        Image.fromarray(GREYS[0, :5]).save(tmp_path / preview)
    np.testing.assert_array_equal(read_volume(tmp_path).read(), GREYS, strict=True)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits(tmp_path, suffix):
    save(tmp_path, "{}." + suffix, GREYS * np.uint16(200))
    np.testing.assert_array_equal(read_volume(tmp_path).data[2:9:3, 4:], GREYS[2:9:3, 4:] * np.uint16(200), strict=True)


def test_brukers_log_gives_the_voxel_size(tmp_path):
    save(tmp_path, "bone_rec{:04}.bmp")
    (tmp_path / "bone_rec.log").write_text("[System]\nPixel Size (um)=9\n[Reconstruction]\nPixel Size (um)=4.87\n")
    assert read_volume(tmp_path).voxel_size == (4.87,) * 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "slice 5 is missing, between s4.* and s6"),
        (lambda path: Image.fromarray(GREYS[0, :9]).save(path), r"s5.* is \(9, 30\)"),
        (lambda path: Image.fromarray(GREYS[0].astype("u2")).save(path), "s5.* uint16"),
        (lambda path: path.write_bytes(path.read_bytes()[:300]), r"s5\."),
        (lambda path: path.write_bytes(b""), r"s5\."),
    ],
)
@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_a_bad_slice_is_named_on_opening(tmp_path, spoil, message, suffix):
    save(tmp_path, "s{}." + suffix)
    spoil(tmp_path / f"s5.{suffix}")
    with pytest.raises(InputError, match=message):
        read_volume(tmp_path)


@pytest.mark.parametrize(("one", "other"), [("a_{}.tif", "b_{}.tif"), ("scan1_{}.tif", "scan2_{}.tif")])
def test_two_series_are_told_apart_by_the_pattern_that_the_error_gives(tmp_path, one, other):
    save(tmp_path, one)
    save(tmp_path, other, GREYS[::-1])
    with pytest.raises(InputError, match="more than one series") as error:
        read_volume(tmp_path)
    np.testing.assert_array_equal(read_volume(str(error.value).split('"')[1]).read(), GREYS)


def test_folders_that_are_no_stack(tmp_path):
    with pytest.raises(InputError, match="no numbered images"):
        read_volume(tmp_path)
    tifffile.imwrite(tmp_path / "scan1.tif", GREYS)
    with pytest.raises(InputError, match="stack of its own"):
        read_volume(tmp_path)
    with pytest.raises(InputError, match="no file or folder"):
        read_volume(tmp_path / "absent")
