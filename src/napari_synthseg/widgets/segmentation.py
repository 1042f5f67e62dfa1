"""A segmentation that fills in tile by tile, and its layers."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QObject
from skimage.measure import block_reduce

from napari_synthseg.plugin.layers import SEPARATE_SLICES
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Box, PhaseKey, Shape, Volume
from napari_synthseg.widgets.activity import Task
from napari_synthseg.widgets.docking import deferred
from napari_synthseg.widgets.jobs import check_stop
from napari_synthseg.widgets.layers import colour_phases, keys_of, rename, shaped_for, voxels_of
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.view import centre_of_view, region_in_view, slice_in_view
from napari_synthseg.widgets.work import Trained
from napari_synthseg.workflow.paint import Paint
from napari_synthseg.workflow.project import Project

if TYPE_CHECKING:
    from napari_synthseg.networks.model import Model

UNCERTAINTY, UNFAMILIAR, PROBABILITIES = range(3)  # the places of the maps. Each phase has a probability.

_OPACITY = 0.45
_MARKS = {"name": "marks", "colors": [(1, 0, 1, 0), (1, 0, 1, 0.5)]}
_EDGES = {2: 768, 3: 128}  # of a tile: small enough to show soon, large enough that its halo is not most of the work
_FIRST_LOOK_EDGES = {2: 2048, 3: 400}
_RIM = 4  # voxels at the faces of a scan, where doubt comes from the missing neighbours and teaches little
_DOUBT_EDGE = 16  # doubt is averaged over squares, since every boundary is doubtful along a thin line
_DOUBTS_A_TILE = 40
_REDRAW_MS = 150


@dataclass(frozen=True)
class Filled(Progress):
    """A tile has been written."""


def stoppable(model: Model) -> Model:
    """A copy that heeds Stop between its layers, as one tile can take many seconds."""
    network = copy.deepcopy(model.network)
    for module in network.modules():
        module.register_forward_pre_hook(lambda *_: check_stop())
    return replace(model, network=network)


@dataclass(eq=False)
class Segmentation:
    """Everything in it comes from one model, seeing the scan in one way."""

    trained: Trained
    outlook: object
    views: int
    with_maps: bool
    labels: Any = None
    maps: list[Any] = field(default_factory=list)
    regions: list[Box] = field(default_factory=list)
    """Those that were finished."""
    tiles: list[Box] = field(default_factory=list)
    doubts: dict[Shape, float] = field(default_factory=dict)
    unfamiliar: dict[Shape, int] = field(default_factory=dict)
    """A voxel of each region that is like no clicked phase, and its size. They are found with the maps."""
    complete: bool = False

    def fill(self, scan: Volume, project: Project, regions: list[Box], centre: Shape) -> Job[None]:
        from napari_synthseg.workflow.maps import check_maps, probability_maps
        from napari_synthseg.workflow.segment import TileDone, blank_labels, match_scan, segment_tiles

        trained = self.trained
        model = stoppable(trained.model)
        if trained.match is None or trained.matched_for != self.outlook:
            trained.match = yield from match_scan(scan, model, project.clicks, mask=project.mask(scan))
            trained.matched_for = self.outlook
        makers = [*check_maps(model).values(), *probability_maps(model).values()]
        if self.labels is None:
            self.maps = [blank_labels(scan.shape) for _ in makers if self.with_maps]
            self.labels = blank_labels(scan.shape)
        for region in regions:
            if self.complete or region in self.regions:
                continue
            for progress in segment_tiles(
                scan,
                model,
                trained.match,
                views=self.views,
                region=region,
                nearest_to=centre,
                edge=_EDGES[model.recipe.dimensions],
                skip=lambda box, _: box in self.tiles,
                for_maps=True,
            ):
                if isinstance(progress, TileDone):
                    wanted = makers if self.with_maps else [makers[UNCERTAINTY]]
                    self._put(progress.box, progress.labels, [make(progress) for make in wanted])
                    progress = Filled(progress.stage, progress.done, progress.total)
                yield progress
            self.regions.append(region)
            self.complete = tuple(span.stop - span.start for span in region) == scan.shape

    def _put(self, box: Box, labels: np.ndarray, maps: list[np.ndarray]) -> None:
        from napari_synthseg.fitting.unfamiliar import regions

        self.labels[box] = labels
        for store, values in zip(self.maps, maps, strict=False):
            store[box] = values
        if self.with_maps:
            self.unfamiliar = self.unfamiliar | regions(maps[UNFAMILIAR], box)
        doubt = block_reduce(maps[UNCERTAINTY], (1, _DOUBT_EDGE, _DOUBT_EDGE), np.sum)
        worst = np.argsort(doubt, axis=None)[-_DOUBTS_A_TILE:]
        doubts = dict(self.doubts)  # the GUI thread may be reading the old one
        for square in np.transpose(np.unravel_index(worst, doubt.shape)):
            middle = np.minimum((square + 0.5) * (1, _DOUBT_EDGE, _DOUBT_EDGE), np.subtract(labels.shape, 1))
            z, y, x = (int(at) + span.start for at, span in zip(middle, box, strict=True))
            depths = [min(at, end - 1 - at) for at, end in zip((z, y, x), self.labels.shape, strict=True)]
            at_rim = min(depths[-self.trained.model.recipe.dimensions :]) < _RIM
            doubts[z, y, x] = float(doubt[tuple(square)]) * (0.1 if at_rim else 1)
        self.doubts = doubts
        self.tiles.append(box)


class Segmenting(QObject):
    """Runs segmentations, and sees to it that the layer's name says whether it is whole and up to date."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.map: int | None = None
        self.glimpsing = False
        self._filling: Segmentation | None = None
        self._redraw = deferred(self._refresh_layers, self, _REDRAW_MS)
        session.changed.connect(self._tell_state)

    def current(self) -> Segmentation | None:
        """The result on screen, unless it is out of date."""
        work = self._session.work
        result = work.result
        if result is None or result.trained is not work.trained or not result.trained.fits(work.recipe):
            return None
        return result if (result.outlook, result.views) == (self._session.outlook(), work.choices.views) else None

    def whole(self) -> Box:
        z, y, x = (slice(0, length) for length in self._session.volume().shape)
        return z, y, x

    def this_slice(self) -> None:
        self.start([slice_in_view(self._session.viewer, self._session.scan)])

    def first_look(self) -> None:
        """The slice in view, or the middle of the view where a whole slice would take minutes."""
        viewer, scan = self._session.viewer, self._session.scan
        edge = _FIRST_LOOK_EDGES[self._session.trained().model.recipe.dimensions]
        box = slice_in_view(viewer, scan)
        small = math.prod(span.stop - span.start for span in box) <= edge**2
        self.start([box if small else region_in_view(viewer, scan, edge=edge)])

    def everything(self) -> None:
        self.start([self.whole()])

    def start(self, regions: list[Box]) -> None:
        self._session.activity.start(self.task(regions)[0])

    def task(self, regions: list[Box]) -> tuple[Task, Segmentation]:
        session = self._session
        scan, trained, project = session.volume(), session.trained(), session.project()
        centre = centre_of_view(session.viewer, session.scan)
        result = self.current()
        if result is None or (self.map is not None and not result.with_maps):
            result = Segmentation(trained, session.outlook(), project.choices.views, with_maps=self.map is not None)
        if not session.activity.busy:
            self._filling = result
            self.reserve_layer()
        job = partial(result.fill, scan, project, regions, centre)
        return Task("Segmenting", job, self._done, self._on_progress, fills="segmentation"), result

    def show_map(self, index: int | None) -> None:
        """Maps take memory, so they are made when first asked for, by segmenting the same places again."""
        self.map = index
        result = self.current()
        if index is not None and result and not result.with_maps and result.regions:
            self.start([self.whole()] if result.complete else list(result.regions))
        else:
            self._place_map()
            self._session.changed.emit()

    def reserve_layer(self) -> None:
        """napari takes a moment to add a layer. That is less jarring as a button is pressed than in mid job."""
        if self._session.overlays.get("segmentation") is None:
            self.glimpsing = True
            self._show(Paint(self._session.volume().shape), keys_of(self._session.recipe))

    def show_glimpse(self, labels: Paint) -> None:
        """What a model in training makes of the view. It has the layer for as long as the dock is busy."""
        began, self.glimpsing = not self.glimpsing, True
        rename(self._show(labels, keys_of(self._session.recipe)), "Training so far")
        if began:
            self._session.changed.emit()

    def _show(self, labels: Any, phases: Sequence[PhaseKey]) -> Any:
        options = {"name": "Segmentation", "opacity": _OPACITY, "visible": "segmentation" in self._session.shown}
        return self._session.overlays.show_labels("segmentation", labels, phases, **options)

    def _on_progress(self, progress: Progress) -> None:
        if not isinstance(progress, Filled):
            return
        session, result = self._session, self._filling
        assert result is not None
        if session.work.result is not result or self.glimpsing:
            session.work.result, self.glimpsing = result, False
            self._show(result.labels, result.trained.model.phases)
            self._place_map()
            session.changed.emit()
        elif not self._redraw.isActive():
            self._redraw.start()

    def _done(self, _: None) -> None:
        self._refresh_layers()

    def _refresh_layers(self) -> None:
        for layer in self._session.overlays.each("segmentation", "map"):
            layer.refresh(extent=False)

    def _place_map(self) -> None:
        session = self._session
        result = session.work.result
        if self.map is None or result is None or self.map >= len(result.maps):
            session.overlays.remove("map")
        elif (layer := session.overlays.get("map")) is None or voxels_of(layer) is not result.maps[self.map]:
            data = shaped_for(session.scan, result.maps[self.map])
            options: dict[str, Any] = {"contrast_limits": (0, 255), "colormap": "inferno"}
            if self.map == UNFAMILIAR:  # marks over the scan, where the others take its place
                options |= {"colormap": _MARKS}
            session.overlays.add("map", "image", data, name="Map", rgb=False, visible="map" in session.shown, **options)
            self._tell_state()

    def _tell_state(self) -> None:
        session = self._session
        result = session.work.result
        if self.glimpsing and not session.activity.busy:
            self.glimpsing = False
            if result and session.overlays.get("segmentation") is not None:
                self._show(result.labels, result.trained.model.phases)
            else:
                session.overlays.remove("segmentation")
        if result is None or self.glimpsing:
            return
        phases = result.trained.model.phases
        state = " (out of date)" if result is not self.current() else "" if result.complete else " (part)"
        if (layer := session.overlays.get("segmentation")) is not None:
            colour_phases(layer, phases)
            layer.metadata[SEPARATE_SLICES] = result.trained.model.recipe.dimensions == 2
            rename(layer, f"Segmentation{state}")
        if (layer := session.overlays.get("map")) is not None and self.map is not None:
            names = ["Uncertainty", "Like no phase", *(f"Probability of {phase.name}" for phase in phases)]
            rename(layer, names[self.map] + state)
