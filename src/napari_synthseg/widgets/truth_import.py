"""Asks which phase each value of an imported truth stands for, and where a single slice belongs."""

from collections.abc import Sequence

from qtpy.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QScrollArea, QSpinBox, QVBoxLayout, QWidget

from napari_synthseg.errors import InputError
from napari_synthseg.volumes import Box, Shape, Volume
from napari_synthseg.widgets.controls import Choice, Note, row


def axes_for(source: Shape, scan: Shape) -> list[int]:
    """The axes that a single image could lie across. There are none to choose for a truth of the scan's shape."""
    if source == scan:
        return []
    axes = [axis for axis in range(3) if source == (1, *scan[:axis], *scan[axis + 1 :])]
    if not axes:
        raise InputError(f"The truth has the shape {source}. It must have the scan's, {scan}, or be one slice of it.")
    return axes


def likely_labels(source: Volume, values: Sequence[int], names: Sequence[str]) -> dict[int, int]:
    """By name where the file has names, as they are where they could be our labels, and otherwise in order."""
    labels = {name.casefold(): label for label, name in enumerate(names, start=1)}
    named = {value: labels.get(key.name.casefold(), 0) for value, key in enumerate(source.phases, start=1)}
    if any(named.values()):
        return {value: named.get(value, 0) for value in values}
    if set(values) <= set(range(len(names) + 1)) and list(values) != list(range(len(names))):
        return {value: value for value in values}
    ordered = [value for value in values if value or len(values) == len(names)][: len(names)]
    return {value: ordered.index(value) + 1 if value in ordered else 0 for value in values}


class TruthDialog(QDialog):
    def __init__(
        self, parent: QWidget, source: Volume, values: Sequence[int], names: Sequence[str], scan: Shape, at: Shape
    ) -> None:
        axes = axes_for(source.shape, scan)
        super().__init__(parent)
        self.setWindowTitle("Import truth")
        self.source, self._scan, self._at = source, scan, at
        self.choices: dict[int, Choice] = {}
        fields = QWidget()
        form = QFormLayout(fields)
        options = [("not labelled", 0), *((name, label) for label, name in enumerate(names, start=1))]
        for value, label in likely_labels(source, values, names).items():
            self.choices[value] = Choice(options)
            self.choices[value].show_value(label)
            form.addRow(f"Value {value} is", self.choices[value])
        self.axis, self.index = Choice([(f"{'zyx'[axis]} =", axis) for axis in axes]), QSpinBox()
        self.axis.activated.connect(self._on_axis)
        if axes:
            form.addRow("It is the slice at", row(self.axis, self.index))
            self._on_axis()
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setWidget(fields)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(Note("Check what each value means. Where it is labelled, it replaces the truth so far."))
        layout.addWidget(scroll)
        layout.addWidget(buttons)
        self.resize(340, min(560, 170 + 32 * len(values)))

    def numbers(self) -> dict[int, int]:
        return {value: choice.value for value, choice in self.choices.items() if choice.value}

    def box(self) -> Box:
        at = slice(self.index.value(), self.index.value() + 1)
        z, y, x = (at if axis == self.axis.value else slice(0, length) for axis, length in enumerate(self._scan))
        return z, y, x

    def _on_axis(self) -> None:
        self.index.setRange(0, self._scan[self.axis.value] - 1)
        self.index.setValue(self._at[self.axis.value])
