"""The main dock, which leads from a scan to an exported segmentation."""

import time
from typing import Any

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QMenu, QSlider, QStackedWidget, QTabBar, QVBoxLayout

from napari_synthseg.widgets.autosave import Autosave
from napari_synthseg.widgets.controls import Button, Choice, Note, column, row
from napari_synthseg.widgets.docking import WIDTH, Dock, scrolling
from napari_synthseg.widgets.footer import Footer
from napari_synthseg.widgets.greys import GreyWatch
from napari_synthseg.widgets.opening import Opening
from napari_synthseg.widgets.segmentation import Segmenting
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.steps.compare import CompareStep
from napari_synthseg.widgets.steps.correct import CorrectStep
from napari_synthseg.widgets.steps.preview import PreviewStep
from napari_synthseg.widgets.steps.sample import SampleStep
from napari_synthseg.widgets.steps.save import SaveStep
from napari_synthseg.widgets.steps.segment import SegmentStep
from napari_synthseg.widgets.steps.step import Step
from napari_synthseg.widgets.steps.train import TrainStep
from napari_synthseg.widgets.training import Training

_WELCOME = "Segment a CT scan from about ten clicks on each phase. Open a scan, or drop one onto the canvas."


class SegmentDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.session = session = Session(self.viewer, self)
        self.watch, self.autosave = GreyWatch(session), Autosave(session)
        self.segmenting = segmenting = Segmenting(session)
        self.training = training = Training(session, segmenting)
        self.opening = Opening(self, session, segmenting, self.autosave)
        self.sample, self.preview = SampleStep(session, self.watch), PreviewStep(session, self.watch)
        self.train, self.segment = TrainStep(session, training), SegmentStep(session, segmenting)
        self.correct = CorrectStep(session, training, segmenting)
        self.compare = CompareStep(session, segmenting, self.watch)
        self.save = SaveStep(session, segmenting, self.autosave)
        self.steps = self.sample, self.preview, self.train, self.segment, self.correct, self.compare, self.save
        self._entered: Step | None = None
        self._build()
        session.changed.connect(self._refresh)
        session.leaving.connect(self._leave)
        session.scan_chosen.connect(self._start_over)
        self.opening.restored.connect(self._start_over)
        session.choose_likeliest()
        self._refresh()

    def go_to(self, step: Step) -> None:
        self.tabs.setCurrentIndex(self.steps.index(step))

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 640)

    def hideEvent(self, event: Any) -> None:
        self.autosave.flush()  # the window may be closing

    def shut_down(self) -> None:
        """The work stays with the scan's layer, for the next dock."""
        self.session.close()
        self.watch.close()
        self.autosave.close()

    def _build(self) -> None:
        activity, opening = self.session.activity, self.opening
        self.scans = Choice(tip="The image layer to segment. Each has its own clicks, paint and model.")
        self.scans.activated.connect(self._on_scan)
        ways = {
            "Open a scan…": opening.ask_for_scan,
            "Open a project…": opening.ask_for_project,
            "Try the sample": opening.open_scan,
        }
        self.openers = [Button(text, action, activity) for text, action in ways.items()]
        self._open, menu = Button("Open", lambda: None, activity), QMenu(self)
        for opener in self.openers:
            menu.addAction(opener.text(), opener.click)
        self._open.setMenu(menu)
        self._open.setFixedWidth(70)
        self._offer_note = Note()
        self.restore = Button("Restore", opening.restore, activity).stand_out()
        self.discard = Button("Discard", self.autosave.discard_offer, activity)
        self._offer = column(self._offer_note, row(self.restore, self.discard))
        self.tabs = QTabBar()
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setDrawBase(False)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 4px 1px; }")
        self.pages = QStackedWidget()
        for step in self.steps:
            self.tabs.addTab(step.title)
            self.pages.addWidget(scrolling(step, fill=True))
        self._welcome = column(self.openers[0].stand_out(), *self.openers[1:])
        self._welcome.layout().addStretch()  # type: ignore[union-attr]
        self.pages.addWidget(self._welcome)
        self.tabs.tabBarClicked.connect(self._hush)
        self.tabs.currentChanged.connect(self._turn)
        self.advice = Note(_WELCOME)
        self.advice.setStyleSheet("QLabel { background: rgba(61, 155, 224, 45); border-radius: 3px; padding: 5px; }")
        self.strength = QSlider(Qt.Orientation.Horizontal)
        self.strength.setRange(0, 100)
        self.strength.setToolTip("Slide to the left to see the scan under the segmentation")
        self.strength.valueChanged.connect(self._on_strength)
        self._strength_row = row("Colours", self.strength)
        self.footer = Footer(activity)
        self.next = Button("", self._go_on, activity)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 4)
        for part in row("Scan", self.scans, self._open), self._offer, self.tabs, self.advice:
            layout.addWidget(part)
        layout.addWidget(self.pages, stretch=1)
        layout.addWidget(self._strength_row)
        layout.addWidget(self.footer)
        layout.addWidget(self.next)

    def _leave(self) -> None:
        step, self._entered = self._entered, None
        self.session.marks.taking_up.cancel()
        if step:
            step.leave()

    def _turn(self) -> None:
        session = self.session
        self._leave()
        if session.scan is not None:
            step = self.steps[self.tabs.currentIndex()]
            session.show_only(step.shows)
            session.viewer.layers.selection.active = session.scan
            with session.activity.reporting():
                step.enter()
            self._entered = step
        self._refresh()

    def _start_over(self) -> None:
        work = self.session.work
        own_model = (
            work.trained and work.trained.fits(work.recipe) and self.session.scan and self.session.marks.clicks()
        )
        step = self.segment if own_model else self.sample
        if step is self.steps[self.tabs.currentIndex()]:
            self._turn()
        else:
            self.go_to(step)

    def _hush(self) -> None:
        self.session.activity.say("")

    def _go_on(self) -> None:
        self._hush()
        self.tabs.setCurrentIndex(self.tabs.currentIndex() + 1)

    def _on_scan(self) -> None:
        with self.session.activity.reporting():
            if self.scans.value is not None:
                self.session.choose(self.scans.value)
        self._refresh()

    def _on_strength(self, percent: int) -> None:
        self._colours().opacity = percent / 100

    def _colours(self) -> Any:
        """The uppermost of the results that are on screen."""
        return next((layer for layer in self.session.overlays.each("map", "segmentation") if layer.visible), None)

    def _refresh(self) -> None:
        session, step, index = self.session, self._entered, self.tabs.currentIndex()
        layers = [(layer.name, layer) for layer in session.candidates()]
        self.scans.offer(layers if step else [("Choose a layer" if layers else "None is open", None), *layers])
        self.scans.show_value(session.scan)
        self.tabs.setEnabled(step is not None)
        self.pages.setCurrentIndex(index if step else len(self.steps))
        self.next.setVisible(step is not None and step is not self.steps[-1])
        result = self._colours()
        self._strength_row.setVisible(result is not None)
        if result is not None:
            self.strength.setValue(round(100 * result.opacity))
        offer = self.autosave.offer
        self._offer.setVisible(offer is not None)
        if offer and offer.exists():
            when = time.strftime("%d %B at %H:%M", time.localtime(offer.stat().st_mtime))
            self._offer_note.tell(f"There is unsaved work on this scan from {when}.", warning=True)
        if step:
            step.refresh()
            self.next.stand_out(step.done()).setText(f"Next: {self.steps[min(index + 1, len(self.steps) - 1)].title}")
        self.advice.setText(step.advice() if step else _WELCOME)
