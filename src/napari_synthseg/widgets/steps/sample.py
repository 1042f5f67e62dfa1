"""Sample: name the phases, and click on each."""

from collections import Counter
from pathlib import Path

import numpy as np
from qtpy.QtWidgets import QCheckBox, QLineEdit

from napari_synthseg.errors import InputError
from napari_synthseg.files import check_apart
from napari_synthseg.recipe import Estimates, Recipe, preset_names, read_clicks, read_recipe, write_clicks, write_recipe
from napari_synthseg.volumes import units
from napari_synthseg.widgets import controls
from napari_synthseg.widgets.charts import Chart, Trace, histogram_trace
from napari_synthseg.widgets.clicks import lies_in
from napari_synthseg.widgets.controls import Choice, Fold, Note, row
from napari_synthseg.widgets.forms import as_text, fields_of, parse_lengths
from napari_synthseg.widgets.greys import GreyWatch
from napari_synthseg.widgets.jobs import Steps
from napari_synthseg.widgets.layers import drawn_later, set_voxel_size, source_of
from napari_synthseg.widgets.phases import PhaseTable, change_phases
from napari_synthseg.widgets.ruler import Ruler
from napari_synthseg.widgets.session import THINNEST_VOLUME, Session
from napari_synthseg.widgets.steps.step import Step
from napari_synthseg.widgets.view import centre_of_view, go_to
from napari_synthseg.workflow.editing import with_new_phase, with_values

ENOUGH_CLICKS = 5

_MASKS = (("found automatically", "auto"), ("everything", "none"), ("a cylinder", "cylinder"), ("drawn", "drawn"))
_UNRELATED = "Each slice looks unlike the next. If they are not one volume, tick the box above."
_CLICK_FILES, _RECIPE_FILES = "Clicks (*.csv *.txt *.tsv)", "Recipes (*.toml)"


