"""One reader for every format."""

from pathlib import Path

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.volumes.formats import tiff
from napari_synthseg.volumes.volume import Volume


def read_volume(path: PathLike) -> Volume:
    """Open a scan or a segmentation without loading its voxels."""
    try:
        return tiff.read(Path(path))
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
