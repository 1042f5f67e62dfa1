import copy
import gc
import tracemalloc

import numpy as np
import pytest

from napari_synthseg.progress import finish
from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.paint import Paint, paint_from

SHAPE = (3, 300, 530)


def test_it_behaves_like_an_array():
    rng = np.random.default_rng(0)
    paint, array = Paint(SHAPE), np.zeros(SHAPE, np.uint8)

    def key():
        spans = [slice(*sorted(rng.integers(0, length + 20, 2))) for length in SHAPE]
        return tuple(span if rng.random() < 0.7 else int(rng.integers(n)) for span, n in zip(spans, SHAPE, strict=True))

    for _ in range(200):
        where = key()
        paint[where] = array[where] = rng.integers(0, 3, array[where].shape if rng.random() < 0.5 else None)
        where = key()
        assert np.array_equal(paint[where], array[where])
    assert np.array_equal(paint[::2, 5::7, ::-3], array[::2, 5::7, ::-3])
    assert np.array_equal(copy.deepcopy(paint), array)
    assert sum(np.count_nonzero(paint[box]) for box in paint.boxes()) == np.count_nonzero(array)


def test_only_paint_takes_room_and_a_snapshot_stays_as_it_was():
    paint = Paint((5000, 5000, 5000))
    paint[4000, 250:260, 10] = 2
    snapshot = paint.snapshot()
    assert len(paint.tiles) == 2 and paint.snapshot() is snapshot
    paint[4000, 250:260] = 0
    assert not paint.tiles and paint.snapshot() is not snapshot
    assert snapshot[4000, 255, 10] == 2


@pytest.mark.parametrize("axis", range(3))
def test_one_image_is_laid_across_any_axis(axis):
    shape = (4, 5, 6)
    image = np.random.default_rng(0).choice([0, 128, 255], [1, *np.delete(shape, axis)])
    box = tuple(slice(2, 3) if index == axis else slice(0, length) for index, length in enumerate(shape))
    paint = np.asarray(finish(paint_from(Volume(image), {0: 2, 255: 1}, Paint(shape), box)))
    assert np.array_equal(paint.take(2, axis), 2 * (image[0] == 0) + (image[0] == 255))
    assert not np.delete(paint, 2, axis).any()


def test_a_whole_import_stays_on_disk_until_nothing_uses_it():
    shape = (40, 700, 700)
    source = Volume(np.broadcast_to(np.arange(700, dtype=np.uint8) % 2, shape))
    tracemalloc.start()
    paint = finish(paint_from(source, {0: 1, 1: 2}, Paint(shape)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.prod(shape) / 4 and paint[39, 699, 697:].tolist() == [2, 1, 2]
    file = paint.store.path
    del paint
    gc.collect()
    assert not file.exists()


def test_an_import_is_painted_on_erased_and_renumbered_like_any_paint():
    values = np.random.default_rng(0).integers(0, 3, SHAPE)
    old = Paint(SHAPE)
    old[0] = 4
    before = old.snapshot()
    imported = finish(paint_from(Volume(values), {1: 2, 2: 1}, before))
    array = np.choose(values, [np.asarray(before), 2, 1])
    old[2, 5:9, 5:9] = array[2, 5:9, 5:9] = 3  # while the import ran
    paint = imported.with_strokes(before, old.snapshot())
    paint[1] = array[1] = 0
    assert np.array_equal(paint, array) and np.array_equal(copy.deepcopy(paint), array)
    numbers = np.zeros(256, np.uint8)
    numbers[[2, 3]] = 1, 2
    paint = paint.renumbered(numbers)
    assert np.array_equal(paint, numbers[array])
    assert [paint.holds(label) for label in (1, 2, 3, 4)] == [True, True, False, False]
