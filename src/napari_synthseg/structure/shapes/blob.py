"""Blobs: a smooth random network, the level set of a Gaussian field."""

import numpy as np
from scipy import special

from napari_synthseg.structure.clusters import density_field
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.level import paint_lowest
from napari_synthseg.structure.noise import smooth_noise
from napari_synthseg.structure.orientation import axes_of
from napari_synthseg.structure.shapes import coating

TYPICAL_ASPECT = (3, 3)  # of oriented blobs
CLUSTER_PULL = 2.5  # in standard deviations of the field


def paint(layer: Layer) -> None:
    if layer.host:
        coating.paint(layer)
        return
    canvas, (smallest, largest) = layer.canvas, layer.size
    # Rice's formula gives the mean chord of a level set, in sigmas. Earlier phases cut chords shorter.
    share = np.clip(layer.share, 0.002, 0.8)
    chord = 2**1.5 * np.pi * share * np.exp(special.ndtri(share) ** 2 / 2)
    uncut = (canvas.free / canvas.labels.size) ** 0.5
    thickness = chord * (1 - 0.85 * share**2)  # fitted to the median local thickness of generated volumes
    sigma = layer.mean_size / (thickness * max(uncut, 0.5)) / canvas.spacing
    sigma[axes_of(layer.phase)] *= np.mean(layer.phase.aspect or TYPICAL_ASPECT)

    # A wide range of sizes adds finer detail, with slopes that are at most half as steep as the coarse field's.
    detail = 0.5 * (1 - smallest / largest)
    sigma *= np.hypot(1, detail)
    score = smooth_noise(canvas.labels.shape, sigma, layer.rng)
    if detail:
        fine = smooth_noise(canvas.labels.shape, 0.4 * sigma, layer.rng)
        fine *= 0.4 * detail
        score += fine
    if layer.phase.clustering:
        score -= CLUSTER_PULL * density_field(layer.density, score.shape)
    paint_lowest(layer, score)
