"""Time each step against its peer: in turn, each in a fresh process, on the same input and threads.

It prints a row of a Markdown table as each ends, and exits non-zero if a row fails or misses its target.
The targets are for 512³ and two threads. docs/speed.md gives the method.
"""

import argparse
import statistics
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import speed_inputs as inputs
import speed_ours as ours
import speed_peers as peers
from speed_processes import Run, call, command, limit_threads, print_headings, print_row

PAPER_SCAN = (800, 1800, 1800)  # at an edge of 512


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    ratio: str
    target: str
    met: bool


def against(work: str, our_time: float, peer_time: float, target: float, we: Run, they: Run) -> Row:
    times = (f"{seconds:.3g} s" if seconds < 100 else f"{seconds:.0f} s" for seconds in (our_time, peer_time))
    mine, theirs = (f"{time}, {run.gigabytes:.2f} GB" for time, run in zip(times, (we, they), strict=True))
    return Row(work, mine, theirs, f"{peer_time / our_time:.1f}×", f"{target:g}×", peer_time >= target * our_time)


def within(work: str, run: Run, limit: float) -> Row:
    return Row(work, f"{run.seconds:.3g} s, {run.gigabytes:.2f} GB", "", "", f"{limit:g} s", run.seconds <= limit)


@dataclass
class Bench:
    """What several rows share is made once, when the first needs it."""

    folder: Path
    edge: int
    threads: int
    device: str
    minutes: float
    case: Path | None
    _segmented: dict[int, Run] = field(default_factory=dict)

    @cached_property
    def scan(self) -> Path:
        folder = self.folder / f"{inputs.PRESET}-{self.edge}"
        if not (folder / "labels.tif").exists():
            call(inputs.write_preset, folder, self.edge)
        return folder / "image.tif"

    @cached_property
    def model(self) -> Path:
        path = self.folder / f"{inputs.PRESET}.safetensors"
        if not path.exists():
            command("train", inputs.PRESET, "--effort", "quick", "--device", self.device, "--out", path)
        return path

    @cached_property
    def any_case(self) -> Path:
        if not self.case:
            call(inputs.write_sample, self.folder / "sample")
        return self.case or self.folder / "sample"

    @cached_property
    def porespy(self) -> Run:
        return call(peers.pack, self.edge, self.threads)

    @cached_property
    def tuning(self) -> peers.Tuning:
        return call(peers.tune_monai, self.device).result

    def segment(self, scan: Path, views: int) -> Run:
        options = "--model", self.model, "--views", views, "--device", self.device
        return command("segment", scan, *options, "--out", self.folder / "ours.tif")

    def segmented(self, views: int) -> Run:
        self._segmented[views] = self._segmented.get(views) or self.segment(self.scan, views)
        return self._segmented[views]


def start(bench: Bench) -> Iterator[Row]:
    runs = [command("--help") for _ in range(5)]
    yield within("`synthseg --help`", runs[-1]._replace(seconds=statistics.median(run.seconds for run in runs)), 0.5)


def pack(bench: Bench) -> Iterator[Row]:
    we, they = call(ours.pack, bench.edge), bench.porespy
    row = against("Fibres and hard spheres, against PoreSpy", we.result[0], they.result[0], 5, we, they)
    mine, theirs = ("; reached {:.1%} and {:.1%}".format(*run.result[1]) for run in (we, they))
    yield row._replace(ours=row.ours + mine, peer=row.peer + theirs)


def generate(bench: Bench) -> Iterator[Row]:
    we, they = call(ours.generate, bench.edge), bench.porespy
    yield against(f"`{inputs.PRESET}` with greys, against the same PoreSpy job", we.result, they.result[0], 1, we, they)


def segment(bench: Bench) -> Iterator[Row]:
    for views, name in (1, "one view"), (4, "four views"):
        we, they = (
            bench.segmented(views),
            call(peers.segment, bench.scan, bench.folder / "peer.tif", views, bench.tuning),
        )
        row = against(f"Segment, {name}, against MONAI ({bench.tuning})", we.seconds, they.seconds, 3, we, they)
        if bench.device == "cpu":  # on a GPU, most of the peer's memory is not the process's
            share, met = we.gigabytes / they.gigabytes, row.met and we.gigabytes <= they.gigabytes / 3
            row = row._replace(ratio=f"{row.ratio}, {share:.0%} of the memory", target="3×, 33%", met=met)
        yield row


def paper(bench: Bench) -> Iterator[Row]:
    we, they = bench.segmented(4), call(peers.triple_unet, bench.edge, bench.device)
    yield against("Segment, four views, against Triple UNet (from a crop)", we.seconds, they.result, 50, we, they)


