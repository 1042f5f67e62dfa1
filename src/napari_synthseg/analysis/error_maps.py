"""Where a phase is right and wrong. Voxels that the truth leaves unpainted stay 0."""

import numpy as np

from napari_synthseg.analysis.label_values import as_labels
from napari_synthseg.analysis.scores import require_same_shape
from napari_synthseg.volumes.volume import PhaseKey

TRUE_POSITIVE, FALSE_POSITIVE, FALSE_NEGATIVE = 1, 2, 3

# The legend of values 1 to 3, in Okabe and Ito's colours, which colour-blind readers can tell apart.
ERROR_KEYS = (
    PhaseKey("true positive", "#0072b2"),
    PhaseKey("false positive", "#d55e00"),
    PhaseKey("false negative", "#f0e442"),
)


def error_map(labels: np.ndarray, truth: np.ndarray, phase: int) -> np.ndarray:
    """A uint8 map of the true positives, false positives and false negatives of one phase. See ERROR_KEYS."""
    errors = (false_positives(labels, truth, phase) > 0) * np.uint8(FALSE_POSITIVE)
    true = truth == phase
    errors[true] = np.where(labels[true] == phase, np.uint8(TRUE_POSITIVE), np.uint8(FALSE_NEGATIVE))
    return errors


def false_positives(labels: np.ndarray, truth: np.ndarray, phase: int) -> np.ndarray:
    """What was mistaken for a phase: its false positives carry their true label, so the phases' own colours apply."""
    require_same_shape(labels.shape, truth.shape)
    mistaken: np.ndarray = as_labels(truth, "truth") * ((as_labels(labels) == phase) & (truth != phase))
    return mistaken
