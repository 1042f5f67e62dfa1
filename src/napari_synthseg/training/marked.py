"""The stream of real patches round the user's clicks and strokes."""

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.fitting.windows import Window
from napari_synthseg.imaging.appearance import Appearance
from napari_synthseg.imaging.render import render
from napari_synthseg.recipe import Recipe
from napari_synthseg.training.patches import cut, warped
from napari_synthseg.training.settings import Settings
from napari_synthseg.training.variation import disturbance

_CORRECTED = 0.7  # in full, the correction would trust the fitted fractions more than they deserve
_RAREST = 0.01


def overpainting(windows: list[Window], recipe: Recipe) -> np.ndarray:
    """In logits, how much commoner each phase is among the marks than in the scan.

    People paint about as much of a rare phase as of a common one. Taken at face value, that would swell it.
    """
    counts = np.array([np.bincount(window.labels.ravel(), minlength=len(recipe.phases) + 1)[1:] for window in windows])
    marked = (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0)
    fitted = np.array([phase.fraction or 0 for phase in recipe.merged().phases])
    chosen = np.mean([window.sparse for window in windows])  # paint that covers everything favours nothing
    offsets: np.ndarray = _CORRECTED * chosen * np.log(marked.clip(_RAREST) / fitted.clip(_RAREST))
    return offsets


def marked_batch(
    windows: list[Window],
    appearance: Appearance,
    settings: Settings,
    rng: np.random.Generator,
    *,
    turn: bool,
    device: torch.device,
) -> tuple[Tensor, Tensor]:
    """Disturbed greys and their sparse labels, both as (image, z, y, x)."""
    pairs = []
    for index in rng.integers(len(windows), size=settings.marked_batch):
        # An image has only eight exact views, so the network would learn a few strokes by heart.
        # A painted slice shows edges to the voxel, which warping would spoil.
        patch_of = warped if settings.marked_patch[0] == 1 and windows[index].sparse else cut
        pairs.append(patch_of(windows[index], settings.marked_patch, rng, turn=turn))
    gains, empty = disturbance(appearance, len(pairs), rng)
    greys = np.stack([patch * np.float32(gain) for (patch, _), gain in zip(pairs, gains, strict=True)])
    labels = torch.from_numpy(np.stack([labels for _, labels in pairs])).to(device)
    return torch.from_numpy(greys).to(device) + render(torch.zeros_like(labels), empty, rng), labels
