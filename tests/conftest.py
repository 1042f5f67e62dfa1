import os
import sys

import pytest

HEADLESS = sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
if HEADLESS:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture
def window(request):
    """A real napari window on the smallest screen that the docks must fit."""
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        pytest.skip("a real window needs a display; run the tests under xvfb-run")
    viewer = request.getfixturevalue("make_napari_viewer")(show=True)
    viewer.window.resize(1366, 728)
    return viewer
