"""Train: learn from synthetic scans, while the slice in view shows how it is going."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_synthseg.fitting.findings import Finding
from napari_synthseg.progress import Job, Progress
from napari_synthseg.widgets import controls
from napari_synthseg.widgets.activity import Task
from napari_synthseg.widgets.charts import Chart, loss_trace
from napari_synthseg.widgets.controls import Choice, Fold, Note, row
from napari_synthseg.widgets.forms import ModelForm, fields_of
from napari_synthseg.widgets.layers import keys_of
from napari_synthseg.widgets.legend import Legend
from napari_synthseg.widgets.method import MethodForm
from napari_synthseg.widgets.phases import change_phases
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.steps.step import Step
from napari_synthseg.widgets.training import Training
from napari_synthseg.widgets.view import go_to
from napari_synthseg.widgets.work import Trained
from napari_synthseg.workflow.project import Choices

MODEL_FILES = "Models (*.safetensors)"

_EFFORTS = (("quick, for a first look", "quick"), ("standard", "standard"), ("thorough", "thorough"))


def _read(path: Path) -> Job[Trained]:
    from napari_synthseg.networks.model import read_model

    yield Progress("Loading the model", 0, 0)
    return Trained(read_model(path), f"The model is from {path.name}.")


class TrainStep(Step):
    title = "Train"
    shows = ("segmentation",)

    def __init__(self, session: Session, training: Training) -> None:
        super().__init__(session)
        self._training = training
        self.effort = Choice(_EFFORTS, fields_of(Choices)["effort"]["description"])
        self.effort.activated.connect(self._on_effort)
        self.train = self.button(
            "Train", training.train, "Start afresh. The present model stays until this one is made."
        )
        self.go_on = self.button("Go on", self._go_on, "Train the present model further")
        self.curve = Chart(110, "The training loss. It says how well the examples are learnt, not your whole scan.")
        self.state, self.legend = Note(), Legend()
        self.findings = QWidget()
        self._findings_layout = QVBoxLayout(self.findings)
        self._findings_layout.setContentsMargins(0, 0, 0, 0)
        self._listed: list[Finding] = []
        self.load = self.button("Load a model…", self.load_model, "Use one that was trained on a similar scan")
        self.go_back = self.button("Previous model", training.go_back, "Go back to the model before this one")
        self.form = ModelForm(Choices, without=("effort", "views", "mask"))
        self.form.edited.connect(self._on_edit)
        self.form.refused.connect(session.activity.warn)
        self.method = MethodForm(session)
        training.advanced.connect(self._plot)
        self.advanced = Fold("Advanced", self.method, self.form, row(self.load, self.go_back))
        self.lay_out(
            row("Effort", self.effort),
            row(self.train, self.go_on),
            self.curve,
            self.legend,
            self.state,
            self.findings,
            self.advanced,
        )

    def advice(self) -> str:
        session = self.session
        if session.activity.task and session.activity.task.name == "Training":
            return "The colours on the scan improve as it goes. Look around meanwhile, and Stop if they look right."
        if (trained := session.work.trained) is None:
            if session.work.choices.method.labels_only:
                return "Paint every phase in the Correct step, or choose more labels below. Then press Train."
            return "Press Train. It practises on synthetic scans like yours, so you need not paint anything."
        if not trained.fits(session.recipe):
            return "The phases have changed since the model was trained. Train again."
        if trained.taught and trained.taught != session.lesson():
            return "The clicks, paint, recipe or method have changed since training. Train again to take them in."
        return "If the colours match the scan, go on. If not, add clicks where they are wrong, or give it more effort."

    def done(self) -> bool:
        trained = self.session.work.trained
        return bool(trained and trained.fits(self.session.recipe)) and not self.session.activity.busy

    def refresh(self) -> None:
        work, idle = self.session.work, not self.session.activity.busy
        self.effort.show_value(work.choices.effort)
        self.form.show_values(work.choices)
        self.method.refresh()
        self.train.setText("Train again" if work.trained else "Train")
        self.train.stand_out(not self.done()).setEnabled(idle)
        self.go_on.setText("Go on" if self._training.can_go_on else "Train further")
        self.go_on.setVisible(self.done() or (idle and self._training.can_go_on))
        self.load.setEnabled(idle)
        self.go_back.setEnabled(idle and bool(work.previous and work.previous.fits(work.recipe)))
        self.state.tell(work.trained.origin if work.trained and idle else "")
        self.legend.show_keys(keys_of(work.recipe))
        self._plot()
        self._list(list(work.trained.findings) if work.trained else [])

    def load_model(self) -> None:
        if path := controls.ask_to_open(self, "Load a model", MODEL_FILES):
            self.session.activity.start(Task("Loading the model", partial(_read, path), self._on_model))

    def _on_model(self, trained: Trained) -> None:
        if trained.fits(self.session.recipe):
            trained.restyle(self.session.recipe)
        elif not change_phases(self, self.session, trained.model.recipe):
            return
        self.session.work.run = None
        self.session.adopt(trained)
        self._training.show_result()

    def _go_on(self) -> None:
        if self._training.can_go_on:
            self._training.go_on()
        else:
            self._training.refine()

    def _plot(self) -> None:
        run = self.session.work.run
        if run and run.losses:
            self.curve.plot([loss_trace(list(run.losses), run.share)], "mistakes in practice", right=f"on {run.device}")
        else:
            self.curve.plot([], "mistakes in practice")

    def _list(self, findings: list[Finding]) -> None:
        if findings == self._listed:
            return
        self._listed = findings
        while (item := self._findings_layout.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        for message, warning, point in findings:
            note = Note()
            parts: list[QWidget] = [note]
            if point:
                parts.append(self.button("Show", partial(self._show, point), "Go to this place in the scan"))
                parts[-1].setFixedWidth(52)
            self._findings_layout.addWidget(row(*parts))
            note.tell(message, warning)

    def _show(self, point: tuple[int, int, int]) -> None:
        go_to(self.session.viewer, self.session.scan, point, width=96)
        if (clicks := self.session.overlays.get("clicks")) is not None:
            clicks.visible = True

    def _on_effort(self) -> None:
        self.session.set_choices(effort=self.effort.value)

    def _on_edit(self, name: str, value: object) -> None:
        with self.session.activity.reporting():
            self.session.set_choices(**{name: value})