class SampleStep(Step):
    title = "Sample"
    shows = ("outside", "outline", "clicks", "ruler")

    def __init__(self, session: Session, watch: GreyWatch) -> None:
        super().__init__(session)
        self._watch, self._ruler = watch, Ruler(session)
        self.voxel_size = QLineEdit()
        self.voxel_size.setPlaceholderText("not known; type it if you can")
        self.voxel_size.setToolTip("One length, or three for z, y and x. Add nm or mm for those units.")
        self.voxel_size.editingFinished.connect(self._on_voxel_size)
        self.table = PhaseTable(session)
        self.add = self.button("Add phase", self._add_phase, "Pores and cracks are phases too")
        presets = [("Use a preset…", None), *((name, name) for name in preset_names())]
        self.presets = Choice(presets, "The phases of a common material, to start from")
        self.presets.activated.connect(self._on_preset)
        self.click_tool = self.button("Click", self._click, "Click well inside objects. Drag to pan, scroll to zoom.")
        self.move_tool = self.button("Move or delete", self._move, "Drag a click, or select it and press Delete")
        self.ruler_tool = self.button("Measure a size", self._measure, "Draw a line across an object's thickness")
        self.draw_tool = self.button("Draw", self._draw, "Paint over the sample. Other slices take the nearest drawn.")
        for tool in self.click_tool, self.move_tool, self.ruler_tool, self.draw_tool:
            tool.setCheckable(True)
        self.histogram = Chart(96, "The scan's greys, with those under each phase's clicks in its colour")
        self.masks = Choice(_MASKS, "Air and padding are left out of the segmentation and of every statistic")
        self.masks.activated.connect(self._on_mask)
        self.excluded = Note()
        self.separate = QCheckBox("The slices are separate images")
        self.separate.setToolTip(fields_of(Recipe)["dimensions"]["description"])
        self.separate.clicked.connect(self._on_separate)
        self.unrelated = Note()
        self.lay_out(
            row("Voxel size, µm", self.voxel_size),
            self.separate,
            self.unrelated,
            self.table,
            row(self.add, self.presets),
            row(self.click_tool, self.move_tool, self.ruler_tool),
            self.histogram,
            row("The sample is", self.masks, self.draw_tool),
            self.excluded,
            Fold(
                "Files",
                row(self.button("Load clicks…", self.load_clicks), self.button("Save clicks…", self.save_clicks)),
                row(self.button("Load recipe…", self.load_recipe), self.button("Save recipe…", self.save_recipe)),
            ),
        )

    def advice(self) -> str:
        session = self.session
        chosen = session.recipe.names[session.phase]
        if self._tool() is self.ruler_tool:
            return f"Drag a line across the thickness of one object of {chosen}."
        if session.recipe.unit == "um" and not session.volume().voxel_size:
            return "These sizes are in µm, so type the scan's voxel size."
        if not session.marks.clicks():
            return f"List what is in your material, then click about ten times on {chosen} in the scan."
        if not (wanting := self._wanting()):
            return "Every phase has enough clicks. Check the shapes and sizes, then go on."
        if chosen in wanting:
            return f"Click on {chosen} in different places, on bright and dark objects alike. About ten is good."
        return f"Now press {session.recipe.names.index(wanting[0]) + 1}, and click about ten times on {wanting[0]}."

    def done(self) -> bool:
        return not self._wanting()

    def enter(self) -> None:
        if self.session.viewer.dims.ndisplay == 2:
            self.session.marks.taking_up.start(self._start_clicking())

    def _start_clicking(self) -> Steps:
        if self.session.overlays.get("clicks") is None:
            yield
            self.session.marks.set_clicks(self.session.marks.clicks())
            yield from drawn_later(self.session.overlays.get("clicks"))
        self._click()

    def leave(self) -> None:
        self._ruler.put_down()
        for layer in self.session.overlays.each("clicks", "outline"):
            layer.mode = "pan_zoom"

    def refresh(self) -> None:
        session, greys = self.session, self._watch.greys
        scan = session.volume()
        if not self.voxel_size.isModified():
            sides = (scan.voxel_size or ())[-session.scan.ndim :]
            self.voxel_size.setText(as_text(sides if len(set(sides)) > 1 else sides[:1], " × "))
        self.table.refresh()
        for tool in self.click_tool, self.move_tool, self.ruler_tool, self.draw_tool:
            tool.setChecked(tool is self._tool())
        self.masks.show_value(session.work.choices.mask)
        self.draw_tool.setVisible(session.work.choices.mask == "drawn")
        self.separate.setChecked(session.recipe.dimensions == 2)
        self.separate.setVisible(scan.shape[0] > 1)
        self.separate.setEnabled(scan.shape[0] >= THINNEST_VOLUME)
        doubtful = greys and greys.unrelated and session.recipe.dimensions == 3
        self.unrelated.tell(_UNRELATED if doubtful else "", warning=True)
        left_out = greys.mask.excluded if greys else 0
        share = f"{left_out:.1%} of the scan is left out, and is shaded." if left_out else ""
        self.excluded.tell(self._watch.fault or share, warning=bool(self._watch.fault))
        if greys is None:
            self.histogram.plot([], middle="" if self._watch.fault else "Reading the scan…")
            return
        traces = [histogram_trace(greys.counts, greys.counts.max())]
        levels = np.linspace(greys.edges[0], greys.edges[-1], 240)
        for clicked, colour in zip(self._watch.by_phase(), session.recipe.colours, strict=True):
            if clicked:
                offsets = (levels[:, None] - np.clip(clicked, levels[0], levels[-1])) / np.ptp(levels)
                bumps = np.exp(-((offsets / 0.02) ** 2)).sum(axis=1)
                traces.append(Trace(0.8 * bumps / bumps.max(), colour))
        self.histogram.plot(traces, f"{greys.span[0]:.5g}", "grey", f"{greys.span[1]:.5g}")

    def load_clicks(self) -> None:
        session = self.session
        if not (path := controls.ask_to_open(self, "Load clicks", _CLICK_FILES)):
            return
        shape = session.volume().shape
        clicks = read_clicks(path, session.recipe.names)
        if shape[0] > 1 and any(click.z is None for click in clicks):
            raise InputError(f"The scan has {shape[0]} slices, so {path.name} needs a z column.")
        if strays := [click for click in clicks if not lies_in(click, shape)]:
            raise InputError(f"The click at {strays[0][1:]} in {path.name} lies outside the scan's {shape}.")
        clicks = [click._replace(z=click.z or 0) for click in clicks]
        session.marks.set_clicks(list(dict.fromkeys([*session.marks.clicks(), *clicks])))
        session.marks.show_clicks()
        session.activity.say(f"Loaded {len(clicks)} clicks.")

    def save_clicks(self) -> None:
        if path := self._ask_to_save("Save clicks", "-clicks.csv", _CLICK_FILES):
            write_clicks(path, self.session.marks.clicks(), self.session.recipe.names)
            self.session.activity.say(f"Saved {path.name}.")

    def load_recipe(self) -> None:
        if path := controls.ask_to_open(self, "Load a recipe", _RECIPE_FILES):
            recipe = read_recipe(path)
            size, own = recipe.voxel_size, self.session.volume().voxel_size
            if not self._use(recipe) or not size or size == own:
                return
            sides = as_text(size if len(set(size)) > 1 else size[:1], " × ")
            if own:
                self.session.activity.warn(f"The recipe's voxel size is {sides} µm. The scan's own was kept.")
            else:
                set_voxel_size(self.session.scan, size)
                self.session.viewer.reset_view()
                self.session.activity.say(f"The voxel size, {sides} µm, is from the recipe.")

    def save_recipe(self) -> None:
        if path := self._ask_to_save("Save the recipe", "-recipe.toml", _RECIPE_FILES):
            write_recipe(path, self.session.project().recipe)
            self.session.activity.say(f"Saved {path.name}.")

    def _ask_to_save(self, title: str, ending: str, kinds: str) -> Path | None:
        if path := controls.ask_to_save(self, title, self.beside_scan(ending), kinds):
            check_apart(path, filter(None, [source_of(self.session.scan)]))
        return path

    def _wanting(self) -> list[str]:
        counts = Counter(click.phase for click in self.session.marks.clicks())
        return [name for name in self.session.recipe.names if counts[name] < ENOUGH_CLICKS]

    def _tool(self) -> controls.Button | None:
        active, get = self.session.viewer.layers.selection.active, self.session.overlays.get
        if active is not None and active is get("clicks"):
            return {"add": self.click_tool, "select": self.move_tool}.get(active.mode)
        if active is not None and active is get("ruler"):
            return self.ruler_tool
        return self.draw_tool if active is not None and active is get("outline") else None

    def _click(self, mode: str = "add") -> None:
        self._ruler.put_down()
        if self.session.overlays.get("clicks") is None:
            self.session.marks.set_clicks([])
        self.session.marks.use(self.session.overlays.get("clicks"), mode)

    def _move(self) -> None:
        self._click("select")

    def _measure(self) -> None:
        self._ruler.take_up()

    def _draw(self) -> None:
        self._ruler.put_down()
        self.session.marks.paint_in("outline")

    def _add_phase(self) -> None:
        self.session.replace_phases(with_new_phase(self.session.recipe))
        self.session.marks.select(len(self.session.recipe.phases) - 1)
        self.table.rows[-1].name.setFocus()
        self.table.rows[-1].name.selectAll()

    def _use(self, recipe: Recipe) -> bool:
        thin = self.session.volume().shape[0] < THINNEST_VOLUME
        recipe = with_values(recipe, dimensions=2 if thin else recipe.dimensions, estimates=Estimates())
        return change_phases(self, self.session, recipe)

    def _on_preset(self) -> None:
        name = self.presets.value
        self.presets.show_value(None)
        if name:
            with self.session.activity.reporting():
                self._use(with_values(read_recipe(name), dimensions=self.session.recipe.dimensions))

    def _on_voxel_size(self) -> None:
        if not self.voxel_size.isModified():
            return
        self.voxel_size.setModified(False)
        session = self.session
        with session.activity.reporting():
            lengths, unit = parse_lengths(self.voxel_size.text())
            lengths = [length * (unit or 1) for length in lengths]
            if not (size := units.voxel_size(lengths * 3 if len(lengths) == 1 else lengths)):
                raise InputError("The voxel size must be one length above 0, or three for z, y and x.")
            centre = centre_of_view(session.viewer, session.scan)
            set_voxel_size(session.scan, size)
            session.viewer.reset_view()
            go_to(session.viewer, session.scan, centre)
            session.activity.say("")
        session.changed.emit()

    def _on_mask(self) -> None:
        self.session.set_choices(mask=self.masks.value)
        if self.masks.value == "drawn":
            self._draw()
        else:
            self._click()
        if (outline := self.session.overlays.get("outline")) is not None:
            outline.visible = self.session.work.choices.mask == "drawn"

    def _on_separate(self, separate: bool) -> None:
        self.session.edit(with_values(self.session.recipe, dimensions=2 if separate else 3))
