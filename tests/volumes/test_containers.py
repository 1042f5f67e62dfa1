import gc

import h5py
import numpy as np
import pytest
import zarr

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import read_volume

GREYS = np.random.default_rng(0).integers(-99, 99, (6, 7, 8)).astype("i2")


def hdf5(path, datasets):
    with h5py.File(path, "w") as file:
        for name, data in datasets.items():
            file.create_dataset(name, data=data).attrs["element_size_um"] = [3, 2, 1]
    return path


@pytest.mark.parametrize("stored", [GREYS.astype(">i2"), GREYS[None, :, None], GREYS[0]])
def test_the_only_volume_in_an_hdf5_file(tmp_path, stored):
    volume = read_volume(hdf5(tmp_path / "a.h5", {"entry/data": stored, "angles": np.arange(9), "title": "x"}))
    gc.collect()
    np.testing.assert_array_equal(volume.data[::2, 1:, ::-3], stored.reshape(-1, 7, 8)[::2, 1:, ::-3])
    assert (volume.data.dtype, volume.voxel_size) == (np.dtype("i2"), (3, 2, 1))


def test_one_of_several_datasets_is_opened_as_the_error_says(tmp_path):
    path = hdf5(tmp_path / "a.h5", {"entry/a": GREYS, "entry/b": -GREYS})
    with pytest.raises(InputError, match="several datasets") as error:
        read_volume(path)
    np.testing.assert_array_equal(read_volume(str(error.value).split(" as ")[1]).read(), GREYS)
    np.testing.assert_array_equal(read_volume(path, dataset="entry/b").read(), -GREYS)
    with pytest.raises(InputError, match="no dataset 'c'"):
        read_volume(path / "c")


def test_projections_and_truncated_files_are_refused(tmp_path):
    path = hdf5(tmp_path / "a.h5", {"exchange/data": GREYS, "exchange/data_white": GREYS[:1]})
    (tmp_path / "b.h5").write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match="synthseg reconstruct"):
        read_volume(path)
    with pytest.raises(InputError, match=r"b\.h5.*truncated"):
        read_volume(tmp_path / "b.h5")


def test_ome_zarr_0_5_with_five_axes(tmp_path):
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    level = {"path": "s0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 300, 200, 100]}]}
    group = zarr.open_group(tmp_path / "a.ome.zarr", mode="w")
    group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}
    group["s0"] = GREYS[None, None]
    volume = read_volume(tmp_path / "a.ome.zarr")
    np.testing.assert_array_equal(volume.read(), GREYS, strict=True)
    assert volume.voxel_size == (0.3, 0.2, 0.1)


def test_a_plain_zarr_group_names_its_arrays(tmp_path):
    zarr.open_group(tmp_path / "a.zarr", mode="w")["greys"] = GREYS
    with pytest.raises(InputError, match="greys"):
        read_volume(tmp_path / "a.zarr")
    np.testing.assert_array_equal(read_volume(tmp_path / "a.zarr/greys").read(), GREYS)
