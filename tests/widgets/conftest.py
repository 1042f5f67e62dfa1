import copy
from dataclasses import replace

import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication, QFileDialog

from napari_synthseg.plugin.sample import composite_2d
from napari_synthseg.widgets import controls
from napari_synthseg.widgets.dock import SegmentDock
from napari_synthseg.widgets.jobs import JobRunner, Turns

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


@pytest.fixture(autouse=True)
def recovery(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_synthseg.workflow.project_recovery.recovery_root", lambda: tmp_path / "recovery")
    return tmp_path / "recovery"


@pytest.fixture
def steps(monkeypatch):
    """Sets how many steps training and refining take."""
    from napari_synthseg.workflow import train

    settings_for, refining = train.settings_for, train.refining

    def set_steps(count):
        monkeypatch.setattr(train, "settings_for", lambda *a: replace(settings_for(*a), steps=count, refits=1))
        monkeypatch.setattr(train, "refining", lambda *a: replace(refining(*a), steps=min(count, 10), refits=0))

    set_steps(4)
    return set_steps


@pytest.fixture(scope="session")
def sample_layers():
    return composite_2d()


class User:
    """Works a dock with the mouse and the keyboard."""

    DELETE = Qt.Key.Key_Delete

    def __init__(self, qtbot, monkeypatch, viewer, dock):
        self.qtbot, self.monkeypatch, self.viewer, self.dock = qtbot, monkeypatch, viewer, dock

    @property
    def message(self):
        return self.dock.footer.message.text()

    def layer(self, role):
        return self.dock.session.overlays.get(role)

    def until(self, condition, seconds=120):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=seconds * 1000)

    def wait(self):
        """Until nothing is left to happen."""
        for _ in range(2):
            self.qtbot.wait(1)
            self.until(lambda: not any(runner.busy for runner in self.dock.findChildren((JobRunner, Turns))))

    def press(self, button, *, wait=True):
        assert button.isVisible() and button.isEnabled(), f"{button.text()} cannot be pressed"
        self.qtbot.mouseClick(button, LEFT)
        if wait:
            self.wait()

    def open(self, step):
        tabs = self.dock.tabs
        self.qtbot.mouseClick(tabs, LEFT, pos=tabs.tabRect(self.dock.steps.index(step)).center())
        self.qtbot.wait(1)
        self.until(lambda: not self.dock.session.marks.taking_up.busy)

    def type(self, field, text):
        field.selectAll()
        self.qtbot.keyClick(field, Qt.Key.Key_Delete)
        field.insert(text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def choose(self, box, caption):
        index = box.findText(caption, Qt.MatchFlag.MatchContains)
        assert index >= 0, f"{caption} is not on offer"
        box.setCurrentIndex(index)
        box.activated.emit(index)

    def name_file(self, *paths):
        """What the next file dialogs are answered with."""
        answers = iter(paths)
        for dialog in "getOpenFileName", "getSaveFileName":
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(next(answers, "")), ""))

    def answer(self, yes):
        questions = []
        self.monkeypatch.setattr(controls, "confirm", lambda _, question: questions.append(question) or yes)
        return questions

    @property
    def canvas(self):
        return self.viewer.window._qt_viewer.canvas.native

    def key(self, text):
        self.qtbot.keyClick(self.canvas, text)

    def drag(self, *voxels):
        """Through voxels of the slice on screen, placed by the transform that draws the scan and not by the dock's."""
        scan, viewer = self.dock.session.scan, self.viewer
        self.qtbot.wait(1)
        self.canvas.repaint()
        node = viewer.window._qt_viewer.canvas.layer_to_visual[scan].node
        shown = [axis - viewer.dims.ndim for axis in viewer.dims.displayed]
        factor, corner = 1, np.zeros(scan.ndim)
        if scan.multiscale:
            factor, corner = scan.downsample_factors[scan.data_level], scan.corner_pixels[0]
        places = [((np.array(voxel) + 0.5) / factor - corner)[shown][::-1] for voxel in voxels]
        points = [QPointF(*node.get_transform("visual", "canvas").map(place)[:2]) for place in places]
        assert all(self.canvas.rect().contains(point.toPoint()) for point in points), "that is off screen"
        self._send(QEvent.Type.MouseMove, points[0], NONE, NONE)
        self._send(QEvent.Type.MouseButtonPress, points[0], LEFT, LEFT)
        for point in points[1:]:
            self._send(QEvent.Type.MouseMove, point, NONE, LEFT)
            self.qtbot.wait(25)  # vispy and napari drop moves that come too fast
        self._send(QEvent.Type.MouseButtonRelease, points[-1], LEFT, NONE)
        self.qtbot.wait(1)

    click = drag

    def _send(self, kind, point, button, buttons):
        on_screen = QPointF(self.canvas.mapToGlobal(QPoint(0, 0))) + point
        event = QMouseEvent(kind, point, on_screen, button, buttons, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(self.canvas, event)


@pytest.fixture
def seat(qtbot, monkeypatch):
    """Opens the main dock on a viewer: as a plugin in a real one, and on its own beside a model."""
    users = []

    def sit(viewer=None, layers=()):
        viewer = ViewerModel() if viewer is None else viewer
        for data, options, kind in layers:
            metadata = dict(options.get("metadata", {}))
            viewer.add_layer(Layer.create(copy.copy(data), options | {"metadata": metadata}, kind))
        if hasattr(viewer, "window"):
            _, dock = viewer.window.add_plugin_dock_widget("napari-synthseg", "Segment")
        else:
            dock = SegmentDock(viewer)
            dock.show()
        users.append(User(qtbot, monkeypatch, viewer, dock))
        users[-1].runners = dock.findChildren(JobRunner)
        users[-1].wait()
        return users[-1]

    yield sit
    for user in users:
        try:
            user.dock.shut_down()
            if user.dock.parent() is None:
                user.dock.deleteLater()
        except RuntimeError:  # the test closed its viewer
            pass
        for runner in user.runners:
            runner.cancel()
            runner.wait()
        user.viewer = user.dock = None


@pytest.fixture
def user(seat, sample_layers):
    """At the 2D sample, with no canvas."""
    return seat(layers=sample_layers)


@pytest.fixture(scope="session")
def model():
    """Barely trained, for the 2D sample."""
    from napari_synthseg.progress import finish
    from napari_synthseg.samples.composite import sample
    from napari_synthseg.workflow import train

    scan, recipe, clicks, _ = sample(2)
    settings_for = train.settings_for
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(train, "settings_for", lambda *a: replace(settings_for(*a), steps=20, refits=0))
        return finish(finish(train.prepare_training(recipe, scan, clicks)).run())


@pytest.fixture
def trained(user, model):
    """The same user, with a model and its segmentation."""
    from napari_synthseg.widgets.work import Trained

    session = user.dock.session
    session.adopt(Trained(model, "It is from a test.", session.lesson()))
    user.open(user.dock.segment)
    user.press(user.dock.segment.everything)
    return user
