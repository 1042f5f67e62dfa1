"""Forms made from the recipe's models, whose fields give the choices and the tooltips."""

import re
from collections.abc import Collection, Mapping
from functools import cache, partial
from typing import Any

from magicgui.widgets import ComboBox, LineEdit
from pydantic import BaseModel
from qtpy.QtCore import QEvent, QObject, Signal
from qtpy.QtWidgets import QFormLayout, QWidget

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.units import micrometres

_AUTOMATIC = "automatic"


def parse_numbers(text: str) -> list[float]:
    """Numbers as people type them: "5", "5-20", "5 to 20", "2 × 1.5 × 1.5"."""
    if re.search(r"\d,\d", text):
        raise InputError(f"In {text!r} the comma could mean two things. Write 1.5 with a point, and 5 20 with a space.")
    parts = re.split(r"(?<=\d)-|\s-\s|\bto\b|[\s,;x×–]", text.replace("−", "-"))
    try:
        return [float(part) for part in parts if part]
    except ValueError:
        raise InputError(f"{text!r} is not a number, or a list of numbers.") from None


def parse_lengths(text: str) -> tuple[list[float], float | None]:
    """The numbers, and how many µm their unit is, if one follows them."""
    numbers, unit = re.fullmatch(r"(.*?)([^\W\d]*)\s*", text, re.DOTALL).groups()  # type: ignore[union-attr]
    if not unit:
        return parse_numbers(numbers), None
    if not (factor := micrometres(1, unit)) > 0:
        raise InputError(f"{text!r} is not a length. Write a number, with nm, µm or mm after it if you like.")
    return parse_numbers(numbers), factor


def as_text(value: Any, between: str = " ", digits: int = 6) -> str:
    if isinstance(value, tuple | list):
        return (", " if value and isinstance(value[0], str) else between).join(as_text(v, digits=digits) for v in value)
    return "" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)


@cache
def fields_of(model: type[BaseModel]) -> dict[str, dict[str, Any]]:
    """Each field's JSON schema, with its named type spelt out and without the alternative of being absent."""
    whole, fields = model.model_json_schema(), {}
    for name, schema in whole["properties"].items():
        present = schema | schema.get("anyOf", [{}])[0]
        fields[name] = whole["$defs"][present["$ref"].split("/")[-1]] | present if "$ref" in present else present
    return fields


class ModelForm(QWidget):
    """An empty field is left to be estimated, and shows the estimate in grey."""

    edited = Signal(str, object)
    refused = Signal(str)

    def __init__(self, model: type[BaseModel], without: Collection[str] = ()) -> None:
        super().__init__()
        self._model = model
        self._shown: dict[str, Any] = {}
        self.fields: dict[str, Any] = {}
        for name, schema in fields_of(model).items():
            if name not in without and "properties" not in schema:
                self.fields[name] = self._field(name, schema)
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(3)
        for field in self.fields.values():
            layout.addRow(field.label, field.native)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.Wheel:  # scrolling the page must not change a setting on the way
            event.ignore()
            return True
        return False

    def show_values(self, given: BaseModel, estimated: Mapping[str, Any] | None = None) -> None:
        for name, field in self.fields.items():
            value = getattr(given, name)
            if isinstance(field, LineEdit):
                field.native.setPlaceholderText(as_text((estimated or {}).get(name), digits=3) or _AUTOMATIC)
            if name not in self._shown or value != self._shown[name]:  # or typing would be overwritten
                field.value = as_text(value) if isinstance(field, LineEdit) else value
            self._shown[name] = value

    def _field(self, name: str, schema: dict[str, Any]) -> Any:
        options: dict[str, Any] = {"name": name, "tooltip": schema.get("description")}
        choices = [(str(value), value) for value in schema.get("enum", ())]
        choices += [("yes", True), ("no", False)] if schema.get("type") == "boolean" else []
        if choices:
            absent = [(_AUTOMATIC, None)] if self._model.model_fields[name].default is None else []
            field: Any = ComboBox(choices=absent + choices, **options)
            field.native.installEventFilter(self)
            field.native.activated.connect(partial(self._on_edit, name))
        else:
            field = LineEdit(**options)
            field.native.editingFinished.connect(partial(self._on_edit, name))
        return field

    def _on_edit(self, name: str, *_: object) -> None:
        field = self.fields[name]
        if not isinstance(field, LineEdit):
            self.edited.emit(name, field.value)
        elif field.value != as_text(self._shown.get(name)):
            try:
                self.edited.emit(name, self._parse(name, field.value.strip()))
            except InputError as error:
                self.refused.emit(str(error))
            if name in self._shown:  # the new value if it was taken, and otherwise the old one
                field.value = as_text(self._shown[name])

    def _parse(self, name: str, text: str) -> Any:
        schema = fields_of(self._model)[name]
        if not text:
            return self._model.model_fields[name].default
        if schema.get("type") == "string":
            return text
        if schema.get("items", {}).get("type") == "string":
            return [part.strip() for part in text.split(",")]
        numbers = parse_numbers(text)
        return numbers[0] if len(numbers) == 1 else numbers
