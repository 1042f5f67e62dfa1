"""Compare on its own, for any two labels layers."""

from typing import Any

from napari.layers import Image, Labels
from napari.utils.events import disconnect_events
from qtpy.QtWidgets import QFormLayout, QVBoxLayout, QWidget

from napari_synthseg.widgets.controls import Choice, Note
from napari_synthseg.widgets.docking import Dock, deferred, scrolling
from napari_synthseg.widgets.layers import ROLE
from napari_synthseg.widgets.scores import ScoresPanel, Subjects


class CompareDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.labels, self.truth = Choice(tip="The segmentation to score"), Choice(tip="0 means not painted")
        self.scan = Choice(tip="With a scan, a plain threshold of it is scored too")
        self.scores = ScoresPanel(self.viewer)
        page = QWidget()
        form = QFormLayout(page)
        form.addRow(Note("Only the voxels that the truth paints count. The scores follow its brush."))
        for caption, choice in ("Labels", self.labels), ("Truth", self.truth), ("Scan", self.scan):
            form.addRow(caption, choice)
            choice.activated.connect(self._watch)
        form.addRow(self.scores)
        QVBoxLayout(self).addWidget(scrolling(page))
        self._soon = deferred(self._list_layers, self)
        events = self.viewer.layers.events
        for event in events.inserted, events.removed, events.renamed:
            event.connect(self._on_layers)
        self._list_layers()

    def shut_down(self) -> None:
        self._soon.stop()
        disconnect_events(self.viewer.layers.events, self)
        self.scores.watch(Subjects())

    def _on_layers(self) -> None:
        self._soon.start()

    def _list_layers(self) -> None:
        """Empty choices are filled by a guess from the names. One whose layer has gone is left empty."""
        layers = [each for each in self.viewer.layers if each.metadata.get(ROLE) not in ("errors", "outside", "map")]
        labels = [each for each in layers if isinstance(each, Labels)]
        truths = [each for each in labels if "truth" in each.name.casefold()] or labels[1:]
        images = [each for each in layers if isinstance(each, Image)]
        others = [each for each in labels if each not in truths[-1:]]
        for choice, offered, guess in (
            (self.labels, labels, others[:1]),
            (self.truth, labels, truths[-1:]),
            (self.scan, images, images[:1]),
        ):
            unset = choice.count() <= 1 or (choice is self.truth and choice.count() <= 2)
            choice.offer([("none", None), *((each.name, each) for each in offered)])
            if unset and guess:
                choice.show_value(guess[0])
        self._watch()

    def _watch(self) -> None:
        labels, truth = self.labels.value, self.truth.value
        self.scores.watch(Subjects() if labels is truth else Subjects(labels, truth, self.scan.value))
