"""Time every shape, reader, writer and measure, denoising and fitting, on a small and a large input.

Times from Python are of the call alone. Those of the command line are of the whole process, with its peak memory.
"""

import argparse
import math
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from speed_inputs import Shape, write_mirrored, write_sample
from speed_processes import call, command, limit_threads, print_headings, print_row, seconds_of

SMALL, LARGE = (49, 160, 160), (170, 290, 250)  # both hold the sample's clicks
SHAPES = {word: word for word in ("fibre", "sphere", "particle", "platelet", "blob", "grain", "crack")}
VARIANTS = {
    "branched": "dendrite",
    "alpha-shape": "dendrite",
    "wood": "cell",
    "closed-foam": "cell",
    "open-foam": "cell",
}
WRITTEN = "copy.tif", "copy.ome.tif", "copy.raw", "copy.zarr", "slices"
FOREIGN = "zlib.tif", "gzip.h5", "gzip.nrrd"


class Feature(NamedTuple):
    """`work` takes the package. Paths start at the folder of the inputs."""

    name: str
    work: Callable[[Any], object]
    line: str = ""


def shape_features(shape: Shape) -> list[Feature]:
    def of(word: str) -> Feature:
        line = f"generate {word}.toml --shape {','.join(map(str, shape))} --out generated"
        return Feature(f"generate: {word}", lambda s: s.generate(f"{word}.toml", shape), line)

    return list(map(of, SHAPES | VARIANTS))


def file_features(_: Shape) -> list[Feature]:
    """`convert` leaves a scan of 8 bits as it is."""

    def writer(name: str) -> Feature:
        line = f"convert image.tif --out {name}"
        return Feature(f"write {name}", lambda s: s.export(name, s.read_volume("image.tif")), line)

    def reader(name: str) -> Feature:
        return Feature(f"read {name}", lambda s: s.read_volume(name).read(), f"convert {name} --out read.raw")

    return [*map(writer, WRITTEN), *map(reader, WRITTEN + FOREIGN)]


def measure_features(_: Shape) -> list[Feature]:
    def of(name: str, line: str, **settings: object) -> Feature:
        return Feature(
            name, lambda s: s.measure("truth.tif", **{"objects": False} | settings), f"measure truth.tif {line}"
        )

    return [
        Feature("score", lambda s: s.score("truth.tif", "truth.tif"), "score truth.tif truth.tif"),
        of("phases and interfaces", ""),
        of("objects", "--phase fibre", objects=True),
        of("removing specks", "--remove-specks 20", remove_specks=20),
        of("splitting", "--split particle", split="particle"),
        of("thickness of fibres", "--thickness fibre", thickness="fibre"),
        of("thickness of the matrix", "--thickness matrix", thickness="matrix"),
        Feature("report", lambda s: s.report("report", s.measure("truth.tif")), "measure truth.tif --out report"),
    ]


def scan_features(_: Shape) -> list[Feature]:
    line = "convert image.tif --denoise 8 --out denoised.tif"
    return [
        Feature("denoise", lambda s: s.convert("image.tif", denoise=8).read(), line),
        Feature("fit", lambda s: s.fit("image.tif", "../sample/recipe.toml", "../sample/clicks.csv")),
    ]


GROUPS = {"shapes": shape_features, "files": file_features, "measures": measure_features, "scans": scan_features}


def write_inputs(shape: Shape) -> None:
    import h5py
    import nrrd
    import tifffile

    for name in "image.tif", "truth.tif":
        write_mirrored(Path("../sample", name), Path(name), shape)
    greys = tifffile.imread("image.tif")
    tifffile.imwrite("zlib.tif", greys, compression="zlib")
    nrrd.write("gzip.nrrd", greys, index_order="C", compression_level=1)
    with h5py.File("gzip.h5", "w") as file:
        file.create_dataset("data", data=greys, compression="gzip")
    for word, kind in (SHAPES | VARIANTS).items():
        variant = f', variant = "{word}"' if word in VARIANTS else ""
        phases = f'{{name = "{word}", shape = "{kind}"{variant}}}, {{name = "rest", shape = "matrix"}}'
        Path(f"{word}.toml").write_text(f"phase = [{phases}]\n")


def from_python(group: str, folders: dict[Path, Shape]) -> list[list[float]]:
    """Each feature's seconds in each folder. The first folder is run twice, so that imports are left out."""
    import napari_synthseg as synthseg

    def seconds(folder: Path) -> list[float]:
        with chdir(folder):
            return [seconds_of(partial(feature.work, synthseg)) for feature in GROUPS[group](folders[folder])]

    return [seconds(folder) for folder in [next(iter(folders)), *folders]][1:]


def from_command_line(folder: Path, line: str) -> str:
    with chdir(folder):
        run = command(*line.split())
    return f"{run.seconds:.1f} s, {run.gigabytes:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--large", type=int, nargs=3, default=LARGE, metavar=("Z", "Y", "X"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--commands", nargs="*", choices=("small", "large"), default=("small", "large"))
    options = parser.parse_args()
    limit_threads(options.threads)
    with tempfile.TemporaryDirectory() as scratch:
        call(write_sample, Path(scratch, "sample"))
        folders = {Path(scratch, "small"): SMALL, Path(scratch, "large"): tuple(options.large)}
        for folder, shape in folders.items():
            folder.mkdir()
            with chdir(folder):
                call(write_inputs, shape)
        chosen = [folder for folder in folders if folder.name in options.commands]
        print_headings("Feature", "Small", "Large", "ns a voxel", *(f"Command, {folder.name}" for folder in chosen))
        for group in options.groups:
            features = {folder: GROUPS[group](shape) for folder, shape in folders.items()}
            for index, (small, large) in enumerate(zip(*call(from_python, group, folders).result, strict=True)):
                lines = {folder: features[folder][index].line for folder in chosen}
                whole = [line and from_command_line(folder, line) for folder, line in lines.items()]
                name, pace = GROUPS[group](SMALL)[index].name, large / math.prod(options.large) * 1e9
                print_row(name, f"{small:.3f} s", f"{large:.2f} s", f"{pace:.0f}", *whole)


if __name__ == "__main__":
    main()
