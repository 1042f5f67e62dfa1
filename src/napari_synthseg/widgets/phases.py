"""The table of phases, and the row of them that chooses the brush."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QColorDialog, QGridLayout, QLabel, QLineEdit, QVBoxLayout, QWidget

from napari_synthseg.errors import InputError
from napari_synthseg.recipe import Phase, Recipe
from napari_synthseg.widgets import controls
from napari_synthseg.widgets.controls import Button, Choice, row
from napari_synthseg.widgets.forms import as_text, fields_of, parse_lengths
from napari_synthseg.widgets.session import Session
from napari_synthseg.workflow.editing import with_phase_values, without_phase
from napari_synthseg.workflow.project import PaintName

_WIDTHS = {"number": 24, "colour": 24, "shape": 98, "size": 64, "figure": 44, "remove": 20}


def swatch(colour: str) -> QIcon:
    square = QPixmap(14, 14)
    square.fill(QColor(colour))
    return QIcon(square)


def change_phases(parent: QWidget, session: Session, recipe: Recipe) -> bool:
    """Take a recipe with other phases, but ask before clicks or paint are lost by it."""
    lost = session.marks.marked(set(session.recipe.names) - set(recipe.names))
    if lost and not controls.confirm(parent, f"Delete the clicks and paint of {', '.join(lost)}?"):
        return False
    session.replace_phases(recipe)
    return True


class PhaseRow(QWidget):
    def __init__(self, session: Session, index: int) -> None:
        super().__init__()
        self._session, self._index = session, index
        self._shown: Phase | None = None
        fields, activity = fields_of(Phase), session.activity
        self.number = Button(
            str(index + 1), partial(session.marks.select, index), activity, f"Choose this phase, or press {index + 1}"
        )
        self.number.setCheckable(True)
        self.colour = Button("", self._pick_colour, activity, "Change its colour")
        self.name, self.size_field, self.figure = QLineEdit(), QLineEdit(), QLabel()
        self.name.setToolTip(fields["name"]["description"])
        self.name.setMinimumWidth(60)
        self.size_field.setToolTip(fields["size"]["description"] + " For example 5-20, or 12 µm.")
        self.shape = Choice([(shape, shape) for shape in fields["shape"]["enum"]], fields["shape"]["description"])
        self.remove = Button("×", self._remove, activity, "Remove this phase")
        parts = self.number, self.colour, self.shape, self.size_field, self.figure, self.remove
        for part, width in zip(parts, _WIDTHS.values(), strict=True):
            part.setFixedWidth(width)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(*parts[:2], self.name, *parts[2:]))
        self.name.editingFinished.connect(self._on_name)
        self.size_field.editingFinished.connect(self._on_size)
        self.shape.activated.connect(self._on_shape)

    def refresh(self, figure: str) -> None:
        recipe = self._session.recipe
        phase = recipe.phases[self._index]
        self.number.setChecked(self._session.phase == self._index)
        self.colour.setIcon(swatch(recipe.colours[self._index]))
        self.figure.setText(figure)
        self.remove.setEnabled(len(recipe.phases) > 2)
        if phase != self._shown:  # or typing would be overwritten
            self._shown = phase
            self.name.setText(phase.name)
            self.name.setCursorPosition(0)
            self.shape.show_value(phase.shape)
            self.size_field.setEnabled(phase.shape != "matrix")
            self.size_field.setPlaceholderText("" if phase.shape == "matrix" else "auto")
            self.size_field.setText(as_text(sorted(set(phase.size or ())), "–", digits=3))
            self.size_field.setCursorPosition(0)

    def _set(self, **values: Any) -> None:
        self._shown = None  # a value that is refused gives way to the old one
        with self._session.activity.reporting():
            recipe = with_phase_values(self._session.recipe, self._index, **values)
            self._session.activity.say("")
            self._session.edit(recipe)
        self._session.marks.select(self._index)

    def _on_name(self) -> None:
        if self.name.isModified():
            self.name.setModified(False)
            self._set(name=self.name.text().strip())

    def _on_shape(self) -> None:
        self._set(shape=self.shape.value, **{"size": None} if self.shape.value == "matrix" else {})

    def _on_size(self) -> None:
        if not self.size_field.isModified():
            return
        self.size_field.setModified(False)
        self._shown = None
        with self._session.activity.reporting():
            sizes, unit = parse_lengths(self.size_field.text())
            if unit and self._session.recipe.unit == "voxel":
                if not (voxel := self._session.volume().voxel_size):
                    raise InputError("Give the voxel size first, or write the size in voxels.")
                unit /= voxel[2]
            sizes = [size * (unit or 1) for size in sizes]
            self._set(size=sizes[0] if len(sizes) == 1 else sizes or None)
        self._session.changed.emit()

    def _pick_colour(self) -> None:
        colour = QColorDialog.getColor(QColor(self._session.recipe.colours[self._index]), self)
        if colour.isValid():
            self._set(colour=colour.name())

    def _remove(self) -> None:
        change_phases(self, self._session, without_phase(self._session.recipe, self._index))


class PhaseTable(QWidget):
    """Its last column holds a figure for each phase: by default, the number of its clicks."""

    def __init__(self, session: Session, figure: str = "Clicks") -> None:
        super().__init__()
        self._session = session
        self.rows: list[PhaseRow] = []
        headings = [QLabel(text) for text in ("", "", "Phase", "Shape", "Size", figure, "")]
        for heading, width in zip(headings[:2] + headings[3:], _WIDTHS.values(), strict=True):
            heading.setFixedWidth(width)
        self._size_heading = headings[4]
        for heading in headings:
            heading.setIndent(0)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(2)
        self._layout.addWidget(row(*headings))

    def refresh(self, figures: Sequence[str] | None = None) -> None:
        recipe = self._session.recipe
        if figures is None:
            counts = Counter(click.phase for click in self._session.marks.clicks())
            figures = [str(counts[name]) for name in recipe.names]
        while len(self.rows) < len(recipe.phases):
            self.rows.append(PhaseRow(self._session, len(self.rows)))
            self._layout.addWidget(self.rows[-1])
        while len(self.rows) > len(recipe.phases):
            self.rows[-1].hide()
            self.rows.pop().deleteLater()
        self._size_heading.setText("Size, µm" if recipe.unit == "um" else "Size, vox")
        for phase_row, figure in zip(self.rows, figures, strict=True):
            phase_row.refresh(figure)


class Brushes(QWidget):
    """A button for each phase, and the eraser."""

    def __init__(self, session: Session, layer: PaintName) -> None:
        super().__init__()
        self._session, self._layer = session, layer
        self.buttons: list[Button] = []
        self._layout = QGridLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(3)

    def refresh(self) -> None:
        session, recipe = self._session, self._session.recipe
        while len(self.buttons) <= len(recipe.phases):
            index = len(self.buttons)
            self.buttons.append(Button("", partial(self._choose, index), session.activity))
            self.buttons[-1].setCheckable(True)
            self.buttons[-1].setMinimumWidth(60)
            self._layout.addWidget(self.buttons[-1], *divmod(index, 3))
        layer = session.overlays.get(self._layer)
        mode = layer.mode if layer is not None and session.viewer.layers.selection.active is layer else None
        for index, button in enumerate(self.buttons):
            button.setVisible(index <= len(recipe.phases))
            is_phase = index < len(recipe.phases)
            button.setText(f"{index + 1} {recipe.names[index]}".replace("&", "&&") if is_phase else "Erase")
            button.setIcon(swatch(recipe.colours[index]) if is_phase else QIcon())
            painting = mode in ("paint", "fill", "polygon") and index == session.phase
            button.setChecked(painting if is_phase else mode == "erase")

    def _choose(self, index: int) -> None:
        is_phase = index < len(self._session.recipe.phases)
        self._session.marks.paint_in(self._layer, "paint" if is_phase else "erase")
        if is_phase:
            self._session.marks.select(index)
        else:
            self._session.changed.emit()
