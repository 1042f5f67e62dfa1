"""`synthseg run` and `synthseg demo`"""

from pathlib import Path
from typing import Annotated

import typer

from napari_synthseg.cli import options, score
from napari_synthseg.cli.console import console, tell_findings, with_progress


def run(
    scan: Annotated[Path, typer.Argument(help=options.SCAN_HELP)],
    *,
    recipe: Annotated[str, typer.Option(help=options.RECIPE_HELP)],
    out: options.Folder,
    clicks: options.Clicks = None,
    strokes: options.Strokes = None,
    effort: options.Effort = options.EffortChoice.standard,
    seed: options.Seed = 0,
    views: options.Views = options.ViewsChoice.multi,
    mask: options.Mask = "auto",
    device: options.Device = "auto",
    network: options.Network = options.NetworkChoice.default,
    labels_only: options.LabelsOnly = False,
    augment: options.Augment = True,
    fraction: options.Fraction = None,
    denoise: options.Denoise = None,
    geometry: options.Geometry = None,
) -> None:
    """Fit, train and segment. Writes labels.tif, model.safetensors and the fitted recipe.toml."""
    from napari_synthseg.recipe import read_recipe
    from napari_synthseg.recipe.method import Method
    from napari_synthseg.volumes import read_volume
    from napari_synthseg.workflow import run as workflow
    from napari_synthseg.workflow.run_folder import LABELS, MODEL, RECIPE

    method = Method.of(
        network=network.value, labels_only=labels_only, augment=augment, fraction=fraction, denoise=denoise
    )
    material, volume = read_recipe(recipe), read_volume(scan)
    workflow.check_folder(out, options.given(scan, recipe, clicks, strokes, mask, geometry))
    job = workflow.run(
        volume,
        material,
        options.load_clicks(clicks, material),
        options.load_volume(strokes),
        effort=effort.value,
        seed=seed,
        views=int(views),
        device=device,
        mask=options.load_mask(mask, volume),
        method=method,
        geometry=options.load_volume(geometry),
    )
    result = with_progress(job)
    with_progress(workflow.save_result(out, result))
    tell_findings(result.findings)
    console.print(f"Wrote {LABELS}, {MODEL} and {RECIPE} in {out}")


def demo(
    out: options.Folder,
    effort: options.Effort = options.EffortChoice.quick,
    dimensions: Annotated[int, typer.Option(min=2, max=3, help="3 for a volume, 2 for one image.")] = 3,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """`run` on a generated sample, with no display. Its inputs are saved too, as examples to copy."""
    from napari_synthseg.recipe import write_clicks, write_recipe
    from napari_synthseg.samples.composite import sample
    from napari_synthseg.volumes import write_volume
    from napari_synthseg.workflow.run_folder import LABELS

    scan, recipe, clicks, truth = sample(dimensions)
    inputs = out / "sample"
    with_progress(write_volume(inputs / "image.tif", scan))
    with_progress(write_volume(inputs / "truth.tif", truth))
    write_recipe(inputs / "recipe.toml", recipe)
    write_clicks(inputs / "clicks.csv", clicks, recipe.names)
    files = {"scan": inputs / "image.tif", "clicks": inputs / "clicks.csv"}
    run(
        files["scan"],
        recipe=str(inputs / "recipe.toml"),
        out=out,
        clicks=files["clicks"],
        effort=effort,
        seed=seed,
        device=device,
    )
    console.print("The sample is generated, so its truth is known. A real scan will score lower.")
    score.score(out / LABELS, inputs / "truth.tif")
