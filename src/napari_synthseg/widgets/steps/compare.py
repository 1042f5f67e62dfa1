"""Compare: score the segmentation against a truth that is painted or imported."""

from collections.abc import Callable
from functools import partial

from napari.layers import Labels

from napari_synthseg.plugin.layers import volume_of
from napari_synthseg.progress import Job
from napari_synthseg.volumes import Shape, Volume, read_volume
from napari_synthseg.widgets import controls
from napari_synthseg.widgets.activity import Task
from napari_synthseg.widgets.controls import Choice
from napari_synthseg.widgets.greys import GreyWatch
from napari_synthseg.widgets.layers import ROLE, shaped_for
from napari_synthseg.widgets.phases import Brushes
from napari_synthseg.widgets.scores import ScoresPanel, Subjects
from napari_synthseg.widgets.segmentation import Segmenting
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.steps.step import Step
from napari_synthseg.widgets.truth_import import TruthDialog, axes_for
from napari_synthseg.widgets.view import centre_of_view
from napari_synthseg.workflow.compare import values_in
from napari_synthseg.workflow.paint import Paint, paint_from

_FROM_FILE = "file"


def _inspect(open_truth: Callable[[], Volume], shape: Shape) -> Job[tuple[Volume, list[int]]]:
    source = open_truth()
    axes_for(source.shape, shape)
    return source, (yield from values_in(source))


class CompareStep(Step):
    title = "Compare"
    shows = ("segmentation", "truth")

    def __init__(self, session: Session, segmenting: Segmenting, watch: GreyWatch) -> None:
        super().__init__(session)
        self._segmenting, self._watch = segmenting, watch
        self.dialog: TruthDialog | None = None
        self.brushes = Brushes(session, "truth")
        self.sources = Choice(tip="A whole volume or one slice, with any values")
        self.sources.activated.connect(self._on_source)
        self.scores = ScoresPanel(session.viewer)
        self.scores.updated.connect(session.changed)
        self.segment = self.button("Segment everything", segmenting.everything).stand_out()
        self.lay_out(self.brushes, self.sources, self.scores, self.segment)

    def advice(self) -> str:
        if self._segmenting.current() is None:
            return "There is no up-to-date segmentation to score yet. You can paint the truth meanwhile."
        if self.scores.comparison:
            return "Paint whole patches, edges included, for a fair score."
        return "Optional. Paint the true phases on any slices. Only painted voxels count, and training never sees them."

    def enter(self) -> None:
        if self.session.viewer.dims.ndisplay == 2:
            self.session.marks.paint_in("truth")

    def leave(self) -> None:
        self.scores.watch(Subjects())
        if self.dialog:
            self.dialog.reject()
        for layer in self.session.overlays.each("truth"):
            layer.mode = "pan_zoom"

    def refresh(self) -> None:
        session, result = self.session, self._segmenting.current()
        self.brushes.refresh()
        foreign = [each for each in session.viewer.layers if isinstance(each, Labels) and ROLE not in each.metadata]
        layers = [(f"from the layer {layer.name}", layer) for layer in foreign]
        self.sources.offer([("Import truth…", None), ("from a file", _FROM_FILE), *layers])
        labels, truth = session.overlays.get("segmentation"), session.overlays.get("truth")
        if result and not self._segmenting.glimpsing:
            self.scores.watch(Subjects(labels, truth, session.scan, self._watch.typical(), not result.complete))
        else:
            self.scores.watch(Subjects())
        self.segment.setVisible(bool(session.work.trained) and (not result or self.scores.wants_segmenting))
        self.segment.setEnabled(not session.activity.busy)

    def _on_source(self) -> None:
        source = self.sources.value
        self.sources.show_value(None)
        with self.session.activity.reporting():
            if source == _FROM_FILE:
                if path := controls.ask_to_open(self, "Import truth"):
                    self._import(partial(read_volume, path))
            elif source is not None:
                volume = volume_of(source)
                self._import(lambda: volume)

    def _import(self, open_truth: Callable[[], Volume]) -> None:
        job = partial(_inspect, open_truth, self.session.volume().shape)
        self.session.activity.start(Task("Importing the truth", job, self._ask))

    def _ask(self, found: tuple[Volume, list[int]]) -> None:
        session = self.session
        at = centre_of_view(session.viewer, session.scan)
        self.dialog = TruthDialog(self, *found, session.recipe.names, session.volume().shape, at)
        self.dialog.finished.connect(self._on_answer)
        self.dialog.open()

    def _on_answer(self, accepted: int) -> None:
        dialog, self.dialog = self.dialog, None
        assert dialog is not None
        dialog.deleteLater()
        if accepted:
            before = self._truth()
            job = partial(paint_from, dialog.source, dialog.numbers(), before, dialog.box())
            with self.session.activity.reporting():
                self.session.activity.start(Task("Importing the truth", job, partial(self._on_paint, before)))

    def _truth(self) -> Paint:
        return self.session.project().paint.get("truth", Paint(self.session.volume().shape))

    def _on_paint(self, before: Paint, imported: Paint) -> None:
        if (layer := self.session.overlays.get("truth")) is None:
            self.session.marks.start_paint("truth", imported)
        else:
            layer.data = shaped_for(layer, imported.with_strokes(before, self._truth()))
        self.session.activity.say("The truth was imported.")
