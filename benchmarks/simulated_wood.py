"""Does wood from the simulated beamline reach a mean IoU of 0.96 from ten clicks a phase? And from labelled slices?

The best threshold is chosen with the truth in hand, so no histogram method can beat it. The methods that learn from
labels alone get whole slices of another simulated scan. The exit status is 1 if a wood falls short from clicks.

    python benchmarks/simulated_wood.py [--methods clicks labels wood-unet] [--effort standard] [--fraction 0.0005]
                                        [--slices 3] [--labelled 10] [--seed 0] [--out FOLDER] [early] [late]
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
TITLES = {
    "clicks": "SynthSeg, from clicks",
    "labels": "Our network, from labels",
    "wood-unet": "The paper's U-Net, from labels",
}


def measure(season: Season, options: argparse.Namespace) -> dict[str, float]:
    scan, recipe, clicks, truth = simulated_wood(season, slices=options.slices, seed=options.seed)
    greys, known = scan.read(), truth.read()
    work = {"effort": options.effort, "seed": options.seed}

    def thresholded(level: float) -> float:
        return score(1 + (greys > level).astype(np.uint8), known).mean_iou

    results = {}
    if "clicks" in options.methods:
        results["clicks"] = synthseg.run(scan, recipe, clicks, **work).labels
    if from_labels := [name for name in options.methods if name != "clicks"]:
        other = simulated_wood(season, slices=options.labelled, seed=options.seed + 1)
        for name in from_labels:
            paper = {"network": name, "fraction": options.fraction} if name == "wood-unet" else {}
            method = synthseg.Method(labels_only=True, **paper)
            model = synthseg.train(recipe, other.scan, strokes=other.truth, method=method, **work)
            results[name] = synthseg.segment(scan, model, views=1 if paper else 4)

    best = max(map(thresholded, np.quantile(greys, np.linspace(0.005, 0.995, 199))))
    scores = {name: score(results[name].read(), known).mean_iou for name in options.methods}
    cells = (f"{iou:.3f}" for iou in (thresholded(threshold_otsu(greys)), best, *scores.values()))
    print(f"| {season}wood | {' | '.join(cells)} |", flush=True)
    if options.out:
        for name, volume in {"image": scan, "truth": truth, **results}.items():
            synthseg.export(options.out / season / f"{name}.tif", volume)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seasons", nargs="*", default=["early", "late"])
    parser.add_argument("--methods", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--fraction", type=float, default=0.0005, help="of the paper's training, for its U-Net")
    parser.add_argument("--slices", type=int, default=3, help="the clicks are all on the middle one")
    parser.add_argument("--labelled", type=int, default=10, help="slices, for training and validation together")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a folder for the scans, labels and truths")
    arguments = parser.parse_args()
    titles = ["Mean IoU, simulated", "Otsu", "Best threshold", *map(TITLES.get, arguments.methods)]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    rows = [measure(season, arguments) for season in arguments.seasons]
    sys.exit(any(row.get("clicks", 1) < TARGET for row in rows))
