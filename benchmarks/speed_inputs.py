"""The inputs of the timing benchmarks. All are generated, and the libraries are imported only in child processes."""

from pathlib import Path

Shape = tuple[int, int, int]

PRESET = "alsi-1"
PHASES = 6
FIBRES, FIBRE_RADIUS = 0.05, 6
SPHERES, SPHERE_RADIUS = 0.08, 8


def write_preset(folder: Path, edge: int) -> None:
    import napari_synthseg as synthseg

    for name, volume in zip(("image", "labels"), synthseg.generate(PRESET, (edge,) * 3), strict=True):
        synthseg.export(folder / f"{name}.tif", volume)


def write_sample(folder: Path) -> None:
    """The built-in 3D sample, as a case: image.tif, truth.tif, recipe.toml and clicks.csv."""
    import napari_synthseg as synthseg
    from napari_synthseg.recipe import write_clicks

    sample = synthseg.sample(3)
    synthseg.export(folder / "image.tif", sample.scan)
    synthseg.export(folder / "truth.tif", sample.truth)
    synthseg.write_recipe(folder / "recipe.toml", sample.recipe)
    write_clicks(folder / "clicks.csv", sample.clicks, sample.recipe.names)


def write_mirrored(source: Path, path: Path, shape: Shape) -> None:
    """Mirror a volume outwards to any shape, a slab at a time."""
    from dataclasses import replace

    import numpy as np

    import napari_synthseg as synthseg
    from napari_synthseg.volumes import Box
    from napari_synthseg.volumes.lazy import LazyArray

    volume = synthseg.read_volume(source)
    voxels = volume.read()
    z, y, x = (
        np.pad(np.arange(have), (0, max(wanted - have, 0)), "symmetric")[:wanted]
        for have, wanted in zip(voxels.shape, shape, strict=True)
    )

    def load(box: Box) -> np.ndarray:
        return voxels[z[box[0]]].take(x[box[2]], axis=2).take(y[box[1]], axis=1)

    synthseg.export(path, replace(volume, data=LazyArray(source, shape, voxels.dtype, load)))
