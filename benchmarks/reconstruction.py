"""Is FBP at least three times as fast as scikit-image's `iradon`, and the same on every run?

Both get one thread and the same sinogram, and take turns. The exit status is 1 if either claim fails.

    python benchmarks/reconstruction.py [--repeats 5] [COLUMNSxANGLES ...]
"""

import argparse
import statistics
import sys
import time
from dataclasses import replace

import numpy as np
from skimage.data import shepp_logan_phantom
from skimage.transform import iradon, resize

from napari_synthseg.tomography.angles import even_angles
from napari_synthseg.tomography.projector import Projector
from napari_synthseg.tomography.solvers import fbp

TARGET = 3


def compare(columns: int, views: int, repeats: int) -> bool:
    projector = Projector(even_angles(views, 180), columns, columns // 2, columns)
    sinogram = projector.project(resize(shepp_logan_phantom(), (columns, columns)))
    first = fbp(sinogram, replace(projector, threads=2))  # this also compiles it
    ours, theirs, same = [], [], True
    for _ in range(repeats):
        began = time.perf_counter()
        image = fbp(sinogram, projector)
        between = time.perf_counter()
        reference = iradon(sinogram.T, np.degrees(projector.angles))
        theirs.append(time.perf_counter() - between)
        ours.append(between - began)
        same &= np.array_equal(image, first)
    our_time, their_time = statistics.median(ours), statistics.median(theirs)
    difference = np.sqrt(np.mean((image - reference) ** 2)) / reference.max()
    print(
        f"| {columns} × {views} | {our_time:.3f} s | {their_time:.3f} s | {their_time / our_time:.1f}× "
        f"| {difference:.2%} | {'yes' if same else 'no'} |"
    )
    return same and their_time >= TARGET * our_time


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="*", default=["640x181", "1024x750"])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print("| Columns × angles | FBP | `iradon` | Speed-up | RMS difference | Repeats exactly |\n" + "|---" * 6 + "|")
    passed = [compare(*map(int, size.split("x")), options.repeats) for size in options.sizes]
    sys.exit(not all(passed))
