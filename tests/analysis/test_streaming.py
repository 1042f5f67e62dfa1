import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from skimage.measure import label, regionprops_table

from napari_synthseg.analysis import passes
from napari_synthseg.analysis.objects import voxel_of
from napari_synthseg.api.analysis import measure
from napari_synthseg.volumes import Volume
from napari_synthseg.volumes.lazy import LazyArray


def random_labels(seed, shape=(35, 24, 26)):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1)
    return np.digitize(noise, np.quantile(noise, [0.05, 0.3, 0.85])).astype(np.uint8)


@pytest.mark.parametrize("seed", range(3))
def test_objects_across_slabs_match_scikit_image(thin_slabs, seed):
    labels = random_labels(seed)
    found, whole = measure(labels, zero="outside", voxel_size=(3, 2, 1)), label(labels, connectivity=1)
    expected = regionprops_table(whole, properties=["area", "centroid"], spacing=(3, 2, 1))
    assert np.array_equal(found.components.ids[:], whole)
    assert np.allclose(found.objects[["volume", "centre_z", "centre_y", "centre_x"]], pd.DataFrame(expected))
    rim = ndimage.binary_dilation(labels == 0, border_value=1)
    assert set(found.objects.query("touches_border")["id"]) == set(whole[rim]) - {0}
    for _, row in found.objects.head(30).iterrows():
        assert whole[voxel_of(found.specimen, found.components, row)] == row["id"]


@pytest.mark.parametrize("dimensions", [2, 3])
def test_no_result_depends_on_where_the_slabs_are_cut(monkeypatch, dimensions):
    settings = {"zero": "outside", "remove_specks": 6, "dimensions": dimensions, "voxel_size": (0.4, 1, 1)}
    whole = measure(random_labels(3), **settings)
    monkeypatch.setattr(passes, "SLAB_VOXELS", 1)
    cut = measure(random_labels(3), **settings)
    for table in "phases", "interfaces", "profiles", "objects", "specks", "orientation":
        pd.testing.assert_frame_equal(getattr(whole, table).round(6), getattr(cut, table).round(6))


def test_tables_never_read_more_than_a_slab_with_its_halo(thin_slabs):
    labels, depths = random_labels(4, (96, 12, 12)), []

    def load(box):
        depths.append(len(labels[box]))
        return labels[box]

    measure(Volume(LazyArray("labels", labels.shape, labels.dtype, load)), zero="outside", remove_specks=3)
    assert max(depths) <= 16


def test_a_path_that_winds_back_through_slabs_connects_its_faces(thin_slabs):
    labels = np.ones((30, 3, 9), np.uint8)
    labels[:20, 1, 1] = labels[19, 1, 1:5] = labels[3:20, 1, 4] = labels[3, 1, 4:8] = labels[3:, 1, 7] = 2
    assert measure(labels).phases["connects_z"][1]
    labels[10, 1, 4] = 1
    assert not measure(labels).phases["connects_z"][1]


def test_specks_join_the_phase_around_them_and_are_recorded(thin_slabs):
    labels = np.ones((20, 20, 20), np.uint8)
    labels[:, :, 10:], labels[:, :4] = 2, 0
    clean = labels.copy()
    labels[6:9, 6:9, 2:5], labels[7, 7, 3] = 3, 2  # a speck in a speck, across a cut
    labels[15, 15, 15] = 3
    labels[1, 1, 1] = clean[1, 1, 1] = 3  # an island has nothing to join
    found = measure(labels, zero="outside", remove_specks=27)
    assert np.array_equal(found.specimen.volume.read(), clean)
    assert found.specks.iloc[:, 1:].to_numpy().tolist() == [[0, 0, 27], [1, 1, 1], [2, 27, 0]]
    assert (
        measure(labels, zero="outside", remove_specks=26).phases["voxels"][2] == 27 + 1
    )  # the cube, filled, and the island


@pytest.mark.parametrize("shape", [(9, 1, 7), (9, 7, 1), (1, 1, 30), (20, 5, 6)])
def test_objects_in_pure_noise_match_scikit_image(thin_slabs, shape):
    labels = np.random.default_rng(0).integers(3, size=shape, dtype=np.uint8)
    ours, theirs = measure(labels, zero="outside").components.ids[:], label(labels, connectivity=1)
    assert len(set(zip(ours.flat, theirs.flat, strict=True))) == ours.max() + 1 == theirs.max() + 1


def test_the_order_of_an_array_in_memory_does_not_matter():
    labels = random_labels(5, (12, 14, 16))
    rows, columns = (measure(np.array(labels, order=order), zero="outside", thickness=2) for order in "CF")
    pd.testing.assert_frame_equal(rows.phases, columns.phases)
