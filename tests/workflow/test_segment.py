import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import napari_synthseg as synthseg
from napari_synthseg import InputError, Volume
from napari_synthseg.progress import finish
from napari_synthseg.workflow.maps import uncertainty
from napari_synthseg.workflow.resume import segment_to_file
from napari_synthseg.workflow.segment import TileDone, match_scan, segment_tiles


@pytest.fixture
def model(discs_result):
    return discs_result.model


@pytest.fixture
def expected(discs_result):
    return discs_result.labels.read()


@pytest.fixture
def match(discs, model):
    return finish(match_scan(discs.scan, model))


def tiles_of(job):
    return (progress for progress in job if isinstance(progress, TileDone))


def test_tiles_leave_no_seam_and_start_at_the_place_in_view(discs, model, match, expected):
    labels = np.zeros_like(expected)
    job = segment_tiles(discs.scan, model, match, edge=48, nearest_to=(0, 239, 255), for_maps=True)
    tiles = list(tiles_of(job))
    for tile in tiles:
        labels[tile.box] = tile.labels
        np.testing.assert_allclose(tile.probabilities.sum(axis=0), 255, atol=2)
    assert len(tiles) == 30 and (tiles[0].box[1].stop, tiles[0].box[2].stop) == (240, 256)
    assert np.mean(labels == expected) >= 0.999


def test_uncertainty_is_high_on_edges(discs, model, match):
    (tile,) = tiles_of(segment_tiles(discs.scan, model, match, for_maps=True))
    second, first = np.sort(tile.probabilities, axis=0)[-2:]
    np.testing.assert_array_equal(uncertainty(tile), 255 - (first - second))
    wrong = tile.labels != discs.truth.read()
    assert uncertainty(tile)[wrong].mean() > 5 * uncertainty(tile)[~wrong].mean()


def test_a_region_keeps_its_place(discs, model, expected):
    region = np.s_[:, 37:90, 101:]
    labels = synthseg.segment(discs.scan, model, region=region)
    assert labels.offset == (0, 37, 101) and np.mean(labels.read() == expected[region]) >= 0.999


def test_what_is_not_a_number_is_outside(discs, model, expected):
    image = discs.scan.read().astype(np.float32)
    image[0, :20], image[0, 100, 100] = np.nan, np.inf
    labels = synthseg.segment(image, model).read()
    np.testing.assert_array_equal(labels == 0, ~np.isfinite(image))
    assert np.mean(labels[0, 30:] == expected[0, 30:]) > 0.995


@pytest.mark.parametrize(("gain", "offset"), [(257, 0), (100, -20_000), (1e-6, 0), (1, 40), (0.5, 55)])
@pytest.mark.parametrize("clicked", [False, True])
def test_a_scan_with_other_greys_is_matched(discs, model, expected, gain, offset, clicked):
    labels = synthseg.segment(discs.scan.read().astype(float) * gain + offset, model, discs.clicks if clicked else ())
    assert np.mean(labels.read() == expected) >= 0.999


def test_a_part_with_one_phase_is_not_stretched(model):
    image = np.random.default_rng(0).normal(110, 6, (1, 64, 64))
    assert (synthseg.segment(image, model).read() == 1).all()


def test_a_scan_that_cannot_be_matched_is_refused(discs, model):
    inverted = 1000.0 - discs.scan.read()
    with pytest.raises(InputError, match="not like those that the model was trained for"):
        synthseg.segment(inverted, model)
    with pytest.raises(InputError, match="order and spacing"):
        synthseg.segment(inverted, model, discs.clicks)
    with pytest.raises(InputError, match="voxels of 2 × 2 µm, but the scan's are 5 × 5"):
        synthseg.segment(replace(discs.scan, voxel_size=(5, 5, 5)), model)


def test_a_model_for_volumes_refuses_a_single_image(discs, model):
    card = model.card.model_copy(update={"recipe": model.recipe.model_copy(update={"dimensions": 3})})
    with pytest.raises(InputError, match="needs 8 slices, but the scan has 1"):
        synthseg.segment(discs.scan, type(model)(model.network, card))


def test_a_stopped_run_goes_on_only_with_the_same_scan_and_settings(tmp_path, discs, model, match, expected):
    def tiles_run(scan, stop=None, **settings):
        with closing(segment_to_file(tmp_path / "out.tif", scan, model, match, edge=64, **settings)) as job:
            return len(list(islice(tiles_of(job), stop)))

    assert tiles_run(discs.scan, stop=5) == 5 and not (tmp_path / "out.tif").exists()
    assert tiles_run(discs.scan) == 16 - 5
    assert np.mean(synthseg.read_volume(tmp_path / "out.tif").read() == expected) >= 0.999
    assert [path.name for path in tmp_path.iterdir()] == ["out.tif"]
    tiles_run(discs.scan, stop=5)
    assert tiles_run(discs.scan, views=1) == 16
    tiles_run(discs.scan, stop=5)
    assert tiles_run(Volume(discs.scan.read()[:, ::-1])) == 16


def test_a_cluster_gives_the_same_labels_after_losing_a_worker(tmp_path, discs, model, match):
    distributed = pytest.importorskip("distributed")
    note = tmp_path / "scheduler.json"

    def dask(*arguments):
        options = "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", note
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *options], stderr=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")]
    processes += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        for _ in range(600):
            if note.exists():
                break
            time.sleep(0.1)
        with distributed.Client(scheduler_file=str(note), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        remote = []
        for tile in tiles_of(segment_tiles(discs.scan, model, match, edge=64, scheduler=address)):
            remote.append(tile.labels)
            processes[1].kill()
    finally:
        for process in processes:
            process.kill()
            process.wait()
    local = [tile.labels for tile in tiles_of(segment_tiles(discs.scan, model, match, edge=64))]
    np.testing.assert_equal(remote, local)
