"""Draw the gallery of presets in docs/images: `python scripts/gallery.py`."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from napari_synthseg.imaging.picture import picture
from napari_synthseg.recipe import preset_names, read_recipe
from napari_synthseg.structure import build_structure

IMAGES = Path(__file__).parents[1] / "docs" / "images"
MATRIX = "#e4e4e4"
SIDE = 224
PRESETS_IN_A_ROW = 2


def draw_preset(name: str, panels: list[Axes]) -> None:
    """The grey image across z and along z, and the labels across z."""
    recipe, rng = read_recipe(name).merged(), np.random.default_rng(1)
    structure = build_structure(recipe.phases, (SIDE,) * 3, rng=rng, spacing=recipe.spacing)
    across, along = np.s_[SIDE // 2 - 4 : SIDE // 2 + 5], np.s_[:, SIDE // 2 - 4 : SIDE // 2 + 5]
    for axis, (slab, title) in enumerate([(across, f"{name}: xy"), (along, "xz")]):
        image = picture(structure.labels[slab], structure.objects[slab], recipe, rng)
        panels[axis].imshow(image.take(4, axis), cmap="gray", vmin=0, vmax=255)
        panels[axis].set_title(title, loc="left", fontsize=11)
    shown = [MATRIX if p.shape == "matrix" else colour for p, colour in zip(recipe.phases, recipe.colours, strict=True)]
    colours = ListedColormap(shown)
    panels[2].imshow(structure.labels[SIDE // 2], cmap=colours, vmin=0.5, vmax=colours.N + 0.5, interpolation="nearest")
    keys = [Patch(color=colour, label=phase) for phase, colour in zip(recipe.names, shown, strict=True)]
    panels[2].legend(
        handles=keys, loc="upper right", bbox_to_anchor=(1, 0), ncols=6, fontsize=9, frameon=False, borderaxespad=0
    ).set_in_layout(False)


def draw_sheet(names: list[str], path: Path) -> None:
    rows = -(-len(names) // PRESETS_IN_A_ROW)
    figure = Figure(figsize=(14, 2.8 * rows))
    cells = figure.subfigures(rows, PRESETS_IN_A_ROW, squeeze=False).flat
    for name, cell in zip(names, cells, strict=False):
        panels = cell.subplots(
            1, 3, gridspec_kw={"left": 0.02, "right": 0.98, "bottom": 0.1, "top": 0.9, "wspace": 0.02}
        )
        for panel in panels:
            panel.set_axis_off()
        draw_preset(name, list(panels))
    figure.savefig(path, dpi=100, pil_kwargs={"quality": 72, "optimize": True})


if __name__ == "__main__":
    from_paper = [name for name in preset_names() if name.startswith("alsi-")]
    draw_sheet(from_paper, IMAGES / "gallery-alsi.jpg")
    draw_sheet([name for name in preset_names() if name not in from_paper], IMAGES / "gallery.jpg")
