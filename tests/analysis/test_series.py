import numpy as np
import pytest
import tifffile
from scipy import ndimage
from scipy.spatial.transform import Rotation

from napari_synthseg.api.analysis import report, series
from napari_synthseg.errors import InputError
from napari_synthseg.volumes import PhaseKey, Volume


def field(shape, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3, mode="wrap")
    return noise / noise.std()


def two_phases(values, level=0.3):
    return (values > level).astype(np.uint8) + 1


def stripes(width):
    return np.tile((np.arange(40) % 20 < width).astype(np.uint8) + 1, (30, 1))


@pytest.mark.parametrize(
    ("shape", "turn", "shift"),
    [((1, 150, 140), (130, 0, 0), (0, 9, -6)), ((36, 48, 48), (-40, 3, -2), (3, -4, 2.5))],
)
def test_a_turned_and_shifted_scan_is_laid_back_on_the_reference(shape, turn, shift):
    values, middle = field(shape), (np.array(shape) - 1) / 2
    rotation = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    moved = ndimage.affine_transform(values, rotation.T, middle - rotation.T @ (middle + shift), order=1, mode="mirror")
    found = series([{"labels": two_phases(values)}, {"labels": two_phases(moved)}])
    alignment = found.alignments["scan 2"]
    assert np.degrees(Rotation.from_matrix(alignment.rotation @ rotation.T).magnitude()) < 0.5
    assert alignment.shift == pytest.approx(shift, abs=0.3)
    back = found.aligned("scan 2").read()
    assert (back == two_phases(values))[back > 0].mean() > 0.93
    assert alignment.match > 0.95


def test_unrelated_scans_have_a_low_match():
    found = series([{"labels": two_phases(field((200, 200), seed))} for seed in (1, 2)])
    assert found.alignments["scan 2"].match < 0.3


def test_blur_is_flagged_but_noise_contrast_and_swelling_are_not():
    rng, values = np.random.default_rng(0), field((200, 200))

    def scanned(name, blur=1, noise=0.05, gain=1, level=0.3):
        greys = ndimage.gaussian_filter(two_phases(values, level) * 1.0, blur) + rng.normal(0, noise, values.shape)
        return {"name": name, "labels": two_phases(values, level), "scan": gain * greys + 100}

    members = [scanned("plain"), scanned("noisy", noise=0.4), scanned("faint", gain=0.1), scanned("swollen", level=0)]
    found = series([*members, scanned("shaken", blur=1.6), {"name": "no greys", "labels": two_phases(values)}])
    assert found.blurred == ["shaken"]
    assert found.as_dict()["scans"][-1]["blurred"] is None


def test_a_table_as_a_spreadsheet_saves_it_gives_changes_against_the_reference(tmp_path):
    for name, width in ("a", 10), ("b", 8):
        tifffile.imwrite(tmp_path / f"{name}.tif", stripes(width))
    rows = "Name,Labels ,humidity (%),fraction,\r\nfeucht µ,a.tif,85,x,\r\ndry, b.tif,25,y,\r\n,,,,\r\n"
    (tmp_path / "series.csv").write_bytes(rows.encode("utf-8-sig"))
    found = series(tmp_path / "series.csv", reference="dry", thickness=2)
    walls = found.table.query("phase == 'label 2'")
    assert walls["humidity (%)"].tolist() == [85, 25]
    assert walls["fraction"].tolist() == [0.5, 0.4]
    assert walls["section_area_change"].tolist() == [0.25, 0]
    page = report(tmp_path, found).read_text(encoding="utf-8")
    assert "<td>+25.00%</td>" in page
    assert "humidity (%)" in (tmp_path / "plots/series-fraction.svg").read_text(encoding="utf-8")
    assert (tmp_path / "plots/outline-1.png").exists()


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"labels": stripes(8), "name": "scan 1"}, "Two scans are called 'scan 1'"),
        ({"labels": Volume(stripes(8)[None], (1, 1, 1))}, "scan 1 has no voxel size"),
        ({"labels": Volume(stripes(8)[None], phases=(PhaseKey("a", "#000000"),) * 2)}, "compared by name"),
        ({"labels": stripes(8) - 1}, "scan 2: 60.0% of the labels are 0"),
        ({"labels": stripes(8), "scan": np.ones((5, 5))}, "scan 2: The scan has shape"),
    ],
)
def test_scans_that_cannot_be_compared_are_refused(second, cause):
    with pytest.raises(InputError, match=cause):
        series([{"labels": stripes(10)}, second])


def test_a_table_with_semicolons_is_refused_with_the_reason(tmp_path):
    (tmp_path / "series.csv").write_text("labels;humidity\na.tif;25\n")
    with pytest.raises(InputError, match="with commas between"):
        series(tmp_path / "series.csv")
