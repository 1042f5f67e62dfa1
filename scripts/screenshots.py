"""Make the tutorial's pictures, by working through the 3D sample in a real window of 1366 × 768.

xvfb-run -a -s "-screen 0 1600x1000x24" python scripts/screenshots.py [--theme light] [--out FOLDER]
"""

import argparse
import contextlib
import tempfile
from pathlib import Path
from typing import Any

import napari
from PIL import Image
from qtpy.QtTest import QTest

from napari_synthseg.widgets import controls
from napari_synthseg.widgets.jobs import JobRunner, Turns
from napari_synthseg.workflow import project_recovery


def wait(dock: Any) -> None:
    QTest.qWait(300)
    while any(runner.busy for runner in dock.findChildren((JobRunner, Turns))):
        QTest.qWait(300)


def choose(box: Any, index: int) -> None:
    box.setCurrentIndex(index)
    box.activated.emit(index)


def tour(viewer: Any, dock: Any, out: Path) -> None:
    def shoot(name: str) -> None:
        pixels = viewer.screenshot(canvas_only=False, flash=False)
        picture = Image.fromarray(pixels).convert("RGB").quantize(255, Image.Quantize.FASTOCTREE)
        picture.save(out / f"dock-{name}.png", optimize=True)

    def turn_to(step: Any) -> None:
        dock.session.activity.say("")
        dock.go_to(step)
        wait(dock)

    session, known = dock.session, viewer.layers["Known truth"].data
    z = len(known) // 2
    shoot("sample")
    turn_to(dock.preview)
    shoot("preview")
    turn_to(dock.train)
    dock.train.train.click()
    while session.activity.busy and session.work.run.share < 0.7:
        QTest.qWait(200)
    shoot("train")
    wait(dock)
    turn_to(dock.segment)
    dock.segment.everything.click()
    wait(dock)
    shoot("segment")

    turn_to(dock.correct)
    dock.correct.doubt.click()
    place = tuple(max(session.work.result.doubts.items(), key=lambda doubt: doubt[1])[0])
    session.marks.select(int(known[place]) - 1)
    session.overlays.get("corrections").paint(place, known[place])
    wait(dock)
    shoot("correct")

    turn_to(dock.compare)
    viewer.reset_view()
    session.marks.show_clicks()
    truth = session.overlays.get("truth")
    truth.data[z, 30:130, 30:130] = known[z, 30:130, 30:130]
    truth.refresh()
    wait(dock)
    choose(dock.compare.scores.errors, 2)
    wait(dock)
    shoot("compare")

    turn_to(dock.save)
    controls.ask_to_save = lambda *_: Path("composite.synthseg")
    dock.save.save.click()
    wait(dock)
    shoot("save")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--theme", default="dark")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    arguments = parser.parse_args()
    out = arguments.out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tutorial-") as scratch, contextlib.chdir(scratch):
        project_recovery.recovery_root = lambda: Path(scratch, "recovery")
        viewer = napari.Viewer()
        viewer.theme = arguments.theme
        viewer.window.resize(1366, 728)  # less the desktop's own bar
        _, dock = viewer.window.add_plugin_dock_widget("napari-synthseg", "Segment")
        dock.opening.open_scan()
        wait(dock)
        tour(viewer, dock, out)
        viewer.close()


if __name__ == "__main__":
    main()
