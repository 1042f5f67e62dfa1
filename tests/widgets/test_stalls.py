import gc
import weakref

import numpy as np
from napari.utils._test_utils import read_only_mouse_event
from napari.utils.interactions import mouse_double_click_callbacks, mouse_press_callbacks
from qtpy.QtCore import QObject

from napari_synthseg.widgets.jobs import Turns
from napari_synthseg.widgets.layers import add_layer_data


def test_what_is_frozen_keeps_no_deleted_scan(seat):
    user = seat()
    scan = weakref.ref(user.viewer.add_image(np.zeros((2, 9, 20, 20))))
    other = user.viewer.add_points()
    gc.collect()
    assert len(gc.get_objects()) < gc.get_freeze_count() / 100
    user.viewer.layers.remove(scan())
    user.wait()
    user.viewer.layers.remove(other)
    gc.collect()  # as napari's canvas does
    assert scan() is None


def test_turns_let_the_window_in_and_only_others_cancel_them(qtbot):
    parent = QObject()
    turns, done = Turns(parent), []

    def work():
        for step in range(1000):
            done.append(step)
            turns.cancel()
            yield

    turns.start(work())
    assert done == [0]
    qtbot.waitUntil(lambda: len(done) > 2)
    turns.cancel()
    count = len(done)
    qtbot.wait(60)
    assert len(done) == count and not turns.busy


def test_a_late_drawing_tool_works_once_it_is_chosen(window):
    layer = add_layer_data(window, (np.zeros((40, 40), np.uint8), {}, "labels"))
    layer.mode = "polygon"
    for position in (5, 5), (5, 30), (30, 30), (30, 5), (5, 5):
        event = read_only_mouse_event(
            type="mouse_press", button=1, pos=position, position=position, dims_displayed=(0, 1)
        )
        mouse_press_callbacks(layer, event)
    mouse_double_click_callbacks(layer, event)
    assert layer.data[8:28, 8:28].all() and not layer.data[33:].any()
