"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional


def dense_loss(logits: Tensor, targets: Tensor, k) -> Tensor:
    """Cross-entropy, plus soft Dice so that a rare phase counts as much as a common one. Targets are 0..K-1."""
    logs = logits.flatten(2).log_softmax(1, dtype=torch.float32)
    targets = targets.flatten(1)
    own = logs.gather(1, targets[:, None]).flatten()
    phases = logits.shape[1]
    hits = torch.zeros(phases, device=logits.device).scatter_add(0, targets.flatten(), own.exp())
    sizes = torch.bincount(targets.flatten(), minlength=phases) + logs.exp().sum((0, 2))
    return -own.mean() + k("dice", 1.0) * (1 - (2 * hits + 100) / (sizes + 100)).mean()


def marked_loss(logits: Tensor, labels: Tensor, k) -> Tensor:
    """Cross-entropy on the marked voxels, with every patch counting alike. Labels are 1..K, and 0 is unmarked."""
    image, z, y, x = labels.nonzero(as_tuple=True)
    losses = functional.cross_entropy(logits[image, :, z, y, x].float(), labels[image, z, y, x].long() - 1, reduction="none")
    if q := k("gce", 0.0):
        losses = (1 - (-q * losses).exp()) / q
    return (losses / torch.bincount(image)[image]).sum() / len(labels)
