"""The papers' methods, and the layers that training may borrow."""

from functools import partial

from qtpy.QtWidgets import QFormLayout

from napari_synthseg.recipe.method import Method
from napari_synthseg.widgets.controls import Choice
from napari_synthseg.widgets.forms import ModelForm
from napari_synthseg.widgets.session import Session
from napari_synthseg.workflow.project import Use

_USES: dict[Use, tuple[str, str, str]] = {
    "labels": ("more labels", "none", "A layer of the scan's shape to learn from, under your corrections"),
    "geometry": ("geometry", "the phases' shapes", "A layer to cut the synthetic structures from"),
}


class MethodForm(ModelForm):
    """Settings that the chosen method has no use for are greyed out, and go back to their defaults."""

    def __init__(self, session: Session) -> None:
        super().__init__(Method)
        self._session = session
        self.edited.connect(self._on_method)
        self.refused.connect(session.activity.warn)
        self.layers = {use: Choice(tip=tip) for use, (_, _, tip) in _USES.items()}
        layout = self.layout()
        assert isinstance(layout, QFormLayout)
        for use, choice in self.layers.items():
            choice.activated.connect(partial(self._on_layer, use))
            layout.addRow(_USES[use][0], choice)

    def refresh(self) -> None:
        session = self._session
        method = session.work.choices.method
        self.show_values(method, {"fraction": "by the effort", "denoise": "off"})
        self.fields["fraction"].enabled = method.network != "default"
        self.fields["augment"].enabled = method.in_rounds
        self.layers["geometry"].setEnabled(not method.labels_only)
        for use, choice in self.layers.items():
            choice.offer([(_USES[use][1], None), *((layer.name, layer) for layer in session.lenders(use))])
            choice.show_value(session.borrowed().get(use))

    def _on_method(self, name: str, value: object) -> None:
        session = self._session
        with session.activity.reporting():
            method = Method.of(**dict(session.work.choices.method) | {name: value})
            if method.labels_only:
                session.work.borrowed.pop("geometry", None)
            session.set_choices(method=method.without_idle_settings())

    def _on_layer(self, use: Use, _: int) -> None:
        with self._session.activity.reporting():
            self._session.borrow(use, self.layers[use].value)
        self.refresh()
