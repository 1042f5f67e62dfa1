"""The stream of real patches round the user's clicks and strokes."""

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.fitting.windows import Window
from napari_synthseg.imaging.appearance import Appearance
from napari_synthseg.imaging.render import render
from napari_synthseg.training.patches import cut
from napari_synthseg.training.settings import Settings
from napari_synthseg.training.variation import disturbance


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
    chosen = rng.integers(len(windows), size=settings.marked_batch)
    pairs = [cut(windows[index], settings.marked_patch, rng, turn=turn) for index in chosen]
    gains, empty = disturbance(appearance, len(pairs), rng)
    greys = np.stack([patch * np.float32(gain) for (patch, _), gain in zip(pairs, gains, strict=True)])
    labels = torch.from_numpy(np.stack([labels for _, labels in pairs])).to(device)
    return torch.from_numpy(greys).to(device) + render(torch.zeros_like(labels), empty, rng), labels
