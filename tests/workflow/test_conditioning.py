from dataclasses import replace

import numpy as np
import pytest

import napari_synthseg as synthseg
from napari_synthseg import InputError, Volume
from napari_synthseg.progress import finish
from napari_synthseg.volumes import denoise, find_mask
from napari_synthseg.volumes.denoise import denoised
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.workflow.segment import TileDone, match_scan, segment_tiles


def noisy_step(gain=1.0):
    clean = np.broadcast_to(np.where(np.arange(90) < 45, 60.0, 180.0), (2, 80, 90)) * gain
    return clean, clean + np.random.default_rng(0).normal(0, 6 * gain, clean.shape)


def test_denoising_keeps_edges_and_does_not_depend_on_the_box():
    clean, noisy = noisy_step()
    scan = denoised(Volume(noisy.round().astype(np.uint8)), 8)
    smooth = scan.read()
    assert smooth.dtype == np.uint8 and np.std(smooth - clean) < 2 and np.std((smooth - clean)[..., 44:46]) < 4
    np.testing.assert_array_equal(scan.data[1, 30:41, 37:60:2], smooth[1, 30:41, 37:60:2])


def test_sigma_means_the_same_in_any_unit():
    plain, tiny = (denoised(Volume(noisy_step(gain)[1]), 10).read() for gain in (1, 1e-5))
    np.testing.assert_allclose(tiny * 1e5, plain, atol=0.01)


def test_denoising_leaves_what_is_outside_alone():
    greys = noisy_step()[1][:, :, :80].astype(np.float32)
    greys[:, np.hypot(*(np.indices((80, 80)) - 39.5)) > 40], greys[0, 40, 20] = 0, np.nan
    smooth = denoised(Volume(greys), 8, find_mask(Volume(greys))).read()
    np.testing.assert_array_equal(smooth == 0, greys == 0)
    np.testing.assert_array_equal(np.isnan(smooth), np.isnan(greys))


def test_a_model_denoises_every_scan_as_it_did_the_first(tmp_path, discs, briefly):
    with briefly(20, refits=0):
        result = synthseg.run(discs.scan, discs.recipe, discs.clicks, method=synthseg.Method(denoise=8), views=1)
    synthseg.write_model(tmp_path / "model", result.model)
    labels = result.labels.read()
    np.testing.assert_array_equal(synthseg.segment(discs.scan, tmp_path / "model", views=1).read(), labels)
    bare = replace(result.model, card=result.model.card.model_copy(update={"denoise": None}))
    np.testing.assert_array_equal(synthseg.segment(denoised(discs.scan, 8), bare, views=1).read(), labels)
    assert result.model.card.roughness * result.model.card.grey_scale.width < 4  # the scan's own is above 7


def test_a_model_made_without_a_scan_expects_denoised_greys(discs, briefly):
    with briefly(1, refits=0):
        plain, smooth = (synthseg.train(discs.recipe, method=synthseg.Method(denoise=s)).card for s in (None, 20))
    assert smooth.roughness * smooth.grey_scale.width < 0.7 * plain.roughness * plain.grey_scale.width


def test_segmenting_can_stop_while_a_tile_is_denoised(discs, briefly, monkeypatch):
    greys, depths = discs.scan.read()[:, :32, :32].repeat(12, axis=0), []
    greys = greys + np.random.default_rng(0).integers(0, 9, greys.shape, np.uint8)
    recipe = discs.recipe.model_copy(update={"dimensions": 3})
    strokes = np.broadcast_to(np.arange(32, dtype=np.uint8) % 3 + 1, greys.shape)
    with briefly(1, refits=0):
        model = synthseg.train(recipe, greys, strokes=strokes, method=synthseg.Method(labels_only=True, denoise=8))
    match = finish(match_scan(Volume(greys), model))

    def load(box):
        depths.append(len(greys[box]))
        return greys[box]

    scan = Volume(LazyArray("scan", greys.shape, greys.dtype, load))
    whole = list(segment_tiles(scan, model, match, views=1))[-1].labels
    monkeypatch.setattr(denoise, "_AT_ONCE", 2 * 32 * 32)
    *waits, tile = segment_tiles(scan, model, match, views=1)
    assert len(waits) > 6 and not any(isinstance(each, TileDone) for each in waits)
    np.testing.assert_array_equal(tile.labels, whole)

    depths.clear()
    job = segment_tiles(scan, model, match, views=1)
    next(job), next(job), job.close()
    assert sum(depths) <= 4  # one part, and at most one more that is read ahead


def test_one_window_serves_all_slices_and_a_hot_pixel_does_not_set_it():
    greys = np.random.default_rng(0).uniform(0, 1e-3, (3, 200, 200)).astype(np.float32)
    greys += np.arange(3, dtype=np.float32)[:, None, None] * 1e-3
    greys[1, 5, 5:7] = 1e6, np.nan
    eight = synthseg.convert(Volume(greys, (2, 2, 2)))
    assert eight.read().mean((1, 2)) == pytest.approx([42.5, 127.5, 212.5], abs=1)
    assert (eight.read().dtype, eight.voxel_size, eight.data[1, 5, 5:7].tolist()) == (np.uint8, (2, 2, 2), [255, 0])


def test_a_given_window_is_kept():
    assert synthseg.convert(np.array([[-5, 0, 102, 510, 600]]), window=(0, 510)).read().tolist() == [
        [[0, 0, 51, 255, 255]]
    ]
    with pytest.raises(InputError, match="from a lower grey"):
        synthseg.convert(np.eye(3), window=(1, 1))
