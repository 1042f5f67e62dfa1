"""A click or a stroke lands on the voxel that is drawn under the mouse, however the scan is placed."""

import dask.array as da
import numpy as np
import pytest

from napari_synthseg.widgets.layers import voxels_of
from napari_synthseg.widgets.view import centre_of_view, go_to, region_in_view, slice_in_view

GREYS = np.random.default_rng(0).integers(0, 255, (20, 40, 48), dtype=np.uint8)
VOXEL = (7, 13, 31)
TURNED = [[2, 0, 0, 4], [0, 0.8, -0.6, 30], [0, 0.6, 0.8, -9], [0, 0, 0, 1]]
MICRONS = {"scale": (2, 0.5, 0.5), "translate": (6, -20, 35.25), "units": ("um",) * 3}
SCANS = {
    "scaled and moved": (GREYS, MICRONS),
    "affine": (GREYS, {"affine": np.array(TURNED)}),
    "turned and mirrored": (GREYS, {"rotate": 25, "scale": (1, -1, 1)}),
    "beside nanometres": (GREYS, MICRONS),
    "rolled": (GREYS, MICRONS),
    "multiscale": ([GREYS, GREYS[:, ::2, ::2]], {"multiscale": True, "translate": (0, 5, 5)}),
    "dask": (da.from_array(GREYS, chunks=10), {}),
    "2D": (GREYS[0], {"scale": (3, 3), "translate": (10, 20)}),
    "2D beside a volume": (GREYS[0], {}),
}


def test_every_placement(window, seat, subtests):
    user = seat(window)
    session = user.dock.session
    for name, (data, options) in SCANS.items():
        with subtests.test(name):
            window.layers.clear()
            scan = window.add_image(data, **options)
            user.wait()
            if name == "beside nanometres":
                window.add_labels(np.zeros((2, 2, 2), int), units=("nm",) * 3, scale=(2000, 500, 500))
            if name == "2D beside a volume":
                window.add_labels(np.zeros((5, 2, 2), int))
            window.dims.order = (2, 0, 1) if name == "rolled" else tuple(range(window.dims.ndim))
            user.wait()
            voxel = VOXEL if scan.ndim == 3 else (0, *VOXEL[1:])
            go_to(window, scan, voxel, width=24)
            assert centre_of_view(window, scan) == voxel
            for box in slice_in_view(window, scan), region_in_view(window, scan):
                assert all(span.start <= at < span.stop for span, at in zip(box, voxel, strict=True))
                assert box[2 if name == "rolled" else 0].stop - box[2 if name == "rolled" else 0].start == 1

            aside = np.add(voxel, (2, -3, 0) if name == "rolled" else (0, -3, 2))
            user.press(user.dock.sample.click_tool)
            user.click(aside[-scan.ndim :])
            assert [click[1:] for click in session.marks.clicks()] == [tuple(aside)]
            user.wait()
            assert user.dock.watch.greys.clicked.keys() == {tuple(aside)}

            user.open(user.dock.correct)
            user.layer("corrections").brush_size = 1
            user.click(aside[-scan.ndim :])
            assert np.argwhere(np.asarray(voxels_of(user.layer("corrections")))).tolist() == [aside.tolist()]
            scan.translate = scan.translate + 3 * scan.scale
            for layer in session.work.layers.values():
                assert layer.data_to_world(voxel) == pytest.approx(scan.data_to_world(voxel))
                assert (layer.units, layer.axis_labels) == (scan.units, scan.axis_labels)
            if options is MICRONS:
                assert session.volume().voxel_size == (2, 0.5, 0.5)


def test_the_ruler_and_moving_a_click(window, seat):
    window.add_image(GREYS, **MICRONS)
    user = seat(window)
    step, session = user.dock.sample, user.dock.session
    z = centre_of_view(window, session.scan)[0]
    window.reset_view()
    user.click((z, 10, 10))
    user.key("2")
    user.click((z, 20, 20))
    user.press(step.move_tool)
    user.click((z, 10, 10))
    user.drag((z, 10, 10), (z, 10, 10.2), (z, 12, 12), (z, 15, 30))
    assert session.marks.clicks() == [("matrix", z, 15, 30), ("particles", z, 20, 20)]
    user.key(user.DELETE)
    assert session.marks.clicks() == [("particles", z, 20, 20)]

    user.press(step.click_tool)
    user.click((z, 5, 5))
    assert session.marks.clicks()[-1].phase == "particles"

    user.press(step.ruler_tool)
    user.drag((z, 10, 10), (z, 12, 12), (z, 16, 18))
    user.drag((z, 20, 20), (z, 20, 24))
    assert session.recipe.phases[1].size == pytest.approx((4, 10), abs=0.1)
    assert len(session.marks.clicks()) == 2

    user.press(step.click_tool)
    window.dims.ndisplay = 3
    assert user.layer("clicks").mode == "pan_zoom" and "2D view" in user.message


@pytest.mark.parametrize(("shape", "message"), [((40, 40, 3), "colour image"), ((2, 9, 40, 40), "4 axes")])
def test_what_is_no_scan_gets_a_message(seat, shape, message):
    user = seat()
    user.viewer.add_image(np.zeros(shape, np.uint8), rgb=len(shape) == 3)
    user.wait()
    assert message in user.message and user.dock.session.scan is None
    user.viewer.add_image(GREYS)
    user.wait()
    assert user.dock.sample.isVisible()
