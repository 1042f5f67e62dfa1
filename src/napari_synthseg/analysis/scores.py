"""Dice, IoU and accuracy against a truth in which 0 means "not painted"."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any, Self

import numpy as np

from napari_synthseg.analysis.label_values import LABEL_COUNT, as_labels, count_values
from napari_synthseg.errors import InputError


def require_same_shape(labels: tuple[int, ...], truth: tuple[int, ...]) -> None:
    if labels != truth:
        raise InputError(f"The labels have shape {labels} and the truth {truth}. They must cover the same voxels.")


def confusion_matrix(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Voxel counts at [true label, predicted label]. Always 256 × 256, so that those of slabs can be added up."""
    require_same_shape(labels.shape, truth.shape)
    pairs = as_labels(truth, "truth") * np.uint16(LABEL_COUNT)
    pairs += as_labels(labels)
    return count_values(pairs, LABEL_COUNT**2).reshape(LABEL_COUNT, LABEL_COUNT)


@dataclass(frozen=True)
class PhaseScore:
    """The fractions are shares of the scored voxels."""

    label: int
    name: str
    dice: float
    iou: float
    true_fraction: float
    predicted_fraction: float


@dataclass(frozen=True)
class Scores:
    """Truth 0 is not scored, a predicted 0 elsewhere is a miss, and means cover the phases present in the truth."""

    mean_dice: float
    accuracy: float
    mean_iou: float
    phases: tuple[PhaseScore, ...]
    scored_voxels: int

    @classmethod
    def from_confusion(cls, counts: np.ndarray, names: Sequence[str] = ()) -> Self:
        """`names` are those of labels 1..K, where known."""
        scored = int(counts[1:].sum())
        if not scored:
            raise InputError("The truth is empty: every voxel is 0, which means not painted. Number the phases from 1.")
        true, predicted, hits = counts.sum(axis=1).tolist(), counts[1:].sum(axis=0).tolist(), counts.diagonal().tolist()
        phases = tuple(
            PhaseScore(
                label=label,
                name=names[label - 1] if label <= len(names) else f"label {label}",
                dice=2 * hits[label] / (true[label] + predicted[label]),
                iou=hits[label] / (true[label] + predicted[label] - hits[label]),
                true_fraction=true[label] / scored,
                predicted_fraction=predicted[label] / scored,
            )
            for label in range(1, len(true))
            if true[label]
        )
        return cls(
            mean_dice=fmean(phase.dice for phase in phases),
            accuracy=sum(hits[1:]) / scored,
            mean_iou=fmean(phase.iou for phase in phases),
            phases=phases,
            scored_voxels=scored,
        )

    def as_dict(self) -> dict[str, Any]:
        return {**asdict(self), "phases": [asdict(phase) for phase in self.phases]}


def score(labels: np.ndarray, truth: np.ndarray, names: Sequence[str] = ()) -> Scores:
    return Scores.from_confusion(confusion_matrix(labels, truth), names)
