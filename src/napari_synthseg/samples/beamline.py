"""A simulated synchrotron beamline, set up as Arzola-Villegas et al. (2023) scanned wood.

Its fringes, streaks and rings come from wave optics and a detector. It shares no code with `imaging`, which draws the
training images, so a scan made here is a fair test of that.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from napari_synthseg.progress import finish
from napari_synthseg.tomography.angles import even_angles
from napari_synthseg.tomography.detector import calibrate
from napari_synthseg.tomography.paganin import wavelength
from napari_synthseg.tomography.projections import Projections
from napari_synthseg.tomography.projector import Projector
from napari_synthseg.tomography.solvers import fbp

ENERGY = 25.0  # keV
DISTANCE = 100_000.0  # µm
PIXEL_SIZE = 0.65  # µm
SUBPIXELS = 3  # the specimen and the wave are finer than the detector, so reconstruction does not undo its own model

_SPECTRUM = {0.8: 0.25, 1.0: 0.5, 1.2: 0.25}  # a filtered white beam: shares of ENERGY, and their weights
_BLUR = 1.0  # µm, the sigma of scintillator and lens
_PHOTONS = 200  # a pixel and projection: few enough to merge the histogram into one peak, as the paper's was
_DARK, _READ_NOISE = 100, 2  # counts
_GAIN_SPREAD = 0.05  # between columns, which flats correct
_DRIFT = 0.01  # of each column's gain since the flats were taken, which they do not
_FLATS = 20


class Material(NamedTuple):
    """The refractive index at ENERGY is 1 - delta + i beta."""

    delta: float
    beta: float


def expose(sections: np.ndarray, material: Material, views: int, rng: np.random.Generator) -> Projections:
    """Scan square sections (z, y, x) over a half turn. They hold relative density, at SUBPIXELS to a pixel.

    Each is taken for a prism along z, so that the wave spreads only across the detector's row.
    """
    width, angles = sections.shape[-1], even_angles(views, 180)
    projector, step = Projector(angles, width, width // 2, width), PIXEL_SIZE / SUBPIXELS
    thickness = np.stack([projector.project(section) for section in sections], axis=1) * step
    light = ndimage.gaussian_filter1d(propagate(thickness, material, step), _BLUR / step)
    light = light.reshape(views, len(sections), -1, SUBPIXELS).mean(axis=-1)

    frame = light.shape[1:]
    gain = _PHOTONS * rng.normal(1, _GAIN_SPREAD, frame)

    def record(photons: np.ndarray) -> np.ndarray:
        return np.round(rng.poisson(photons) + rng.normal(_DARK, _READ_NOISE, photons.shape)).astype(np.uint16)

    flats, darks = record(np.broadcast_to(gain, (_FLATS, *frame))), record(np.zeros((_FLATS, *frame)))
    return Projections(record(light * gain * rng.normal(1, _DRIFT, frame)), [flats], [darks], angles, PIXEL_SIZE)


def reconstructed(projections: Projections) -> np.ndarray:
    """Slices by FBP. As in the paper there is no phase retrieval. The rings are left in."""
    images, detector = projections.images, finish(calibrate(projections))
    views, rows, columns = images.shape
    sinograms = -np.log(detector.transmission(images[...], slice(0, rows))).swapaxes(0, 1)
    projector = Projector(even_angles(views, 180), columns, columns // 2, columns)
    return np.stack([fbp(sinogram, projector) for sinogram in sinograms])


def propagate(thickness: np.ndarray, material: Material, step: float) -> np.ndarray:
    """The intensity at DISTANCE behind a thickness of material, by Fresnel's integral along the last axis. In µm."""
    width = thickness.shape[-1]
    length = fft.next_fast_len(width + width // 4)  # air, into which the wave can spread
    thickness = np.pad(thickness, [(0, 0)] * (thickness.ndim - 1) + [(0, length - width)])
    intensity = np.zeros(thickness.shape)
    for share, weight in _SPECTRUM.items():
        wave_length = wavelength(ENERGY * share)
        index = -material.delta / share**2 + 1j * material.beta / share**3
        leaving = np.exp(2j * np.pi / wave_length * index * thickness)
        free_space = np.exp(-1j * np.pi * wave_length * DISTANCE * fft.fftfreq(length, step) ** 2)
        intensity += weight * np.abs(fft.ifft(fft.fft(leaving) * free_space)) ** 2
    return intensity[..., :width]
