"""How long the dock ever keeps the user waiting, in a real window, on the 3D sample tiled to 192 × 320 × 320.

xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/responsiveness.py

It exits non-zero if the dock takes 1 s to open, the event loop stalls for 200 ms, a job takes 2 s to stop, or the
preview 300 ms to follow an edit.
Each stall is counted from the press of the button on, in a plainly started napari that has loaded nothing of ours.
"""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer

OPEN, STALL, STOP, PREVIEW = 1.0, 0.2, 2.0, 0.3  # seconds


def run_until(done: Callable[[], bool], start: Callable[[], object] = lambda: None) -> tuple[float, float]:
    """The longest gap between the ticks of a 5 ms timer, and the most work that the GUI thread itself did in one."""
    loop, timer = QEventLoop(), QTimer()
    ticks = [(time.perf_counter(), time.thread_time())]

    def tick() -> None:
        ticks.append((time.perf_counter(), time.thread_time()))
        if done():
            loop.quit()

    timer.timeout.connect(tick)
    timer.start(5)
    start()
    loop.exec()
    gap, work = np.diff(ticks, axis=0).max(axis=0)
    return gap, work


def after(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


class Bench:
    def __init__(self, dock: Any) -> None:
        from napari_synthseg.widgets.jobs import JobRunner, Turns

        self.dock, self.passed = dock, True
        self._runners = dock.findChildren((JobRunner, Turns))

    def idle(self) -> bool:
        return not any(runner.busy for runner in self._runners)

    def settled(self) -> Callable[[], bool]:
        """Idle for half a second, so that the drawing of a job's result is counted too."""
        rested = after(0.5)

        def done() -> bool:
            nonlocal rested
            rested = rested if self.idle() else after(0.5)
            return rested()

        return done

    def report(self, what: str, seconds: float, limit: float, remark: str = "") -> None:
        self.passed &= seconds < limit
        print(f"{what:<48}{1000 * seconds:6.0f} ms {'' if seconds < limit else 'TOO LONG':<9}{remark}", flush=True)

    def job(self, name: str, start: Callable[[], object], *, stop_after: float | None = None) -> None:
        gap, work = run_until(after(stop_after) if stop_after else self.settled(), start)
        if stop_after:
            task, began = self.dock.session.activity.task, time.perf_counter()
            assert task, f"{name} ended before it could be stopped: {self.dock.footer.message.text()}"
            last = run_until(lambda: self.dock.session.activity.task is not task, self.dock.footer.stop.click)
            self.report(f"{name}: time to stop", time.perf_counter() - began, STOP)
            gap, work = np.max([(gap, work), last, run_until(self.settled())], axis=0)
        self.report(f"{name}: longest stall", gap, STALL, f"GUI thread {1000 * work:.0f} ms")

    def turn_to(self, step: Any) -> None:
        self.job(f"Turn to {step.title}", lambda: self.dock.go_to(step))

    def preview(self) -> None:
        from napari_synthseg.workflow.editing import with_phase_values

        session, delays = self.dock.session, []
        for size in range(6, 16):
            began = time.perf_counter()
            session.edit(with_phase_values(session.recipe, 2, size=(size, 22)))
            run_until(self.idle)
            delays.append(time.perf_counter() - began)
        self.report("Preview: from an edit to its picture, at worst", max(delays), PREVIEW)


def write_sample(folder: Path) -> None:
    from napari_synthseg.progress import finish
    from napari_synthseg.recipe import write_clicks, write_recipe
    from napari_synthseg.samples.composite import sample
    from napari_synthseg.volumes import write_volume

    scan, recipe, clicks, truth = sample(3)
    for name, volume in ("scan", scan), ("truth", truth):
        finish(write_volume(folder / f"{name}.tif", replace(volume, data=np.tile(volume.read(), (2, 2, 2)))))
    write_recipe(folder / "recipe.toml", recipe)
    write_clicks(folder / "clicks.csv", clicks, recipe.names)


def measure(bench: Bench, folder: Path) -> None:
    from napari_synthseg.widgets import controls
    from napari_synthseg.workflow import project_recovery

    project_recovery.recovery_root = lambda: folder / "recovery"
    project = "scan.synthseg/project.json"
    answers = (folder / name for name in ("scan.tif", "recipe.toml", "clicks.csv", "truth.tif", project))
    controls.ask_to_open = lambda *_: next(answers)
    controls.ask_to_save = lambda parent, title, suggestion, kinds: suggestion
    dock, session = bench.dock, bench.dock.session
    bench.job("Open a scan", dock.openers[0].click)
    bench.job("Load the recipe", dock.sample.load_recipe)
    bench.job("Load the clicks", dock.sample.load_clicks)
    bench.turn_to(dock.preview)
    bench.job("Fit to scan", dock.preview.fit.click)
    bench.preview()
    bench.job("3D view", dock.preview.in_3d.click)
    bench.turn_to(dock.train)
    session.set_choices(effort="standard")
    bench.job("Train", dock.train.train.click, stop_after=15)
    bench.turn_to(dock.segment)
    bench.job("Segment", dock.segment.everything.click, stop_after=2)
    bench.turn_to(dock.save)
    bench.job("Segment and export", dock.save.export.click)
    bench.turn_to(dock.correct)
    session.overlays.get("corrections").paint(session.marks.clicks()[0][1:], 1)
    bench.job("Refine", dock.correct.refine.click, stop_after=4)
    bench.job("Previous model", dock.correct.go_back.click)
    bench.turn_to(dock.compare)
    dock.compare.sources.setCurrentIndex(1)
    bench.job("Read a truth", lambda: dock.compare.sources.activated.emit(1))
    bench.job("Import and score it", dock.compare.dialog.accept)
    bench.turn_to(dock.save)
    bench.job("Save the project", dock.save.save.click)
    bench.job("Open the project", dock.openers[1].click)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, so that this one has not loaded torch before the dock does.
        writer = multiprocessing.get_context("spawn").Process(target=write_sample, args=(Path(scratch),))
        writer.start()
        writer.join()
        viewer = napari.Viewer()
        run_until(after(1))
        began = time.perf_counter()
        _, dock = viewer.window.add_plugin_dock_widget("napari-synthseg", "Segment")
        run_until(lambda: True)
        bench = Bench(dock)
        bench.report("The dock opens", time.perf_counter() - began, OPEN)
        measure(bench, Path(scratch))
        viewer.close()
    return 0 if bench.passed else 1


if __name__ == "__main__":
    sys.exit(main())
