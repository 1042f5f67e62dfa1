"""What training minimises. Neither loss waits for a value from the device."""

import torch
from torch import Tensor
from torch.nn import functional

_DICE_WEIGHT = 0.5
_SMOOTHING = 100  # voxels, so that a phase which a batch lacks costs nothing


def dense_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, plus soft Dice so that a rare phase counts as much as a common one. Targets are 0..K-1."""
    phases = logits.shape[1]
    logs = logits.flatten(2).log_softmax(1, dtype=torch.float32)
    own, targets = logs.gather(1, targets.flatten(1)[:, None]).flatten(), targets.flatten()
    hits, counts = (logs.new_zeros(phases).scatter_add(0, targets, each) for each in (own.exp(), torch.ones_like(own)))
    sizes = counts + logs.exp().sum((0, 2))
    loss: Tensor = _DICE_WEIGHT * (1 - (2 * hits + _SMOOTHING) / (sizes + _SMOOTHING)).mean() - own.mean()
    return loss


def marked_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy on the marked voxels, with every patch counting alike. Labels are 1..K, and 0 is unmarked."""
    targets = labels.flatten(1).long() - 1
    losses = functional.cross_entropy(logits.flatten(2).float(), targets, ignore_index=-1, reduction="none")
    return (losses.sum(1) / (targets >= 0).sum(1).clamp(min=1)).mean()
