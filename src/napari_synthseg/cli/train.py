"""`synthseg train` and `synthseg refine`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_synthseg.cli import options
from napari_synthseg.cli.console import console, tell_findings, with_progress
from napari_synthseg.errors import InputError
from napari_synthseg.files import check_apart, check_writable

if TYPE_CHECKING:
    from napari_synthseg.workflow.train import AnyTrainer

ModelFile = Annotated[Path, typer.Option(help="The model file to write.")]


def train(
    recipe: Annotated[str, typer.Argument(help=options.RECIPE_HELP)],
    out: ModelFile,
    scan: Annotated[Path | None, typer.Option(help="The scan to fit the recipe to.")] = None,
    clicks: options.Clicks = None,
    strokes: options.Strokes = None,
    effort: options.Effort = options.EffortChoice.standard,
    seed: options.Seed = 0,
    mask: options.Mask = "auto",
    device: options.Device = "auto",
    network: options.Network = options.NetworkChoice.default,
    labels_only: options.LabelsOnly = False,
    augment: options.Augment = True,
    fraction: options.Fraction = None,
    denoise: options.Denoise = None,
    geometry: options.Geometry = None,
) -> None:
    """Train a model on synthetic microstructures, or on labels alone."""
    from napari_synthseg.recipe import read_recipe
    from napari_synthseg.recipe.method import Method
    from napari_synthseg.workflow.train import prepare_training

    _check_out(out, options.given(recipe, scan, clicks, strokes, mask, geometry))
    method = Method.of(
        network=network.value, labels_only=labels_only, augment=augment, fraction=fraction, denoise=denoise
    )
    material, volume = read_recipe(recipe), options.load_volume(scan)
    inputs = material, volume, options.load_clicks(clicks, material), options.load_volume(strokes)
    job = prepare_training(
        *inputs,
        effort=effort.value,
        seed=seed,
        device=device,
        mask=options.load_mask(mask, volume),
        method=method,
        geometry=options.load_volume(geometry),
    )
    _finish(with_progress(job), out)


def refine(
    scan: Annotated[Path, typer.Argument(help=options.SCAN_HELP)],
    model: Annotated[Path, typer.Option(help="The model to start from.")],
    strokes: options.Strokes,
    out: ModelFile,
    clicks: options.Clicks = None,
    seed: options.Seed = 0,
    mask: options.Mask = "auto",
    device: options.Device = "auto",
    geometry: options.Geometry = None,
) -> None:
    """Train a model a little further, on strokes that correct it."""
    from napari_synthseg.networks.model import read_model
    from napari_synthseg.volumes import read_volume
    from napari_synthseg.workflow.train import prepare_refinement

    _check_out(out, options.given(scan, model, clicks, strokes, mask, geometry))
    start, volume = read_model(model), read_volume(scan)
    inputs = start, volume, options.load_clicks(clicks, start.recipe), options.load_volume(strokes)
    sample, shapes = options.load_mask(mask, volume), options.load_volume(geometry)
    _finish(with_progress(prepare_refinement(*inputs, seed=seed, device=device, mask=sample, geometry=shapes)), out)


def _check_out(out: Path, inputs: list[Path]) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name the model's file, such as {out / 'model.safetensors'}.")
    check_apart(out, inputs)
    check_writable(out)


def _finish(trainer: AnyTrainer, out: Path) -> None:
    from napari_synthseg.networks.model import write_model

    write_model(out, with_progress(trainer.run()))
    tell_findings(trainer.findings())
    console.print(f"Wrote {out}")
