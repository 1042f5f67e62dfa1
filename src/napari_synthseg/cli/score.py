"""`synthseg score`"""

from pathlib import Path
from typing import Annotated

import typer

from napari_synthseg.cli.console import with_progress
from napari_synthseg.cli.results import Json, print_json, print_table


def score(
    labels: Annotated[Path, typer.Argument(help="The segmentation.")],
    truth: Annotated[Path, typer.Argument(help="The true phases, numbered from 1. Voxels of 0 are not scored.")],
    as_json: Json = False,
    error_maps: Annotated[Path | None, typer.Option(help="A folder for each phase's error maps.")] = None,
) -> None:
    """Compare labels with a truth: Dice, IoU and accuracy."""
    from napari_synthseg.volumes import read_volume
    from napari_synthseg.workflow.score import score_volumes, write_error_maps

    volumes = read_volume(labels), read_volume(truth)
    scores = with_progress(score_volumes(*volumes))
    if error_maps:
        with_progress(write_error_maps(error_maps, *volumes, scores, [labels, truth]))
    if as_json:
        print_json(scores.as_dict())
        return
    rows = [
        (p.name, str(p.label), f"{p.dice:.4f}", f"{p.iou:.4f}", f"{p.true_fraction:.2%}", f"{p.predicted_fraction:.2%}")
        for p in scores.phases
    ]
    print_table(
        f"Accuracy {scores.accuracy:.4f} over {scores.scored_voxels:,} voxels",
        ("phase", "label", "Dice", "IoU", "true share", "predicted share"),
        [*rows, ("mean", "", f"{scores.mean_dice:.4f}", f"{scores.mean_iou:.4f}", "", "")],
    )
