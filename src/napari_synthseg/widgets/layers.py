"""The layers that the dock lays over a scan, and keeps in the same place as it."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from napari.layers import Layer

from napari_synthseg.plugin.layers import PHASES, LayerData, phase_options, volume_of
from napari_synthseg.recipe import Recipe
from napari_synthseg.volumes import PhaseKey, Triple, Volume, units
from napari_synthseg.workflow.paint import Paint

# From the bottom of the layer list to the top.
type Role = Literal["outside", "segmentation", "map", "outline", "corrections", "truth", "errors", "clicks", "ruler"]
PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
ROLE = "synthseg"  # in the metadata of every layer that the dock made

_SOURCE = "opened_from"


class Flat:
    """The one slice of a volume, for a layer that has two axes."""

    ndim = 2

    def __init__(self, volume: Any) -> None:
        self.volume, self.shape, self.dtype = volume, volume.shape[1:], volume.dtype
        self.size = self.shape[0] * self.shape[1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.volume[0], dtype)

    def __getitem__(self, key: Any) -> Any:
        return self.volume[(0, *np.index_exp[key])]

    def __setitem__(self, key: Any, values: Any) -> None:
        self.volume[(0, *np.index_exp[key])] = values


def shaped_for(layer: Any, voxels: Any) -> Any:
    """Voxels on three axes, with as many as the layer has."""
    return voxels if layer.ndim == 3 else Flat(voxels)


def snapshot_of(layer: Any) -> Volume:
    """For background work. Further strokes of the dock's own paint do not reach it."""
    volume, voxels = volume_of(layer), voxels_of(layer)
    return replace(volume, data=voxels.snapshot()) if isinstance(voxels, Paint) else volume


def voxels_of(layer: Any) -> Any:
    """The reverse of `shaped_for`."""
    return layer.data.volume if isinstance(layer.data, Flat) else layer.data


def unwrapped(viewer: Any) -> Any:
    """A plugin is handed a proxy, through which no layer is identical to itself."""
    return getattr(viewer, "__wrapped__", viewer)


def keys_of(recipe: Recipe) -> tuple[PhaseKey, ...]:
    return tuple(PhaseKey(name, colour) for name, colour in zip(recipe.names, recipe.colours, strict=True))


def colour_phases(layer: Any, phases: Sequence[PhaseKey]) -> None:
    if layer.metadata.get(PHASES) != tuple(phases):
        options = phase_options(phases)
        layer.metadata.update(options["metadata"])
        layer.colormap, layer.features = options["colormap"], options["features"]


def rename(layer: Any, name: str) -> None:
    if layer.name.partition(" [")[0] != name:  # napari numbers a name that another layer has
        layer.name = name


def placement_of(layer: Any) -> dict[str, Any]:
    return {key: getattr(layer, key) for key in PLACEMENT} | {"affine": layer.affine.affine_matrix.copy()}


def layer_of(layer: LayerData, source: Path | None = None) -> Any:
    made = Layer.create(*layer)
    made.metadata[_SOURCE] = source and source.absolute()
    return with_late_tools(made)


def add_layer_data(viewer: Any, layer: LayerData, source: Path | None = None) -> Any:
    return viewer.add_layer(layer_of(layer, source))


def added_gently(viewer: Any, layer: Any) -> Generator[None]:
    """`add_layer`, with the sliders, the layer's controls and its first drawing each in a turn of their own."""
    if not viewer.layers and viewer.dims.ndim < layer.ndim:
        viewer.dims.ndim = layer.ndim
        yield
    _insert_unselected(viewer, len(viewer.layers), layer)
    yield from drawn_later(layer)
    if layer in viewer.layers:
        viewer.layers.selection.active = layer


def _insert_unselected(viewer: Any, index: int, layer: Any) -> None:
    """Unblocked, napari lays out the new layer's controls, and then the old one's again."""
    selection = viewer.layers.selection
    active = selection.active
    with selection.events.blocker_all():
        viewer.layers.insert(index, layer)
        selection.active = active


