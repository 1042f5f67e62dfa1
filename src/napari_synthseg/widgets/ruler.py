"""Drawing a line across an object sets its phase's size. Further lines widen the range."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from napari_synthseg.widgets.session import Session
from napari_synthseg.workflow.editing import with_phase_values

_SHORTEST = 0.75  # voxels; anything less is a click that slipped


class Ruler:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._sizes: defaultdict[str, list[float]] = defaultdict(list)

    def take_up(self) -> None:
        session = self._session
        if (layer := session.overlays.get("ruler")) is None:
            self._sizes.clear()
            style: dict[str, Any] = {"vector_style": "line", "edge_color": "yellow", "edge_width": 0.8, "opacity": 1}
            lines = np.zeros((0, 2, session.scan.ndim))
            layer = session.overlays.add("ruler", "vectors", lines, name="Ruler", ndim=session.scan.ndim, **style)
            layer.mouse_drag_callbacks.append(self._drag)
            session.marks.bind_phase_keys(layer)
        session.marks.use(layer, "pan_zoom")
        layer.mouse_pan = False

    def put_down(self) -> None:
        self._session.overlays.remove("ruler")

    def _drag(self, layer: Any, event: Any) -> Iterator[None]:
        if len(event.dims_displayed) != 2:
            return
        start, lines = layer.world_to_data(event.position), layer.data
        while event.type != "mouse_release":
            yield
            line = layer.world_to_data(event.position) - start
            layer.data = np.concatenate([lines, [[start, line]]])
        if np.linalg.norm(line) >= _SHORTEST:
            with self._session.activity.reporting():
                self._set_size(line)

    def _set_size(self, line: np.ndarray) -> None:
        session = self._session
        recipe = session.project().recipe
        phase = recipe.phases[session.phase]
        if phase.shape == "matrix":
            session.activity.warn(f"{phase.name} is the matrix, which has no size. Choose another phase first.")
            return
        size = float(f"{np.linalg.norm(line * recipe.spacing[-len(line) :]):.3g}")
        sizes = self._sizes[phase.name]
        sizes.append(size)
        session.edit(with_phase_values(session.recipe, session.phase, size=(min(sizes), max(sizes))))
        unit = "µm" if recipe.unit == "um" else "voxels"
        session.activity.say(f"That is {size:g} {unit} across. Measure a thin and a thick one to set the range.")
