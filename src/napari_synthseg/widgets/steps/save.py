"""Save: export the labels, and keep the whole job as a project."""

import os
import shlex
import subprocess
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from qtpy.QtGui import QFontDatabase, QGuiApplication
from qtpy.QtWidgets import QCheckBox, QPlainTextEdit, QVBoxLayout, QWidget

from napari_synthseg.analysis.passes import cropped
from napari_synthseg.files import check_apart
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Box, Volume, check_output, write_volume
from napari_synthseg.widgets import controls
from napari_synthseg.widgets.activity import Activity, Task
from napari_synthseg.widgets.autosave import Autosave
from napari_synthseg.widgets.controls import Button, Note, row
from napari_synthseg.widgets.layers import source_of
from napari_synthseg.widgets.segmentation import Segmentation, Segmenting
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.steps.step import Step
from napari_synthseg.widgets.steps.train import MODEL_FILES
from napari_synthseg.widgets.work import Trained
from napari_synthseg.workflow.project import INDEX, Project, commands, save_project

PLUGIN = "napari-synthseg"

_COMMANDS = ("To repeat the whole job, run this in that folder:", "To segment with this model:")
_LABEL_FILES = "TIFF (*.tif *.tiff);;OME-Zarr (*.zarr);;Raw with a header (*.mhd *.raw)"


def _export(filling: Task, result: Segmentation, scan: Volume, region: Box, path: Path) -> Job[Path]:
    from napari_synthseg.workflow.segment import labels_of

    yield from filling.job()
    labels = labels_of(scan, result.trained.model, cropped(Volume(result.labels), region).data, region)
    yield from write_volume(path, labels)
    return path


def _write_model(trained: Trained, path: Path) -> Job[Path]:
    from napari_synthseg.networks.model import write_model

    yield Progress("Saving", 0, 0)
    write_model(path, trained.model)
    return path


class CommandLine(QWidget):
    def __init__(self, caption: str, activity: Activity) -> None:
        super().__init__()
        self.text = QPlainTextEdit()
        self.text.setReadOnly(True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setStyleSheet("QPlainTextEdit { background: rgba(128, 128, 128, 40); }")
        self.text.setFixedHeight(72)
        copy = Button("Copy", self._copy, activity)
        copy.setFixedWidth(52)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(Note(caption), copy))
        layout.addWidget(self.text)

    def show_words(self, words: list[str] | None) -> None:
        self.setVisible(words is not None)
        line = (subprocess.list2cmdline if os.name == "nt" else shlex.join)(words or [])
        if line != self.text.toPlainText():
            self.text.setPlainText(line)

    def _copy(self) -> None:
        if clipboard := QGuiApplication.clipboard():
            clipboard.setText(self.text.toPlainText())


