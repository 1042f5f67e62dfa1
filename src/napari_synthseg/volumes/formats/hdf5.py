"""A dataset in an HDF5 file."""

from pathlib import Path

import h5py

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import units
from napari_synthseg.volumes.lazy import CACHE_BYTES, LazyArray
from napari_synthseg.volumes.volume import Volume

SUFFIXES = (".h5", ".hdf5", ".hdf", ".nxs", ".nx")


def read(path: Path, name: str | None) -> Volume:
    # The file closes with the last reference to its dataset.
    file = h5py.File(path, "r", rdcc_nbytes=CACHE_BYTES, rdcc_nslots=100_003)
    dataset = file.get(name) if name else None
    if not isinstance(dataset, h5py.Dataset):
        dataset = file[_only_image(path, file, name)]
    sides = dataset.attrs.get("element_size_um", ())  # as Fiji and ilastik write it
    return Volume(LazyArray.of_array(path, dataset), units.voxel_size([float(side) for side in sides]))


def _only_image(path: Path, file: h5py.File, asked: str | None) -> str:
    names: list[str] = []
    file.visit(names.append)
    datasets = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
    axes = {
        name: sum(length > 1 for length in dataset.shape or ())
        for name, dataset in datasets.items()
        if dataset.dtype.kind in "biuf"
    }
    images = [name for name in axes if axes[name] >= 3] or [name for name in axes if axes[name] == 2]
    if not images:
        raise InputError(f"{path} holds no image or volume.")
    listing = ", ".join(f"{name} {datasets[name].shape}" for name in images[:10])
    remedy = f"Open one as {path / images[0]}"
    if asked:
        raise InputError(f"{path} has no dataset {asked!r}. It has {listing}. {remedy}")
    if "exchange/data" in file and "exchange/data_white" in file:
        raise InputError(f"{path} holds projections, not slices. Make a volume of them with `synthseg reconstruct`.")
    if len(images) > 1:
        raise InputError(f"{path} holds several datasets: {listing}. {remedy}")
    return images[0]
