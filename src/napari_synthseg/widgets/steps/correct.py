"""Correct: paint where the result is wrong, and refine the model."""

from napari_synthseg.errors import InputError
from napari_synthseg.widgets.controls import Note, row
from napari_synthseg.widgets.phases import Brushes
from napari_synthseg.widgets.segmentation import Segmenting
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.steps.step import Step
from napari_synthseg.widgets.tour import Tour
from napari_synthseg.widgets.training import Training


class CorrectStep(Step):
    title = "Correct"
    shows = ("segmentation", "corrections")

    def __init__(self, session: Session, training: Training, segmenting: Segmenting) -> None:
        super().__init__(session)
        self._training, self._segmenting = training, segmenting
        self._tour = Tour(session, "doubtful place", width=72)
        self.brushes = Brushes(session, "corrections")
        self.doubt = self.button("Go to the least certain place", self._next_doubt, "Press again for the next one")
        self.refine = self.button("Refine", self._refine, "Train the model a little further, on your strokes")
        self.go_back = self.button("Previous model", training.go_back, "Go back, if refining made it worse")
        keys = "Number keys choose the phase, [ and ] size the brush, and holding Space pans."
        self.lay_out(self.brushes, Note(keys), self.doubt, row(self.refine, self.go_back))

    def advice(self) -> str:
        if not self.session.work.trained:
            return "There is no model to correct yet. Strokes painted now are used when you train."
        if not self.done():
            return "Press Refine when you have painted a few places. It learns from them for the whole scan."
        return "Optional. Where a colour is wrong, paint a short stroke of the right phase, well inside the object."

    def done(self) -> bool:
        trained = self.session.work.trained
        return not (
            trained and "corrections" in self.session.project().paint and trained.taught != self.session.lesson()
        )

    def enter(self) -> None:
        if self.session.viewer.dims.ndisplay == 2:
            self.session.marks.paint_in("corrections")

    def leave(self) -> None:
        for layer in self.session.overlays.each("corrections"):
            layer.mode = "pan_zoom"

    def refresh(self) -> None:
        work, idle = self.session.work, not self.session.activity.busy
        self.brushes.refresh()
        self.doubt.setEnabled(self._segmenting.current() is not None)
        self.refine.stand_out(not self.done()).setEnabled(idle and bool(work.trained))
        self.go_back.setEnabled(idle and bool(work.previous and work.previous.fits(work.recipe)))

    def _refine(self) -> None:
        if "corrections" not in self.session.project().paint:
            raise InputError("Nothing is painted yet. Choose a phase above, and paint where it was missed.")
        self._training.refine()

    def _next_doubt(self) -> None:
        if result := self._segmenting.current():
            self._tour.go_on(result, result.doubts)
