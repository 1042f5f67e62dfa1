import re
import zlib

import nrrd
import numpy as np
import pytest

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import read_volume

GREYS = np.random.default_rng(0).integers(0, 120, (3, 4, 5)).astype("u2")
HEADERS = {
    "scan.mhd": "ObjectType = Image\nNDims = 3\nDimSize = 5 4 3\nElementSpacing = 0.001 0.002 0.003\n"
    "DistanceUnits = mm\nElementType = MET_USHORT\nElementDataFile = scan.raw\n",
    "scan.nhdr": "NRRD0004\ntype: unsigned short\ndimension: 3\nsizes: 5 4 3\nendian: little\nencoding: raw\n"
    'spacings: 1 2 3\nunits: "µm" "µm" "µm"\ndata file: scan.raw\n',
    "scan.vgi": "{volume1}\n[representation]\nsize = 5 4 3\ndatatype = float\nbitsperelement = 32\n[file1]\n"
    "FileFormat = raw\nSize = 5 4 3\nName = D:\\CT\\old name.raw\nDatatype = unsigned integer\nBitsPerElement = 16\n"
    "{volumeprimitive1}\n[geometry]\nresolution = 0.001 0.002 0.003\nunit = mm\n",
    "scan.raw.info": "! PyHST_SLAVE VOLUME INFO FILE\nNUM_X =  5\nNUM_Y =  4\nNUM_Z =  3\nvoxelSize =  2\n"
    "BYTEORDER = LOWBYTEFIRST\n",
}
SAVED = {
    "clean": str.encode,
    "by Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "spaced": lambda text: ("\n" + text.replace("\n", " \n\n").rstrip()).encode(),
}


@pytest.fixture
def folder(tmp_path):
    GREYS.astype("<u2").tofile(tmp_path / "scan.raw")
    return tmp_path


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", HEADERS)
def test_a_header_or_its_voxels_may_be_opened(folder, name, saved):
    (folder / name).write_bytes(SAVED[saved](HEADERS[name]))
    for opened in (name, "scan.raw"):
        volume = read_volume(folder / opened)
        np.testing.assert_array_equal(volume.read(), GREYS, strict=True)
        assert volume.voxel_size == ((2, 2, 2) if name.endswith("info") else (3, 2, 1))


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # pynrrd, on sizes that are not numbers
@pytest.mark.parametrize("name", HEADERS)
def test_a_spoilt_header_gives_the_right_voxels_or_an_error_that_names_a_file(folder, name):
    rng = np.random.default_rng(0)
    words = re.split(r"(\s+)", HEADERS[name])
    nonsense = ["", "-1", "0", "1e400", "nan", "9" * 30, "2,5", "=", ":", "\0", "\n", "LIST", "é", "(1,0)", "[a]"]
    refused = 0
    for _ in range(300):
        spoilt = list(words)
        spoilt[rng.integers(len(words))] = nonsense[rng.integers(len(nonsense))]
        (folder / name).write_text("".join(spoilt), encoding="utf-8")
        try:
            volume = read_volume(folder / name)
        except InputError as error:
            assert "scan." in str(error)
            refused += 1
        else:
            np.testing.assert_array_equal(volume.read(), GREYS)
            assert volume.voxel_size is None or all(0 < side < np.inf for side in volume.voxel_size)
    assert 30 < refused < 270


