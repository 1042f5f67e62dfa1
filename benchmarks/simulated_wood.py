"""Does wood from the simulated beamline reach a mean IoU of 0.96 from ten clicks a phase?

The best threshold is chosen with the truth in hand, so no histogram method can beat it. The exit status is 1 if a
wood falls short.

    python benchmarks/simulated_wood.py [--effort standard] [--slices 3] [--seed 0] [--out FOLDER] [early] [late]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from skimage.filters import threshold_otsu

import napari_synthseg as synthseg
from napari_synthseg.analysis.scores import score
from napari_synthseg.samples.wood import Season, simulated_wood

TARGET = 0.96


def measure(season: Season, effort: str, slices: int, seed: int, out: Path | None) -> float:
    scan, recipe, clicks, truth = simulated_wood(season, slices=slices, seed=seed)
    greys, known = scan.read(), truth.read()

    def thresholded(level: float) -> float:
        return score(1 + (greys > level).astype(np.uint8), known).mean_iou

    best = max(map(thresholded, np.quantile(greys, np.linspace(0.005, 0.995, 199))))
    labels = synthseg.run(scan, recipe, clicks, effort=effort, seed=seed).labels
    ours = score(labels.read(), known).mean_iou
    print(f"| {season}wood | {thresholded(threshold_otsu(greys)):.3f} | {best:.3f} | {ours:.3f} |", flush=True)
    if out:
        for name, volume in {"image": scan, "labels": labels, "truth": truth}.items():
            synthseg.export(out / season / f"{name}.tif", volume)
    return ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seasons", nargs="*", default=["early", "late"])
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--slices", type=int, default=3, help="the clicks are all on the middle one")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a folder for the scans, labels and truths")
    options = parser.parse_args()
    print("| Mean IoU, simulated | Otsu | Best threshold | SynthSeg, from clicks |\n|---|---|---|---|")
    scores = [measure(season, options.effort, options.slices, options.seed, options.out) for season in options.seasons]
    sys.exit(min(scores) < TARGET)
