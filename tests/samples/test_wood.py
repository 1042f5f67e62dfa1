import numpy as np
import pytest
from scipy import ndimage, signal

from napari_synthseg.analysis.scores import score
from napari_synthseg.samples import beamline
from napari_synthseg.samples.wood import CELL_WALL, simulated_wood
from napari_synthseg.tomography import paganin
from napari_synthseg.tomography.settings import Settings


def test_paganins_filter_undoes_the_fringes_that_propagation_makes(monkeypatch):
    monkeypatch.setattr(beamline, "_SPECTRUM", {1: 1})
    thickness = 30 * np.exp(-0.5 * (np.arange(-512, 512) * 0.65 / 12) ** 2)  # µm
    light = beamline.propagate(thickness, CELL_WALL, 0.65)
    settings = Settings(delta_beta=CELL_WALL.delta / CELL_WALL.beta, energy=25, distance=100, pixel_size=0.65)
    attenuation = 4 * np.pi * CELL_WALL.beta / 4.959e-5  # per µm
    assert np.abs(-np.log(light) / attenuation - thickness).max() > 100
    found = -np.log(paganin.retrieve(light[None], paganin.decay_length(settings))[0]) / attenuation
    assert np.abs(found - thickness).max() < 0.02 * 30


@pytest.mark.parametrize("season", ["early", "late"])
def test_the_histogram_has_one_peak_and_thresholds_fail(season):
    scan, recipe, clicks, truth = simulated_wood(season, side=256)
    greys, known = scan.read(), truth.read()
    counts = ndimage.gaussian_filter1d(np.histogram(greys, 64)[0].astype(float), 1)
    assert len(signal.find_peaks(counts, prominence=0.005 * counts.max())[0]) == 1
    levels = np.quantile(greys, np.linspace(0.02, 0.98, 25))
    assert max(score(1 + (greys > level).astype(np.uint8), known).mean_iou for level in levels) < 0.7
    assert [recipe.names[known[click[1:]] - 1] for click in clicks] == ["air"] * 10 + ["cell wall"] * 10


def test_the_truth_lies_on_the_scan():
    scan, _, _, truth = simulated_wood(side=128)
    greys, edges = scan.read()[0], -ndimage.gaussian_laplace(truth.read()[0].astype(float), 2)
    match = signal.correlate(greys - greys.mean(), edges[3:-3, 3:-3], "valid")
    assert np.unravel_index(match.argmax(), match.shape) == (3, 3)
