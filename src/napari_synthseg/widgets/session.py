"""The state behind the dock: the chosen scan, the work on it, and the rules that keep them in step."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Points
from napari.utils.events import disconnect_events
from pydantic import ValidationError
from qtpy.QtCore import QObject, Signal

from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import volume_of
from napari_synthseg.plugin.sample import RECIPE
from napari_synthseg.recipe import Estimates, Recipe
from napari_synthseg.volumes import Volume
from napari_synthseg.widgets.activity import Activity
from napari_synthseg.widgets.borrowing import Loan, check_lender
from napari_synthseg.widgets.docking import deferred
from napari_synthseg.widgets.jobs import Turns
from napari_synthseg.widgets.layers import (
    PLACEMENT,
    ROLE,
    Overlays,
    Role,
    colour_phases,
    keys_of,
    use_world_units,
    voxels_of,
)
from napari_synthseg.widgets.marks import PHASE_PAINT, Marks
from napari_synthseg.widgets.view import shape_of
from napari_synthseg.widgets.work import WORK, Trained, Work
from napari_synthseg.workflow.editing import starting_recipe
from napari_synthseg.workflow.paint import Paint
from napari_synthseg.workflow.project import PAINT_NAMES, Choices, Project, Use

THINNEST_VOLUME = 8  # slices; a thinner stack starts as separate images


class Session(QObject):
    """Steps change the session, and draw themselves from it whenever it has `changed`."""

    changed = Signal()
    scan_chosen = Signal()
    leaving = Signal()  # the work in hand is about to be put aside

    def __init__(self, viewer: Any, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.viewer = viewer
        self.scan: Any = None
        self.work = Work(starting_recipe(3))
        self.phase = 0
        self.shown: Collection[Role] = ()
        self.activity = Activity(self)
        self.activity.changed.connect(self.changed)
        self._arrivals: list[Any] = []
        self._soon = deferred(self._take_stock, self)
        self.arriving = Turns(self)  # the layers of a scan or a project that is being opened
        self.marks = Marks(self)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.layers.events.renamed.connect(self.catch_up)
        viewer.layers.selection.events.active.connect(self.catch_up)

    def close(self) -> None:
        self.activity.cancel("the dock was closed")
        self._let_go()
        self.arriving.cancel()
        self._soon.stop()
        for source in self.viewer.layers, self.viewer.layers.selection:
            disconnect_events(source.events, self)

    # The scan

    def candidates(self) -> list[Any]:
        return [layer for layer in self.viewer.layers if isinstance(layer, Image) and ROLE not in layer.metadata]

    def choose_likeliest(self) -> None:
        """The last layer that has been worked on, or else the last of all."""
        if layers := self.candidates():
            with self.activity.reporting():
                self.choose(max(reversed(layers), key=WORK.__contains__))

    def choose(self, scan: Any) -> None:
        if scan is self.scan:
            return
        _check_scan(scan)
        self.activity.say("")
        self.activity.cancel("another scan was chosen")
        if self.scan is not None:
            self.overlays.show_only(())
            self.scan.visible = False
        if (work := WORK.get(scan)) is None:
            work = WORK[scan] = replace(self._new_work(scan), found_size=volume_of(scan).voxel_size)
        self._release()
        self.scan, self.work = scan, work
        self._take_up()
        self.scan_chosen.emit()
        self.changed.emit()

    @property
    def overlays(self) -> Overlays:
        return Overlays(self.viewer, self.scan, self.work.layers)

    def show_only(self, roles: Collection[Role]) -> None:
        """The scan's other overlays are hidden, also those that are made later."""
        self.shown = roles
        self.overlays.show_only(roles)

    def volume(self) -> Volume:
        if self.scan is None:
            raise InputError("Open a scan first.")
        return volume_of(self.scan)

    # What the user has said

    @property
    def recipe(self) -> Recipe:
        return self.work.recipe

    def edit(self, recipe: Recipe) -> None:
        """Take a recipe whose phases are the present ones in the same order, whatever they are now called."""
        old, self.work.recipe = self.recipe, recipe
        if keys_of(old) != keys_of(recipe):
            for trained in self.work.trained, self.work.previous:
                if trained and trained.fits(old):
                    trained.restyle(recipe)
            self.marks.relabel_clicks(dict(zip(old.names, recipe.names, strict=True)))
            for layer in self.overlays.each(*PHASE_PAINT):
                colour_phases(layer, keys_of(recipe))
        self.changed.emit()

    def replace_phases(self, recipe: Recipe) -> None:
        """Take any recipe. Clicks and paint stay with the phases of the same names, and the rest are deleted."""
        old = self.recipe
        if old.names == recipe.names:
            self.edit(recipe)
            return
        self.activity.cancel("the phases changed")
        self.work.recipe, self.work.run = recipe, None
        numbers = np.zeros(256, np.uint8)
        numbers[1 : len(old.names) + 1] = [recipe.names.index(n) + 1 if n in recipe.names else 0 for n in old.names]
        self.marks.relabel_clicks({name: name for name in recipe.names})
        for name in PHASE_PAINT:
            for layer in self.overlays.each(name):
                if recipe.names[: len(old.names)] == old.names:
                    colour_phases(layer, keys_of(recipe))
                else:
                    self.marks.start_paint(name, voxels_of(layer).renumbered(numbers))
        self.marks.select(min(self.phase, len(recipe.phases) - 1))

    def set_choices(self, **values: Any) -> None:
        try:
            self.work.choices = Choices.model_validate(dict(self.work.choices) | values)
        except ValidationError as error:
            raise InputError(f"{' and '.join(values)}: {error.errors()[0]['msg']}.") from error
        self.changed.emit()

    def lenders(self, use: Use) -> list[Any]:
        """The layers that could serve. The dock's own truth is never trained on."""
        roles = (None, "segmentation", "corrections") if use == "geometry" else (None,)
        return [
            layer for layer in self.viewer.layers if isinstance(layer, Labels) and layer.metadata.get(ROLE) in roles
        ]

    def borrow(self, use: Use, layer: Any) -> None:
        """None gives back the layer that is in use."""
        if layer is None:
            self.work.borrowed.pop(use, None)
        else:
            check_lender(use, layer, self.scan)
            self.work.borrowed[use] = Loan(layer)
        self.changed.emit()

    def borrowed(self) -> dict[Use, Any]:
        """The chosen layers that can still serve."""
        layers = {}
        for use, loan in self.work.borrowed.items():
            if loan.layer in self.lenders(use):
                with suppress(InputError):
                    check_lender(use, loan.layer, self.scan)
                    layers[use] = loan.layer
        return layers

    # Snapshots for background work

    def project(self) -> Project:
        layers = {name: self.overlays.get(name) for name in PAINT_NAMES}
        paints = {name: voxels_of(layer) for name, layer in layers.items() if layer is not None}
        painted = {
            name: paint.snapshot() for name, paint in paints.items() if isinstance(paint, Paint) and not paint.blank
        }
        model = self.work.trained.model if self.work.trained else None
        borrowed = {use: self.work.borrowed[use].snapshot() for use in self.borrowed()}
        return Project(self._sized_recipe(), self.marks.clicks(), self.work.choices, painted, model, borrowed)

    def _sized_recipe(self) -> Recipe:
        """A recipe's `voxel_size` overrides that of any scan it is used on, so the scan's own is only an estimate."""
        size, found = self.volume().voxel_size, self.work.found_size
        typed = size and not (found and np.allclose(size, found, rtol=1e-9, atol=0))
        recipe = self.recipe.with_estimates(self.recipe.estimates.model_copy(update={"voxel_size": size}))
        return recipe.model_copy(update={"voxel_size": size if typed else None})

    def outlook(self) -> object:
        """All besides the model that decides how the scan is seen. Compare it to tell whether a result still holds."""
        project = self.project()
        outline = project.paint.get("outline") if project.choices.mask == "drawn" else None
        return self.work.edition, project.choices.mask, outline

    def lesson(self) -> object:
        """All that training learns from, without the names and colours."""
        project = self.project()
        phases = [phase.model_dump(exclude={"name", "colour"}) for phase in project.recipe.phases]
        clicks = [(project.recipe.names.index(phase), *voxel) for phase, *voxel in project.clicks]
        rest = project.recipe.model_dump(exclude={"phases", "estimates"})
        return (
            phases,
            rest,
            clicks,
            project.paint.get("corrections"),
            self.borrowed(),
            project.lent("labels"),
            project.choices.method,
            self.outlook(),
        )

    def trained(self) -> Trained:
        if self.work.trained is None:
            raise InputError("There is no model yet. Train one first.")
        if not self.work.trained.fits(self.recipe):
            raise InputError("The phases have changed since the model was trained. Train again.")
        return self.work.trained

    def adopt(self, trained: Trained) -> None:
        self.work.previous, self.work.trained = self.work.trained, trained

    # Keeping up with the viewer

    def _new_work(self, scan: Any) -> Work:
        """The next scan is usually of the same material, so it starts with the last one's phases and model."""
        if recipe := scan.metadata.get(RECIPE):
            return Work(recipe)
        dimensions = 3 if shape_of(scan)[0] >= THINNEST_VOLUME else 2
        if self.scan is not None and RECIPE in self.scan.metadata:
            return Work(starting_recipe(dimensions))
        recipe = self.recipe.model_copy(update={"dimensions": dimensions, "estimates": Estimates()})
        last = self.work.trained
        usable = last and last.model.recipe.dimensions <= dimensions
        return Work(recipe, trained=Trained(last.model, "The model is from another scan.") if last and usable else None)

    def _take_up(self) -> None:
        self.scan.visible = True
        for role in [role for role, layer in self.work.layers.items() if layer not in list(self.viewer.layers)]:
            del self.work.layers[role]
        recipe = self.scan.metadata.get(RECIPE)
        for layer in self.viewer.layers:
            if recipe and isinstance(layer, Points) and layer.metadata.get(RECIPE) is recipe:
                layer.metadata = {ROLE: "clicks"}
                self.work.layers["clicks"] = layer
                self.marks.show_clicks()
        for role, layer in self.work.layers.items():
            self.marks.attach(role, layer)
        for key in PLACEMENT:
            getattr(self.scan.events, key).connect(self._on_moved)
        self.scan.events.data.connect(self._on_new_voxels)
        use_world_units(self.viewer, self.scan)
        self.overlays.follow_scan()
        if self.work.saved is None:
            self.work.saved = self.project()
        self.marks.select(0)

    def _release(self) -> None:
        if self.scan is None:
            return
        self.leaving.emit()
        self.arriving.cancel()
        disconnect_events(self.scan.events, self)
        for layer in self.work.layers.values():
            self.marks.detach(layer)

    def _let_go(self) -> None:
        """Go on without a scan. The phases and the model wait for the next one."""
        self._release()
        self.scan, self.work = None, Work(self.recipe, trained=self.work.trained)
        self.scan_chosen.emit()
        self.changed.emit()

    def catch_up(self) -> None:
        """Take in a change to the layers, once napari has finished with the event that told of it."""
        self._soon.start()

    def _on_moved(self) -> None:
        self.overlays.follow_scan()
        self.catch_up()

    def _on_new_voxels(self) -> None:
        self.activity.cancel("the scan's voxels were replaced")
        self.work.edition += 1
        self.work.run = None
        sized = [layer for layer in self.work.layers.values() if hasattr(layer, "level_shapes")]
        if self.scan.ndim > 3 or any(shape_of(layer) != shape_of(self.scan) for layer in sized):
            scan = self.scan
            self.overlays.show_only(())
            self._let_go()
            del WORK[scan]
            self._arrivals.append(scan)
            self.catch_up()
        self.changed.emit()

    def _on_inserted(self, event: Any) -> None:
        if ROLE not in event.value.metadata:
            self._arrivals.append(event.value)
            self.catch_up()

    def _take_stock(self) -> None:
        """A scan that has just been opened is the one to work on, unless a job would be lost by it."""
        arrivals, self._arrivals = self._arrivals, []
        for layer in self.candidates():
            opened = layer.source.path or layer.source.sample
            if (
                layer in arrivals
                and not self.arriving.busy
                and (self.scan is None or (opened and not self.activity.busy))
            ):
                with self.activity.reporting():
                    self.choose(layer)
        if self.scan is not None:
            use_world_units(self.viewer, self.scan)
        self.changed.emit()

    def _on_removed(self, event: Any) -> None:
        if event.value is self.scan:
            self.activity.warn("The scan was deleted. Open it again to restore any work on it.")
            self.activity.cancel("the scan was deleted")
            self._let_go()
        for role in [role for role, layer in self.work.layers.items() if layer is event.value]:
            del self.work.layers[role]
            if role == "segmentation":
                self.work.result = None
            if self.activity.task and self.activity.task.fills == role:
                self.activity.cancel("its layer was deleted")
        self.catch_up()


def _check_scan(layer: Any) -> None:
    if layer.ndim > 3:
        raise InputError(
            f"{layer.name!r} has {layer.ndim} axes. Give one image or volume: right-click the layer and split the "
            "stack into its times or channels."
        )
    volume_of(layer)