@pytest.mark.parametrize("name", ["scan.mhd", "scan.nhdr", "scan.vgi"])
@pytest.mark.parametrize(("sizes", "message"), [("5 4 4", "120 bytes.* need 160"), ("99999 99999 99999", "limits")])
def test_a_wrong_or_huge_shape_is_refused(folder, name, sizes, message):
    (folder / name).write_text(HEADERS[name].replace("5 4 3", sizes), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_volume(folder / name)


def test_a_header_past_the_limit_is_refused(folder):
    (folder / "scan.vgi").write_text(HEADERS["scan.vgi"] + "\n" * 2**20)
    with pytest.raises(InputError, match="at most"):
        read_volume(folder / "scan.vgi")


def test_a_vol_is_float32_even_if_half_of_it_is_missing(tmp_path):
    (tmp_path / "a.vol.info").write_text(HEADERS["scan.raw.info"].replace("LOW", "HIGH"))
    (tmp_path / "a.vol").write_bytes(GREYS.astype(">f4").tobytes())
    np.testing.assert_array_equal(read_volume(tmp_path / "a.vol").read(), GREYS.astype("f4"), strict=True)
    (tmp_path / "a.vol").write_bytes(GREYS.astype(">f4").tobytes()[:120])
    with pytest.raises(InputError, match="truncated"):
        read_volume(tmp_path / "a.vol")


@pytest.mark.parametrize("name", ["scan.mhd", "scan.nhdr", "scan.vgi"])
def test_a_spacing_without_a_unit_is_unknown_and_said_to_be(folder, caplog, name):
    (folder / name).write_text(re.sub(r"(?im)^(distance)?units?\b.*\n", "", HEADERS[name]))
    assert read_volume(folder / name).voxel_size is None
    assert "with no unit" in caplog.text
    assert read_volume(folder / name, voxel_size=(3, 2, 1)).voxel_size == (3, 2, 1)


def test_compressed_metaimage_in_one_file(tmp_path):
    path = tmp_path / "scan.mha"
    header = ("CompressedData = True\nElementByteOrderMSB = True\n" + HEADERS["scan.mhd"]).replace("scan.raw", "LOCAL")
    packed = zlib.compress(GREYS.astype(">u2").tobytes())
    path.write_bytes(header.encode() + packed)
    np.testing.assert_array_equal(read_volume(path).read(), GREYS, strict=True)
    for voxels, message in ((packed[:-9], "truncated"), (zlib.compress(bytes(999)), "more than")):
        path.write_bytes(header.encode() + voxels)
        with pytest.raises(InputError, match=message):
            read_volume(path)


@pytest.mark.parametrize("encoding", ["raw", "gzip"])
@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("code", ["u1", ">i2", "<f4", "i8"])
def test_nrrd_as_pynrrd_writes_it(tmp_path, name, encoding, code):
    header = {"encoding": encoding, "space directions": np.diag([-1, 2, 3]) / 1000, "space units": ["mm"] * 3}
    nrrd.write(str(tmp_path / name), GREYS.astype(code), header | {"space dimension": 3}, index_order="C")
    volume = read_volume(tmp_path / name)
    np.testing.assert_array_equal(volume.read(), GREYS.astype(code.lstrip("<>")), strict=True)
    assert volume.voxel_size == (3, 2, 1)


@pytest.mark.parametrize(
    ("name", "code", "side"),
    [
        ("sand_5x4x3_uint8.raw", "u1", None),
        ("5x4x3.raw", "u1", None),
        ("Rock 16bit 5X4X3 2.5um.RAW", "<u2", 2.5),
        ("s1_bin2x2_5x4x3_int16_be_650nm.vol", ">i2", 0.65),
        ("f8_plug_10mm_5x4x3_float32.raw", "<f4", None),
        ("a_5x4x3_u16le_0p7um.bin", "<u2", 0.7),
        ("a_5x4x3_16-bit_signed.raw", "<i2", None),
        ("a_5x4x3_32bit_float.raw", "<f4", None),
    ],
)
def test_the_name_describes_a_bare_file(tmp_path, name, code, side):
    GREYS.astype(code).tofile(tmp_path / name)
    volume = read_volume(tmp_path / name)
    np.testing.assert_array_equal(volume.read(), GREYS.astype(code.lstrip("<>")), strict=True)
    assert volume.voxel_size == (side and (side,) * 3)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.raw", r"its shape.*a\.mhd"),
        ("a_5x4x3.raw", "its type"),
        ("a_5x4x3_uint8.raw", "need 60"),
        ("a.doc", "format"),
    ],
)
def test_a_name_that_does_not_say_enough_is_not_guessed_at(tmp_path, name, message):
    GREYS.tofile(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read_volume(tmp_path / name)


def test_the_caller_may_describe_a_file(tmp_path):
    (tmp_path / "a.xyz").write_bytes(b"header" + GREYS.astype(">u2").tobytes())
    volume = read_volume(tmp_path / "a.xyz", shape=(3, 4, 5), dtype=">u2", header_bytes=6)
    np.testing.assert_array_equal(volume.read(), GREYS, strict=True)
