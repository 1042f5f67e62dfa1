import h5py
import numpy as np
import pytest
import tifffile

from napari_synthseg import InputError, reconstruct
from napari_synthseg.tomography.projections import read_projections


def save_folder(folder, phantom, names):
    for name, frames in zip(names, (phantom.images, phantom.flats, phantom.darks), strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        if "{}" not in name:
            tifffile.imwrite(folder / name, frames, photometric="minisblack")
        for number, frame in enumerate(frames if "{}" in name else ()):
            tifffile.imwrite(folder / name.format(number), frame)


@pytest.mark.parametrize(
    "names",
    [
        ("proj_{}.tif", "flat_{}.tif", "dark_{}.tif"),
        ("dark_oak_{}.TIFF", "dark_oak_white_{}.TIFF", "dark_oak_darkfield_{}.TIFF"),
        ("projections/{}.tif", "Flats/{}.tif", "Darks/{}.tif"),
        ("tomo.tif", "ref{}.tif", "df.tif"),
    ],
)
def test_a_folder_gives_what_the_arrays_give(phantom, tmp_path, names):
    save_folder(tmp_path, phantom, names)
    (tmp_path / "angles.txt").write_text("\r\n".join(map(str, phantom.degrees)), "utf-8-sig")
    assert np.array_equal(reconstruct(tmp_path, centre=phantom.centre).read(), reconstruct(**phantom.given()).read())


def test_a_projection_missing_from_a_folder_is_named(phantom, tmp_path):
    save_folder(tmp_path, phantom, ("proj_{}.tif", "flat.tif", "dark.tif"))
    (tmp_path / "proj_17.tif").unlink()
    with pytest.raises(InputError, match="17 is missing"):
        read_projections(tmp_path)


def test_data_exchange_in_radians_and_sinogram_order_with_a_pixel_size(phantom, tmp_path):
    path = phantom.save(tmp_path / "scan.h5", data=phantom.images.swapaxes(0, 1), theta=np.radians(phantom.degrees))
    with h5py.File(path, "a") as file:
        file["exchange/data"].attrs["axes"] = np.bytes_("y:theta:x")
        size = file.create_dataset("measurement/instrument/detector/actual_pixel_size_x", data=np.float32([0.00065]))
        size.attrs["units"] = "mm"
    volume = reconstruct(path)
    assert volume.voxel_size == (0.65, 0.65, 0.65)
    phantom.check(volume.read()[0])


def test_normalised_projections_need_no_flats(phantom):
    transmission = np.exp(-phantom.sinogram)[:, None]
    phantom.check(reconstruct(transmission, normalised=True, angles="0:178.5").read()[0])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": None}, "no /exchange/data"),
        ({"data_white": None}, "no flats"),
        ({"data_white": np.zeros((0, 3, 96))}, "no flats"),
        ({"theta": np.arange(181)}, "181 angles for 120"),
    ],
)
def test_an_incomplete_file_is_named(phantom, tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        read_projections(phantom.save(tmp_path / "scan.h5", **changes))
