"""What training minimises."""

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
    hits = torch.zeros(phases, device=logits.device).scatter_add(0, targets, own.exp())
    sizes = torch.bincount(targets, minlength=phases) + logs.exp().sum((0, 2))
    loss: Tensor = _DICE_WEIGHT * (1 - (2 * hits + _SMOOTHING) / (sizes + _SMOOTHING)).mean() - own.mean()
    return loss


def marked_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy on the marked voxels, with every patch counting alike. Labels are 1..K, and 0 is unmarked."""
    image, z, y, x = labels.nonzero(as_tuple=True)
    targets = labels[image, z, y, x].long() - 1
    losses = functional.cross_entropy(logits[image, :, z, y, x].float(), targets, reduction="none")
    return (losses / torch.bincount(image, minlength=len(labels))[image]).sum() / len(labels)