def forward(bench: Bench) -> Iterator[Row]:
    peak = call(peers.matrix_product, bench.device).result
    for float32, name in (False, "as it runs"), (True, "in float32"):
        rate = call(ours.forward, bench.model, min(bench.edge, 256), bench.device, float32).result
        mine, theirs = (f"{value / 1e9:.0f} GFLOP/s" for value in (rate, peak))
        work = f"Forward pass {name}, against a float32 matrix product"
        yield Row(work, mine, theirs, f"{rate / peak:.0%}", "60%", rate >= 0.6 * peak)


def precision(bench: Bench) -> Iterator[Row]:
    share = call(ours.agreement, bench.model, bench.scan, bench.device).result
    yield Row("Labels that agree with float32", f"{share:.3%}", "", "", "99.9%", share >= 0.999)


def patches(bench: Bench) -> Iterator[Row]:
    making, step = call(ours.patch_time, bench.any_case, bench.device).result
    mine, theirs = (f"{seconds * 1e3:.1f} ms" for seconds in (making, step))
    yield Row("Making patches, against the whole step", mine, theirs, f"{making / step:.0%}", "10%", making < step / 10)


def scores(bench: Bench) -> Iterator[Row]:
    we, they = (call(side.score, bench.scan.with_name("labels.tif")) for side in (ours, peers))
    if abs(we.result[1] - they.result[1]) > 1e-12:
        raise RuntimeError(f"The two accuracies differ: {we.result[1]} and {they.result[1]}.")
    yield against("Scores and fractions, against scikit-learn", we.result[0], they.result[0], 10, we, they)


def training(bench: Bench) -> Iterator[Row]:
    they = call(peers.train, bench.case, bench.minutes, bench.tuning)
    we = call(ours.time_to_dice, bench.case, they.result[0], bench.device)
    (seconds, dice), (peer_dice, steps) = we.result, they.result
    row = against("Training to MONAI's Dice", seconds or float("inf"), 60 * bench.minutes, 10, we, they)
    yield row._replace(ours=f"{row.ours}; Dice {dice:.3f}", peer=f"{row.peer}; Dice {peer_dice:.3f} in {steps} steps")


def standard(bench: Bench) -> Iterator[Row]:
    case = bench.any_case
    options = "--scan", case / "image.tif", "--clicks", case / "clicks.csv", "--device", bench.device
    run = command("train", case / "recipe.toml", *options, "--out", bench.folder / "standard.safetensors")
    yield within("`standard` training, the whole command", run, 20)


def large(bench: Bench) -> Iterator[Row]:
    path, shape = bench.folder / "large.tif", tuple(length * bench.edge // 512 for length in PAPER_SCAN)
    call(inputs.write_mirrored, bench.scan, path, shape)
    yield within("Segment {} × {} × {}, four views".format(*shape[::-1]), bench.segment(path, 4), 60)


EVERYWHERE = start, pack, generate, scores, forward, precision, segment, paper, patches
GPU_ONLY = standard, large
ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {row.__name__: row for row in (*EVERYWHERE, *GPU_ONLY, training)}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", nargs="+", choices=ROWS, help="by default all that suit the device and --case")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--edge", type=int, default=512, help="of the cube; at least 128")
    parser.add_argument("--minutes", type=float, default=20, help="of the peer's training")
    parser.add_argument("--case", type=Path, help="the Al-Si composite's folder, as accuracy.py takes it")
    parser.add_argument("--folder", type=Path, help="keeps the generated scan and the model for the next run")
    options = parser.parse_args()
    suited = [*EVERYWHERE, *GPU_ONLY * (options.device != "cpu"), *[training] * bool(options.case)]
    rows = [ROWS[name] for name in options.rows] if options.rows else suited
    if options.edge < 128:
        parser.error("--edge must be at least 128")
    if (options.case or training in rows) and not (options.case and (options.case / "truth.tif").exists()):
        parser.error("--case must be a folder with a truth.tif, and the row `training` needs it")

    limit_threads(options.threads)
    print(f"{options.edge}³, {options.threads} threads, {call(ours.describe, options.device).result}\n")
    print_headings("Work", "Ours", "Peer", "Ratio", "Target", "Met")
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        bench = Bench(folder, options.edge, options.threads, options.device, options.minutes, options.case)
        for row in rows:
            try:
                for *cells, met in row(bench):
                    print_row(*cells, "yes" if met else "no")
                    passed &= met
            except Exception:  # one row must not cost the hours of the others
                traceback.print_exc()
                passed = False
    return passed


if __name__ == "__main__":
    sys.exit(not main())
