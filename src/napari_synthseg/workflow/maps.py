"""Each phase's probability, in 8 bits. With two phases, cutting one at 128 gives the labels."""

from dataclasses import replace
from pathlib import Path

from napari_synthseg.files import PathLike
from napari_synthseg.inference.tiles import whole
from napari_synthseg.networks.model import Model
from napari_synthseg.progress import Job
from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.segment import Match, TileDone, blank_labels, labels_of, segment_tiles


def probability_files(folder: PathLike, model: Model) -> list[Path]:
    return [Path(folder, f"probability-{label + 1}.tif") for label in range(len(model.phases))]


def probability_maps(
    scan: Volume, model: Model, match: Match, *, views: int = 4, device: str = "auto"
) -> Job[dict[str, Volume]]:
    """By the phases' names, with 255 for 1, and 0 outside the sample."""
    maps = {name: blank_labels(scan.shape) for name in model.recipe.names}
    for progress in segment_tiles(scan, model, match, views=views, device=device, with_probabilities=True):
        if isinstance(progress, TileDone) and progress.probabilities is not None:
            for store, shares in zip(maps.values(), progress.probabilities, strict=True):
                store[progress.box] = shares
        yield progress
    return {name: replace(labels_of(scan, model, store, whole(scan.shape)), phases=()) for name, store in maps.items()}