class SaveStep(Step):
    title = "Save"
    shows = ("segmentation",)

    def __init__(self, session: Session, segmenting: Segmenting, autosave: Autosave) -> None:
        super().__init__(session)
        self._segmenting, self._autosave = segmenting, autosave
        self.export = self.button("Export the segmentation…", self._export, "With its voxel size, names and colours")
        self.only_region = QCheckBox("Only the slice or region that was segmented last")
        self.measure = self.button("Measure…", self._measure, "Fractions, sizes and orientations")
        self.save_model = self.button("Save the model…", self._save_model, "To segment similar scans without training")
        self.save = self.button("Save the project", self._save, "The clicks, paint, recipe and model, in one folder")
        self.save_as = self.button("Save as…", self._save_as)
        self.saved = Note()
        self.commands = [CommandLine(caption, session.activity) for caption in _COMMANDS]
        self.lay_out(
            self.export.stand_out(),
            self.only_region,
            row(self.measure, self.save_model),
            row(self.save, self.save_as),
            self.saved,
            *self.commands,
        )

    def advice(self) -> str:
        if not self.session.work.trained:
            return "There is nothing to export until you have trained. The project can be saved at any time."
        return "Export the labels for other programs, and save the project to come back to it."

    def refresh(self) -> None:
        session, work = self.session, self.session.work
        idle, result = not session.activity.busy, self._segmenting.current()
        for button in self.export, self.save_model:
            button.setEnabled(idle and bool(work.trained))
        for button in self.save, self.save_as:
            button.setEnabled(idle)
        self.measure.setEnabled(bool(work.trained) and idle)
        self.only_region.setVisible(bool(result and result.regions and not result.complete))
        self.save_as.setVisible(work.folder is not None)
        lines: list[list[str]] = []
        if work.folder and work.scan_file and work.saved and work.saved.same_work(session.project()):
            self.saved.tell(f"The project is saved in the folder {work.folder.name}.")
            lines += commands(work.folder, work.saved, work.scan_file)
        elif work.folder:
            self.saved.tell("There are changes since the project was saved.", warning=True)
        else:
            self.saved.tell("Saving the project also gives you the command line that repeats this job.")
        for command, words in zip_longest(self.commands, lines):
            command.show_words(words)

    def _inputs(self) -> list[Path]:
        return [path for path in (source_of(self.session.scan), self.session.work.scan_file) if path]

    def _export(self) -> None:
        """Whatever is not segmented yet, or is out of date, is segmented first."""
        self.session.trained()
        suggestion = self.beside_scan("-labels.tif")
        if not (path := controls.ask_to_save(self, "Export the segmentation", suggestion, _LABEL_FILES)):
            return
        check_output(path, self._inputs())
        current = self._segmenting.current()
        part = current and not self.only_region.isHidden() and self.only_region.isChecked()
        region = current.regions[-1] if current and part else self._segmenting.whole()
        filling, result = self._segmenting.task([region])
        job = partial(_export, filling, result, self.session.volume(), region, path)
        self.session.activity.start(replace(filling, name="Exporting", job=job, returned=self._on_written))

    def _measure(self) -> None:
        """A part of a segmentation would measure as if the rest were outside the sample."""
        filling, _ = self._segmenting.task([self._segmenting.whole()])
        self.session.activity.start(replace(filling, returned=self._open_measure))

    def _open_measure(self, _: None) -> None:
        viewer = self.session.viewer
        viewer.layers.selection.active = self.session.overlays.get("segmentation")
        dock, _ = viewer.window.add_plugin_dock_widget(PLUGIN, "Measure", tabify=True)
        dock.show()
        dock.raise_()

    def _save_model(self) -> None:
        trained = self.session.trained()
        if path := controls.ask_to_save(self, "Save the model", self.beside_scan(".safetensors"), MODEL_FILES):
            check_apart(path, self._inputs())
            self.session.activity.start(Task("Saving", partial(_write_model, trained, path), self._on_written))

    def _on_written(self, path: Path) -> None:
        self.session.activity.say(f"Wrote {path}")

    def _save(self) -> None:
        if self.session.work.folder:
            self._save_to(self.session.work.folder)
        else:
            self._save_as()

    def _save_as(self) -> None:
        suggestion = self.beside_scan(".synthseg")
        if folder := controls.ask_to_save(self, "Name the project's folder", suggestion, "Projects (*.synthseg)"):
            taken = folder != self.session.work.folder and (folder / INDEX).exists()
            if not taken or controls.confirm(self, f"Replace the project {folder.name}?"):
                self._save_to(folder.absolute())

    def _save_to(self, folder: Path) -> None:
        session = self.session
        project = session.project()
        job = partial(save_project, folder, project, session.volume(), source_of(session.scan))
        session.activity.start(Task("Saving", job, partial(self._on_saved, folder, project)))

    def _on_saved(self, folder: Path, project: Project, scan_file: Path) -> None:
        work = self.session.work
        work.folder, work.saved, work.scan_file = folder, project, scan_file
        self._autosave.forget()
        self.session.activity.say("")
