"""What does each network make of a scan's strokes alone, with no synthetic image?

CASE is a folder with image.tif, recipe.toml, strokes.tif and truth.tif. The papers' networks get the stated fraction
of their training. All segment from one view.

    python benchmarks/labels_alone.py CASE [--effort quick] [--fraction 0.0005] [--seed 0] [--networks NAME ...]
"""

import argparse
from pathlib import Path
from typing import get_args

import napari_synthseg as synthseg
from napari_synthseg.recipe.method import Architecture

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", type=Path)
    networks = get_args(Architecture.__value__)
    parser.add_argument("--networks", nargs="+", choices=networks, default=networks)
    parser.add_argument("--effort", default="quick")
    parser.add_argument("--fraction", type=float, default=0.0005)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    scan, recipe, strokes, truth = (options.case / f for f in ("image.tif", "recipe.toml", "strokes.tif", "truth.tif"))
    print("| Network | Mean Dice | Mean IoU |\n|---|---|---|")
    for network in options.networks:
        fraction = None if network == "default" else options.fraction
        method = synthseg.Method(network=network, labels_only=True, fraction=fraction)
        result = synthseg.run(
            scan, recipe, (), strokes, method=method, effort=options.effort, seed=options.seed, views=1
        )
        scores = synthseg.score(result.labels, truth)
        print(f"| `{network}` | {scores.mean_dice:.3f} | {scores.mean_iou:.3f} |", flush=True)
