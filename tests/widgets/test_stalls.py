import gc
import weakref

import numpy as np
from qtpy.QtCore import QObject

from napari_synthseg.widgets.jobs import Turns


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