def drawn_later(layer: Any) -> Generator[None]:
    """Give a new layer's first drawing a turn of its own: it compiles shaders, and takes as long as adding it did."""
    visible, layer.visible = layer.visible, False
    yield
    layer.visible = visible
    yield


def with_late_tools(layer: Any) -> Any:
    """Half of the time that napari takes to add a labels layer goes on its drawing tools. Each waits to be chosen."""
    for name, overlay in getattr(layer, "_overlays", {}).items():
        if name in ("polygon", "brush_stroke"):
            overlay.visible = False
            overlay.events.enabled.connect(lambda *_, tool=overlay: setattr(tool, "visible", True))
    return layer


def source_of(layer: Any) -> Path | None:
    path = layer.metadata.get(_SOURCE) or layer.source.path
    return Path(path) if path else None


def set_voxel_size(layer: Any, size: Triple) -> None:
    _stretch(layer, np.divide(size[-layer.ndim :], np.abs(layer.scale)), ("um",) * layer.ndim)


def use_world_units(viewer: Any, layer: Any) -> None:
    """napari draws layers in one unit, but finds the voxel under the mouse as if each layer had that unit too."""
    world = viewer.layers.units
    if world and (world := world[-layer.ndim :]) != layer.units:
        own, common = ([units.micrometres(1, str(unit)) for unit in each] for each in (layer.units, world))
        if np.isfinite(factors := np.divide(own, common)).all():
            _stretch(layer, factors, world)
            viewer.reset_view()


def _stretch(layer: Any, factors: np.ndarray, new_units: Sequence[Any]) -> None:
    affine = layer.affine.affine_matrix.copy()
    affine[:-1, -1] *= factors
    layer.scale, layer.translate, layer.affine = layer.scale * factors, layer.translate * factors, affine
    layer.units = new_units


class Overlays:
    """A scan's layers by their roles."""

    def __init__(self, viewer: Any, scan: Any, layers: dict[Role, Any]) -> None:
        self._viewer, self._scan, self._layers = viewer, scan, layers

    def get(self, role: Role) -> Any:
        return self._layers.get(role)

    def each(self, *roles: Role) -> list[Any]:
        """Those of the layers that exist."""
        return [self._layers[role] for role in roles if role in self._layers]

    def add(self, role: Role, kind: str, data: Any, **options: Any) -> Any:
        """In place of any that has this role. The layer that the user is working in stays the active one."""
        self.remove(role)
        layer = Layer.create(data, {**placement_of(self._scan), "metadata": {ROLE: role}, **options}, kind)
        self._layers[role] = with_late_tools(layer)
        order = get_args(Role.__value__)
        above = [each for key, each in self._layers.items() if order.index(key) > order.index(role)]
        places = [self._viewer.layers.index(each) for each in above]
        floor = self._viewer.layers.index(self._scan) + 1
        _insert_unselected(self._viewer, max(floor, min(places, default=len(self._viewer.layers))), layer)
        return layer

    def add_labels(self, role: Role, voxels: Any, phases: Sequence[PhaseKey], **options: Any) -> Any:
        options |= phase_options(phases)
        options["metadata"][ROLE] = role
        return self.add(role, "labels", shaped_for(self._scan, voxels), **options)

    def show_labels(self, role: Role, voxels: Any, phases: Sequence[PhaseKey], **options: Any) -> Any:
        """For looking at, not for painting. The layer is reused, as napari stalls whenever one is removed."""
        if (layer := self.get(role)) is None:
            layer = self.add_labels(role, voxels, phases, **options)
        else:
            layer.data = shaped_for(layer, voxels)
            colour_phases(layer, phases)
        layer.editable = False
        return layer

    def remove(self, role: Role) -> None:
        if (layer := self._layers.pop(role, None)) is not None:
            self._viewer.layers.remove(layer)

    def show_only(self, roles: Collection[Role]) -> None:
        for role, layer in self._layers.items():
            if layer.visible != (role in roles):
                layer.visible = role in roles

    def follow_scan(self) -> None:
        for key, value in placement_of(self._scan).items():
            for layer in self._layers.values():
                setattr(layer, key, value)
