"""Giving tiny objects to the phase around them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from napari_synthseg.analysis.components import Components, find_components
from napari_synthseg.analysis.passes import slab_boxes, slices
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.progress import Job, Progress


def remove_specks(specimen: Specimen, smallest: int) -> Job[tuple[Specimen, pd.DataFrame]]:
    """Objects of under `smallest` voxels join the phase that they touch most. The table says what each phase lost."""
    components = yield from find_components(specimen)
    is_speck = (components.voxels < smallest) & (components.code > 0)
    contacts = yield from _contacts(specimen, components, is_speck)
    phases = len(specimen.labels) + 1

    # A speck within a speck waits for the outer one. One that touches only the outside stays.
    codes = np.where(is_speck, np.uint8(0), components.code)
    while True:
        settled = np.flatnonzero(codes)
        votes = contacts @ csr_array((np.ones(len(settled)), (settled, codes[settled])), shape=(len(codes), phases))
        ready = np.flatnonzero((codes == 0) & (votes.sum(axis=1) > 0))
        if not len(ready):
            break
        codes[ready] = votes[ready].toarray().argmax(axis=1)
    codes = np.where(codes > 0, codes, components.code)

    removed = codes != components.code
    lost, voxels = components.code[removed], components.voxels[removed]
    record = {
        "phase": specimen.names,
        "specks_removed": np.bincount(lost, minlength=phases)[1:],
        "voxels_lost": np.bincount(lost, voxels, phases)[1:].astype(int),
        "voxels_gained": np.bincount(codes[removed], voxels, phases)[1:].astype(int),
    }
    return replace(specimen, volume=replace(specimen.volume, data=components.recoded(codes))), pd.DataFrame(record)


def _contacts(specimen: Specimen, components: Components, is_speck: np.ndarray) -> Job[csr_array]:
    """The number of faces at [speck, any other object]."""
    shape = (components.count + 1,) * 2
    contacts = csr_array(shape)
    for box in slab_boxes(specimen.volume.shape):
        overlap = min(box[0].start, 1)
        ids = components.ids[slices(box[0].start - overlap, box[0].stop)]
        for axis in specimen.axes:
            rows = np.moveaxis(ids[overlap:] if axis else ids, axis, 0)
            differ = rows[1:] != rows[:-1]
            sides = rows[1:][differ], rows[:-1][differ]
            for one, other in sides, sides[::-1]:
                small = is_speck[one]
                contacts += coo_array((np.ones(small.sum()), (one[small], other[small])), shape=shape)
        yield Progress("Removing specks", box[0].stop, specimen.volume.shape[0])
    return contacts
