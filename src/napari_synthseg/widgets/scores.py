"""Scores and error maps for two labels layers. They follow the brush, and undo."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from napari.utils.events import disconnect_events
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QVBoxLayout, QWidget

from napari_synthseg.analysis.error_maps import ERROR_KEYS
from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import volume_of
from napari_synthseg.volumes import PhaseKey
from napari_synthseg.widgets.controls import Choice, Note, column, row
from napari_synthseg.widgets.docking import deferred
from napari_synthseg.widgets.jobs import JobRunner
from napari_synthseg.widgets.layers import Overlays, Role, rename, snapshot_of
from napari_synthseg.widgets.legend import Legend
from napari_synthseg.widgets.view import go_to_slice
from napari_synthseg.workflow.compare import Comparison, compare
from napari_synthseg.workflow.score import error_volume

_SETTLE_MS = 100
_FADED = (0, 0.12)  # the opacities of the labels and the truth under an error map
_ROW = 20  # pixels
_MAPS = (("Errors of", False), ("Mistaken for", True))
_ABSENT = "(not in the truth)"
_MEANINGS = ("found (TP)", "wrongly added (FP)", "missed (FN)")
_LEGEND = [PhaseKey(meaning, key.colour) for meaning, key in zip(_MEANINGS, ERROR_KEYS, strict=True)]


class Subjects(NamedTuple):
    labels: Any = None
    truth: Any = None
    scan: Any = None
    greys: Mapping[int, float] | None = None
    unfinished: bool = False
    """Whether a 0 in the labels may mean that the voxel has not been segmented yet."""


class Figures(QTableWidget):
    """A table that is as tall as its rows."""

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        across, down = self.horizontalHeader(), self.verticalHeader()
        assert across is not None and down is not None
        across.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        across.setMinimumSectionSize(20)
        across.setFixedHeight(_ROW + 2)
        down.setMinimumSectionSize(_ROW)
        down.setDefaultSectionSize(_ROW)
        down.setMaximumWidth(130)
        self.setStyleSheet("QTableCornerButton::section { background: transparent; }")

    def fill(self, headings: Sequence[str], rows: Sequence[tuple[str, Sequence[str]]]) -> None:
        self.setColumnCount(len(headings))
        self.setRowCount(len(rows))
        self.setHorizontalHeaderLabels(headings)
        self.setVerticalHeaderLabels([name for name, _ in rows])
        for y, (_, cells) in enumerate(rows):
            for x, text in enumerate(cells):
                item = QTableWidgetItem(text)
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                self.setItem(y, x, item)
        self.setFixedHeight(_ROW * (len(rows) + 1) + 6)

    def shade(self, shares: np.ndarray) -> None:
        for (y, x), share in np.ndenumerate(shares):
            if item := self.item(y, x):
                item.setBackground(QColor(61, 155, 224, round(170 * share)))


class ScoresPanel(QWidget):
    updated = Signal()

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = viewer
        self._subjects = Subjects()
        self._layers: dict[Role, Any] = {}
        self._seen: dict[int, object] = {}
        self._faded: dict[Any, float] = {}
        self.comparison: Comparison | None = None
        self.wants_segmenting = False
        self._runner = JobRunner(self)
        self._runner.returned.connect(self._on_return)
        self._runner.failed.connect(self._on_failure)
        self._settle = deferred(self._score, self, _SETTLE_MS)

        self.summary = Note()
        self.slices = Choice(tip="Go to a slice that has truth on it")
        self.slices.activated.connect(self._on_slice)
        self.table = Figures("1 is perfect. The last column is the Dice of plain thresholds between the phases' greys.")
        self.errors = Choice(tip="Where one phase is right and wrong, within the painted truth")
        self.errors.activated.connect(self._show_errors)
        self.legend = Legend()
        self.confusion = Figures("The confusion matrix. Each row is a true phase, and adds up to 100%.")
        self._results = column(
            self.table,
            row(self.slices, self.errors),
            self.legend,
            "What each true phase was taken for, %",
            self.confusion,
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.summary)
        layout.addWidget(self._results)
        self._results.hide()

    def watch(self, subjects: Subjects) -> None:
        old = self._subjects
        if subjects == old:
            return
        self._subjects = subjects
        if subjects[:2] != old[:2]:
            self._runner.cancel()
            self._show(None)
            for layer in filter(None, old[:2]):
                disconnect_events(layer.events, self)
            for layer in filter(None, subjects[:2]):
                self._seen[id(layer)] = self._slice_shown()
                layer.events.set_data.connect(self._on_redraw)
                for event in layer.events.paint, layer.events.data, layer.events.name:
                    event.connect(self._on_edit)
        self._on_edit()

    def _slice_shown(self) -> object:
        dims = self._viewer.dims
        return dims.point, dims.order, dims.ndisplay

    def _on_redraw(self, event: Any) -> None:
        """Undo sends nothing but this. So does moving to another slice, which changes no score."""
        if self._seen.get(id(event.source)) == self._slice_shown():
            self._on_edit()
        self._seen[id(event.source)] = self._slice_shown()

    def _on_edit(self) -> None:
        self._runner.cancel()
        self._settle.start()

    def _score(self) -> None:
        labels, truth, scan, greys, _ = self._subjects
        if labels is None or truth is None:
            return
        try:
            image = None if scan is None else volume_of(scan)
            true = snapshot_of(truth)
            image = image if image and image.shape == true.shape else None
            self._runner.start(partial(compare, snapshot_of(labels), true, image, greys))
        except InputError as error:
            self._on_failure(str(error))

    def _on_failure(self, message: str) -> None:
        self._show(None, message)

    def _on_return(self, comparison: Comparison | None) -> None:
        if comparison and self._subjects.unfinished and comparison.confusion[1:, 0].any():
            self._show(None, "Some of the truth lies where nothing is segmented yet.", wants_segmenting=True)
        else:
            self._show(comparison)

    def _show(self, comparison: Comparison | None, fault: str = "", *, wants_segmenting: bool = False) -> None:
        self.comparison, self.wants_segmenting = comparison, wants_segmenting
        self._results.setVisible(comparison is not None)
        if comparison:
            scores = comparison.scores
            self.summary.tell(
                f"{self._subjects.labels.name} is right in {scores.accuracy:.1%} "
                f"of the {scores.scored_voxels:,} painted voxels."
            )
            self._tabulate(comparison)
            places = [(f"{'zyx'[axis]} = {index}", (axis, index)) for axis, index in comparison.slices]
            self.slices.offer([(f"Labelled slices: {len(places)}", None), *places])
            self.slices.setVisible(self._subjects.truth.ndim > 2)
            maps = [
                (f"{title} {p.name}", (p.label, by_true_phase)) for title, by_true_phase in _MAPS for p in scores.phases
            ]
            self.errors.offer([("No error map", None), *maps])
        else:
            self.summary.tell(fault, warning=True)
        self._show_errors()
        self.updated.emit()

    def _tabulate(self, comparison: Comparison) -> None:
        scores, confusion, threshold, _ = comparison
        plain = [*(phase.dice for phase in threshold.phases), threshold.mean_dice] if threshold else []
        lines = [(f"{phase.label} {phase.name}", phase.dice, phase.iou) for phase in scores.phases]
        lines.append(("Mean", scores.mean_dice, scores.mean_iou))
        rows = [
            (name, [f"{dice:.3f}", f"{iou:.3f}", f"{plain[index]:.3f}" if plain else "–"])
            for index, (name, dice, iou) in enumerate(lines)
        ]
        self.table.fill(["Dice", "IoU", "Threshold"], rows)
        true = [phase.label for phase in scores.phases]
        given = sorted({*true, *np.flatnonzero(confusion.sum(axis=0)).tolist()})
        shares = confusion[np.ix_(true, given)] / confusion[true].sum(axis=1, keepdims=True)
        cells = [[f"{100 * share:.0f}" for share in line] for line in shares]
        headings = [str(label) if label else "none" for label in given]
        self.confusion.fill(headings, [(name, line) for (name, *_), line in zip(lines, cells, strict=False)])
        self.confusion.shade(shares)

    def _on_slice(self) -> None:
        if self.slices.value:
            go_to_slice(self._viewer, self._subjects.truth, *self.slices.value)

    def _show_errors(self) -> None:
        labels, truth = self._subjects[:2]
        overlays = Overlays(self._viewer, truth, self._layers)
        if overlays.get("errors") not in list(self._viewer.layers):
            self._layers.clear()
        phase, by_true_phase = (self.comparison and self.errors.value) or (None, False)
        keys = self._true_keys() if by_true_phase else _LEGEND
        self.legend.show_keys([key for key in keys if phase and key.name != _ABSENT])
        self._fade(dict(zip((labels, truth), _FADED, strict=True)) if phase else {})
        if not phase:
            overlays.remove("errors")
            return
        errors = error_volume(snapshot_of(labels), snapshot_of(truth), phase, by_true_phase=by_true_phase).data
        layer = overlays.show_labels("errors", errors, keys, opacity=1, name="Errors")
        rename(layer, self.errors.currentText())

    def _true_keys(self) -> list[PhaseKey]:
        """The truth's labels in its layer's colours."""
        assert self.comparison is not None
        names, truth = {phase.label: phase.name for phase in self.comparison.scores.phases}, self._subjects.truth
        labels = range(1, max(names) + 1)
        return [PhaseKey(names.get(n, _ABSENT), QColor.fromRgbF(*truth.colormap.map(n)[:3]).name()) for n in labels]

    def _fade(self, opacities: Mapping[Any, float]) -> None:
        """The phases' colours would be mistaken for the error map's. Hidden layers would not tell of an undo."""
        for layer in self._faded.keys() - opacities.keys():
            layer.opacity = self._faded.pop(layer)
        for layer in opacities.keys() - self._faded.keys():
            self._faded[layer], layer.opacity = layer.opacity, opacities[layer]
