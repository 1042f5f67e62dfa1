"""Do time and memory stay in step with the scan? 256³ against more than 2³¹ voxels, through the real commands.

The scans are the built-in sample, mirrored outwards. The large one needs about 7 GB of disk. It exits non-zero if a
step takes 3 GB, if a voxel of the large scan costs half as much again as one of the small, or if the results differ.
"""

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from speed_inputs import Shape, write_mirrored, write_sample
from speed_processes import Run, call, command, limit_threads, print_headings, print_row

SMALL, LARGE = (256, 256, 256), (1312, 1280, 1280)
MOST_GIGABYTES, MOST_SLOWING, MOST_DRIFT = 3, 1.5, 0.02


def export(source: Path, path: Path) -> None:
    import napari_synthseg as synthseg

    synthseg.export(path, synthseg.read_volume(source))


def last_accuracy(labels: Path, truth: Path) -> float:
    """Of the last slice, which is where an index that overflowed would show."""
    import napari_synthseg as synthseg

    return synthseg.score(*(synthseg.read_volume(path).data[-1] for path in (labels, truth))).accuracy


def steps(sample: Path, folder: Path, shape: Shape, device: str, views: int) -> Iterator[tuple[str, Run]]:
    scan, truth, model, labels = (folder / name for name in ("image.tif", "truth.tif", "m.safetensors", "labels.tif"))
    for path in scan, truth:
        call(write_mirrored, sample / path.name, path, shape)
    given = sample / "recipe.toml", "--scan", scan, "--clicks", sample / "clicks.csv"
    yield "fit and train", command("train", *given, "--effort", "quick", "--device", device, "--out", model)
    yield "segment", command("segment", scan, "--model", model, "--views", views, "--device", device, "--out", labels)
    yield "score", command("score", labels, truth, "--json")
    yield "measure", command("measure", labels, "--json")
    yield "export to OME-Zarr", call(export, labels, folder / "labels.zarr")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--large", type=int, nargs=3, default=LARGE, metavar=("Z", "Y", "X"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--views", type=int, default=4, choices=(1, 4))
    parser.add_argument("--folder", type=Path, help="on a disk with room; by default the system's temporary one")
    options = parser.parse_args()
    limit_threads(options.threads)

    print_headings("Scan", "Step", "Seconds", "ns a voxel", "Peak GB")
    faults, paces, accuracies = [], {}, []
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        sample = Path(scratch, "sample")
        call(write_sample, sample)
        for number, shape in enumerate((SMALL, tuple(options.large))):
            folder, voxels, name, printed = (
                Path(scratch, str(number)),
                math.prod(shape),
                " × ".join(map(str, shape)),
                {},
            )
            for step, run in steps(sample, folder, shape, options.device, options.views):
                pace, printed[step] = run.seconds / voxels * 1e9, run.result
                print_row(name, step, f"{run.seconds:.1f}", f"{pace:.1f}", f"{run.gigabytes:.2f}")
                if run.gigabytes >= MOST_GIGABYTES or pace > MOST_SLOWING * paces.setdefault(step, pace):
                    faults.append(f"{step} is too slow or too large at {name}")
            scores, measured = (json.loads(printed[step]) for step in ("score", "measure"))
            if not scores["scored_voxels"] == sum(phase["voxels"] for phase in measured["phases"]) == voxels:
                faults.append(f"not every voxel was scored and measured at {name}")
            accuracies += scores["accuracy"], call(last_accuracy, folder / "labels.zarr", folder / "truth.tif").result
    print(
        "\nAccuracy: {:.3f} small, {:.3f} in its last slice; {:.3f} large, {:.3f} in its last slice.".format(
            *accuracies
        )
    )
    if abs(accuracies[0] - accuracies[2]) > MOST_DRIFT or accuracies[2] - accuracies[3] > 3 * MOST_DRIFT:
        faults.append("the large scan's labels are not as good as the small one's")
    print("; ".join(faults) or "All within bounds.")
    return not faults


if __name__ == "__main__":
    sys.exit(not main())
