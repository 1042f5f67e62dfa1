"""How long the dock ever keeps the user waiting, in a real window, on the 3D sample tiled to 192 × 320 × 320.

xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/responsiveness.py

It exits non-zero if the event loop stalls for 200 ms, a job takes 2 s to stop, or the preview 300 ms to follow an edit.
The time to begin a job is shown but not judged: it is mostly what napari takes to add a layer.
"""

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

from napari_synthseg.progress import finish
from napari_synthseg.samples.composite import sample
from napari_synthseg.volumes import write_volume
from napari_synthseg.widgets import controls
from napari_synthseg.widgets.jobs import JobRunner
from napari_synthseg.widgets.launch import load_libraries
from napari_synthseg.workflow import project_recovery
from napari_synthseg.workflow.editing import with_phase_values

STALL, STOP, PREVIEW = 0.2, 2.0, 0.3  # seconds


def run_until(done: Callable[[], bool]) -> tuple[float, float]:
    """The longest gap between the ticks of a 5 ms timer, and the most work that the GUI thread itself did in one."""
    loop, timer = QEventLoop(), QTimer()
    ticks = [(time.perf_counter(), time.thread_time())]

    def tick() -> None:
        ticks.append((time.perf_counter(), time.thread_time()))
        if done():
            loop.quit()

    timer.timeout.connect(tick)
    timer.start(5)
    loop.exec()
    gap, work = np.diff(ticks, axis=0).max(axis=0)
    return gap, work


def after(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


class Bench:
    def __init__(self, dock: Any) -> None:
        self.dock, self.passed = dock, True
        self._runners = dock.findChildren(JobRunner)

    def idle(self) -> bool:
        return not any(runner.busy for runner in self._runners)

    def report(self, what: str, seconds: float, limit: float, remark: str = "") -> None:
        self.passed &= seconds < limit
        print(f"{what:<44}{1000 * seconds:6.0f} ms {'' if seconds < limit else 'TOO LONG':<9}{remark}", flush=True)

    def job(self, name: str, start: Callable[[], object], *, stop_after: float | None = None) -> None:
        began = time.perf_counter()
        start()
        pressed = time.perf_counter() - began
        gap, work = run_until(after(stop_after) if stop_after else self.idle)
        if stop_after:
            task, began = self.dock.session.activity.task, time.perf_counter()
            assert task, f"{name} ended before it could be stopped: {self.dock.footer.message.text()}"
            self.dock.footer.stop.click()
            last = run_until(lambda: self.dock.session.activity.task is not task)
            self.report(f"{name}: time to stop", time.perf_counter() - began, STOP)
            gap, work = np.max([(gap, work), last, run_until(self.idle)], axis=0)
        self.report(
            f"{name}: longest stall", gap, STALL, f"GUI thread {1000 * work:.0f} ms; to begin {1000 * pressed:.0f} ms"
        )

    def turn_to(self, step: Any) -> None:
        self.dock.go_to(step)
        run_until(after(0.5))
        run_until(self.idle)

    def preview(self) -> None:
        session, delays = self.dock.session, []
        for size in range(6, 16):
            began = time.perf_counter()
            session.edit(with_phase_values(session.recipe, 2, size=(size, 22)))
            run_until(self.idle)
            delays.append(time.perf_counter() - began)
        self.report("Preview: from an edit to its picture, at worst", max(delays), PREVIEW)


def measure(bench: Bench, folder: Path) -> None:
    dock, session = bench.dock, bench.dock.session
    scan, recipe, clicks, truth = sample(3)
    for name, volume in ("scan", scan), ("truth", truth):
        finish(write_volume(folder / f"{name}.tif", replace(volume, data=np.tile(volume.read(), (2, 2, 2)))))
    dock.opening.open_scan(folder / "scan.tif")
    run_until(bench.idle)
    session.replace_phases(recipe)
    session.marks.set_clicks(clicks)
    bench.turn_to(dock.sample)
    bench.job("Fit to scan", lambda: dock.go_to(dock.preview))
    bench.preview()
    bench.turn_to(dock.train)
    session.set_choices(effort="standard")
    bench.job("Train", dock.train.train.click, stop_after=15)
    bench.turn_to(dock.segment)
    bench.job("Segment", dock.segment.everything.click, stop_after=2)
    bench.turn_to(dock.save)
    controls.ask_to_save = lambda _parent, _title, suggestion, _kinds: suggestion
    bench.job("Segment and export", dock.save.export.click)
    bench.turn_to(dock.correct)
    session.overlays.get("corrections").paint(clicks[0][1:], 1)
    bench.job("Refine", dock.correct.refine.click, stop_after=4)
    dock.training.go_back()
    run_until(bench.idle)
    bench.turn_to(dock.compare)
    controls.ask_to_open = lambda *_: folder / "truth.tif"
    dock.compare.sources.setCurrentIndex(1)
    bench.job("Read a truth", lambda: dock.compare.sources.activated.emit(1))
    bench.job("Import and score it", dock.compare.dialog.accept)
    bench.turn_to(dock.save)
    bench.job("Save the project", dock.save.save.click)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        project_recovery.recovery_root = lambda: Path(scratch, "recovery")
        load_libraries()  # as `synthseg gui` does
        viewer = napari.Viewer()
        _, dock = viewer.window.add_plugin_dock_widget("napari-synthseg", "Segment")
        measure(bench := Bench(dock), Path(scratch))
        viewer.close()
    return 0 if bench.passed else 1


if __name__ == "__main__":
    sys.exit(main())
