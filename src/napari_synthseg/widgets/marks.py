"""The layers that the user marks phases in, with clicks or with the brush."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from napari.utils.events import disconnect_events
from qtpy.QtCore import QObject

from napari_synthseg.plugin.sample import CLICK_STYLE
from napari_synthseg.recipe import Click
from napari_synthseg.volumes import PhaseKey
from napari_synthseg.widgets.clicks import clicks_in, colour_clicks, lies_in, put_clicks
from napari_synthseg.widgets.docking import deferred
from napari_synthseg.widgets.jobs import Steps, Turns
from napari_synthseg.widgets.layers import Role, drawn_later, keys_of
from napari_synthseg.widgets.view import across, go_to_slice, shape_of
from napari_synthseg.workflow.paint import Paint
from napari_synthseg.workflow.project import PAINT_NAMES, PaintName

if TYPE_CHECKING:
    from napari_synthseg.widgets.session import Session

PHASE_PAINT: tuple[PaintName, ...] = ("corrections", "truth")

_OUTLINE = (PhaseKey("sample", "#56b4e9"),)
_PHASE_KEYS = "123456789"


class Marks(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.taking_up = Turns(self)
        self._clicked = deferred(self._tidy_clicks, self)
        session.viewer.dims.events.ndisplay.connect(self._on_display)

    def marked(self, names: Collection[str]) -> list[str]:
        """Those of the phases that have clicks or paint."""
        project = self._session.project()
        clicked = {click.phase for click in project.clicks}
        paints = [paint for name, paint in project.paint.items() if name in PHASE_PAINT]
        return [
            name
            for label, name in enumerate(self._session.recipe.names, start=1)
            if name in names and (name in clicked or any(paint.holds(label) for paint in paints))
        ]

    def select(self, phase: int) -> None:
        """Choose the phase that the next click or stroke is of."""
        self._session.phase = phase
        if (layer := self._session.overlays.get("clicks")) is not None:
            layer.feature_defaults = {"phase": self._session.recipe.names[phase]}
        for layer in self._session.overlays.each(*PHASE_PAINT):
            layer.selected_label = phase + 1
            layer.mode = "paint" if layer.mode == "erase" else layer.mode
        self._session.changed.emit()

    def clicks(self) -> list[Click]:
        clicks = clicks_in(self._session.overlays.get("clicks"))
        return [
            click
            for click in clicks
            if click.phase in self._session.recipe.names and lies_in(click, shape_of(self._session.scan))
        ]

    def set_clicks(self, clicks: Sequence[Click]) -> None:
        if (layer := self._session.overlays.get("clicks")) is None:
            options = {
                "name": "Clicks",
                "ndim": self._session.scan.ndim,
                "visible": "clicks" in self._session.shown,
                **CLICK_STYLE,
            }
            self.attach("clicks", layer := self._session.overlays.add("clicks", "points", None, **options))
        put_clicks(layer, clicks, self._session.recipe)
        self.select(self._session.phase)

    def show_clicks(self) -> None:
        """Go to the slice that has the most."""
        axis = across(self._session.viewer, self._session.scan)
        for index, _ in Counter(click[1:][axis] or 0 for click in self.clicks()).most_common(1):
            go_to_slice(self._session.viewer, self._session.scan, axis, index)

    def start_paint(self, name: PaintName, paint: Paint) -> None:
        """In a new layer, so that undo cannot bring back the labels of other phases."""
        phases, opacity = (_OUTLINE, 0.35) if name == "outline" else (keys_of(self._session.recipe), 0.9)
        options = {"name": name.capitalize(), "opacity": opacity, "visible": name in self._session.shown}
        layer = self._session.overlays.add_labels(name, paint.copy(), phases, **options)
        layer.brush_size = max(paint.shape[1:]) // 8 if name == "outline" else 4
        self.attach(name, layer)
        self.select(self._session.phase)

    def use(self, layer: Any, mode: str) -> None:
        """Put the mouse to work in a layer. In the 3D view a click is a ray, which marks no one voxel."""
        self._session.viewer.dims.ndisplay = 2
        layer.visible = True
        self._session.viewer.layers.selection.active = layer
        layer.mode = mode
        self._session.changed.emit()

    def paint_in(self, name: PaintName, mode: str = "paint") -> None:
        self.taking_up.start(self._take_up_brush(name, mode))

    def _take_up_brush(self, name: PaintName, mode: str) -> Steps:
        if self._session.overlays.get(name) is None:
            yield
            self.start_paint(name, Paint(self._session.volume().shape))
            yield from drawn_later(self._session.overlays.get(name))
        for layer in self._session.overlays.each(name):
            self.use(layer, mode)

    def bind_phase_keys(self, layer: Any) -> None:
        for index, key in enumerate(_PHASE_KEYS):
            layer.bind_key(key, partial(self._on_key, index), overwrite=True)

    def attach(self, role: Role, layer: Any) -> None:
        if role in ("clicks", *PAINT_NAMES):
            layer.events.mode.connect(self._session.catch_up)
        if role in ("clicks", *PHASE_PAINT):
            self.bind_phase_keys(layer)
            layer.events.mode.connect(self._on_mode, position="last")
        if role == "clicks":
            layer.events.data.connect(self._on_clicks)
        elif role in PAINT_NAMES:
            layer.events.paint.connect(self._session.catch_up)
            layer.events.set_data.connect(self._session.catch_up)  # all that undo sends

    def detach(self, layer: Any) -> None:
        for listener in self, self._session:
            disconnect_events(layer.events, listener)
        layer.keymap.clear()

    def relabel_clicks(self, names: Mapping[str, str]) -> None:
        if self._session.overlays.get("clicks") is not None:
            clicks = clicks_in(self._session.overlays.get("clicks"))
            self.set_clicks([click._replace(phase=names[click.phase]) for click in clicks if click.phase in names])

    def _on_key(self, phase: int, _layer: Any) -> None:
        if phase < len(self._session.recipe.phases):
            self.select(phase)

    def _on_mode(self, event: Any) -> None:
        """napari's own hint gives the number keys to its tools."""
        event.source.help = self._session.viewer.help = "1 to 9 choose the phase"

    def _on_clicks(self) -> None:
        self._clicked.start()

    def _tidy_clicks(self) -> None:
        if (layer := self._session.overlays.get("clicks")) is None:
            return
        strays = [
            index for index, click in enumerate(clicks_in(layer)) if not lies_in(click, shape_of(self._session.scan))
        ]
        if strays:
            layer.remove(strays)
            self._session.activity.warn("That click lay outside the scan, so it was dropped.")
        colour_clicks(layer, self._session.recipe)
        layer.feature_defaults = {
            "phase": self._session.recipe.names[self._session.phase]
        }  # selecting a point changes them
        self._session.changed.emit()

    def _on_display(self) -> None:
        layer = self._session.overlays.get("clicks")
        if self._session.viewer.dims.ndisplay == 3 and layer is not None and layer.mode != "pan_zoom":
            layer.mode = "pan_zoom"
            self._session.activity.say("Clicks are made on slices. Go back to the 2D view to add more.")
