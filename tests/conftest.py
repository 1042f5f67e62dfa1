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


@pytest.fixture(scope="session")
def briefly():
    """A context in which training takes the given number of steps, whatever the effort."""
    from contextlib import contextmanager
    from dataclasses import replace

    from napari_synthseg.workflow import train

    settings_for, refining = train.settings_for, train.refining

    @contextmanager
    def context(steps, refits=1):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(train, "settings_for", lambda *a: replace(settings_for(*a), steps=steps, refits=refits))
            patch.setattr(train, "refining", lambda *a: replace(refining(*a), steps=steps))
            yield

    return context


@pytest.fixture(scope="session")
def discs():
    """Bright and dark discs in a grey matrix, drawn without the product's generator or imaging."""
    import numpy as np
    from scipy import ndimage

    from napari_synthseg.recipe import parse_recipe
    from napari_synthseg.samples.composite import Sample, scatter_clicks
    from napari_synthseg.volumes import Volume

    rng = np.random.default_rng(0)
    y, x = np.ogrid[:240, :256]
    truth = np.ones((1, 240, 256), dtype=np.uint8)
    for centre in np.argwhere(np.ones((8, 8))) * (30, 32) + rng.uniform(11, 19, (64, 2)):
        truth[0, np.hypot(y - centre[0], x - centre[1]) < rng.uniform(6, 10)] = rng.choice([2, 2, 3])
    image = ndimage.gaussian_filter(np.array([0, 110.0, 170, 60])[truth], (0, 1.2, 1.2)) + rng.normal(0, 6, truth.shape)
    phases = [{"name": name, "shape": "sphere", "size": [12, 20]} for name in ("bright", "dark")]
    recipe = parse_recipe({"dimensions": 2, "phase": [{"name": "matrix", "shape": "matrix"}, *phases]})
    scan = Volume(image.round().astype(np.uint8), (2.0, 2.0, 2.0))
    return Sample(scan, recipe, scatter_clicks(truth, recipe, rng), Volume(truth))


@pytest.fixture(scope="session")
def discs_result(discs, briefly):
    import napari_synthseg

    with briefly(150, refits=2):
        return napari_synthseg.run(discs.scan, discs.recipe, discs.clicks, device="cpu")
