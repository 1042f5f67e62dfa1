"""The Reconstruct dock: projections to a volume, with a preview of one slice for judging the centre."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.layers import Layer
from qtpy.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QSpinBox, QVBoxLayout, QWidget

from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import LayerData, layer_data
from napari_synthseg.progress import Job, Progress
from napari_synthseg.tomography.settings import Settings
from napari_synthseg.volumes import check_output
from napari_synthseg.volumes.limits import MAX_SIDE
from napari_synthseg.widgets.activity import Activity, Task
from napari_synthseg.widgets.controls import Button, Fold, Note, ask_to_open, ask_to_save, column, row
from napari_synthseg.widgets.docking import Dock, scrolling
from napari_synthseg.widgets.footer import Footer
from napari_synthseg.widgets.forms import ModelForm

if TYPE_CHECKING:
    from napari_synthseg.workflow.reconstruct import Plan

NUDGE = 0.5  # columns

_GROUPS = (
    ("centre",),
    ("method", "window", "iterations", "slices", "pixel_size"),
    ("stripes", "wavelet", "level", "sigma"),
    ("delta_beta", "energy", "distance"),
)
_HINTS = {"slices": "all", "pixel_size": "µm", "delta_beta": "off", "energy": "keV", "distance": "mm"}


@dataclass(frozen=True)
class _Request:
    source: str
    flats: str | None
    darks: str | None
    angles: str | None
    normalised: bool
    settings: Settings

    def prepare(self, out: Path | None = None) -> Job[Plan]:
        from napari_synthseg.tomography.projections import read_projections
        from napari_synthseg.workflow.reconstruct import prepare

        given = read_projections(
            self.source, flats=self.flats, darks=self.darks, angles=self.angles, normalised=self.normalised
        )
        if out:
            check_output(out, given.files)
        return prepare(given, self.settings)


@dataclass(frozen=True)
class _Planned(Progress):
    summary: str = ""
    centre: float = 0


class ReconstructDock(Dock):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.activity = Activity(self)
        self._preview: Any = None
        self._centre: float | None = None
        self.source, self.flats, self.darks, self.angles = (QLineEdit() for _ in range(4))
        self.source.setPlaceholderText("HDF5 file, or folder of TIFFs")
        self.flats.setPlaceholderText("Flats: a file or folder")
        self.darks.setPlaceholderText("Darks: a file or folder")
        self.angles.setPlaceholderText("Angles: FIRST:LAST in degrees, or a text file")
        self.normalised = QCheckBox("The projections are already normalised")
        self.row = QSpinBox()
        self.row.setRange(-1, MAX_SIDE)
        self.row.setSpecialValueText("automatic")
        self.row.setValue(-1)
        self._forms = [ModelForm(Settings, set(Settings.model_fields) - set(names)) for names in _GROUPS]
        for form in self._forms:
            form.show_values(Settings(), _HINTS)
        self.fields = {name: field for form in self._forms for name, field in form.fields.items()}
        self.summary, self.footer = Note(), Footer(self.activity)
        self._build()
        self.source.textChanged.connect(self._forget_centre)
        self.activity.changed.connect(self._on_activity)

    def shut_down(self) -> None:
        self.activity.cancel("its dock was closed")

    def _build(self) -> None:
        button = partial(Button, activity=self.activity)
        self.left, self.right = (
            button(text, partial(self._nudge, step), tip="Move the centre, and preview again")
            for text, step in ((f"−{NUDGE}", -NUDGE), (f"+{NUDGE}", NUDGE))
        )
        self.preview = button("Preview", self._start_preview, tip="One slice by FBP. A wrong centre draws arcs.")
        self.start = button("Reconstruct…", self._start).stand_out()
        centre, method, rings, phase = self._forms
        self._controls = column(
            row(self.source, button("File…", self._choose_file), button("Folder…", self._choose_folder)),
            Fold("Other flats, darks or angles", self.flats, self.darks, self.angles, self.normalised),
            row(centre, self.left, self.right),
            row("row", self.row, self.preview),
            method,
            Fold("Rings", rings),
            Fold("Phase retrieval", phase),
            self.start,
        )
        page = QWidget()
        inner, outer = QVBoxLayout(page), QVBoxLayout(self)
        inner.addWidget(self._controls)
        inner.addWidget(self.summary)
        inner.addStretch()
        outer.addWidget(scrolling(page))
        outer.addWidget(self.footer)

    def _choose_file(self) -> None:
        if path := ask_to_open(self, "Open projections", "Projections (*.h5 *.hdf5 *.hdf *.tif *.tiff)"):
            self.source.setText(str(path))

    def _choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder of projections"):
            self.source.setText(name)

    def _forget_centre(self) -> None:
        """It belongs to the last scan."""
        self._centre, self.fields["centre"].value = None, ""
        self._forms[0].show_values(Settings())
        self.summary.tell("")

    def _request(self) -> _Request:
        """From what the fields show now, so that a mistyped value is refused and never passed over."""
        source, flats, darks, angles = (
            line.text().strip().strip('"') or None for line in (self.source, self.flats, self.darks, self.angles)
        )
        if not source:
            raise InputError("Choose the projections first.")
        values = {name: field.value for name, field in self.fields.items() if str(field.value).strip()}
        return _Request(source, flats, darks, angles, self.normalised.isChecked(), Settings.of(**values))

    def _nudge(self, step: float) -> None:
        given = self._request().settings.centre
        if (centre := self._centre if given is None else given) is not None:
            self.fields["centre"].value = f"{centre + step:g}"
        self._start_preview()

    def _start_preview(self) -> None:
        job = partial(_preview, self._request(), None if self.row.value() < 0 else self.row.value())
        self.activity.say("")
        self.activity.start(Task("The preview", job, self._show_preview, self._on_progress))

    def _start(self) -> None:
        request = self._request()
        source = Path(request.source).expanduser().absolute()
        kinds = "TIFF (*.tif);;OME-Zarr (*.zarr);;Raw (*.raw)"
        if out := ask_to_save(self, "Save the volume", source.parent / f"{source.stem}-volume.tif", kinds):
            self.activity.say("")
            job = partial(_reconstruct, request, out)
            self.activity.start(Task("Reconstruction", job, partial(self._show_volume, out), self._on_progress))

    def _on_progress(self, progress: Progress) -> None:
        if isinstance(progress, _Planned):
            self._centre = progress.centre
            self.fields["centre"].native.setPlaceholderText(f"{progress.centre:g}")
            self.summary.tell(progress.summary)

    def _on_activity(self) -> None:
        self._controls.setEnabled(not self.activity.busy)

    def _show_preview(self, made: LayerData) -> None:
        data, options, _ = made
        if self._preview not in self.viewer.layers:
            self._preview = self.viewer.add_layer(Layer.create(*made))
            return
        # In place, so that the zoom stays while centres are compared.
        self._preview.data = data
        for name in ("name", "scale", "units", "metadata", "contrast_limits"):
            setattr(self._preview, name, options[name])

    def _show_volume(self, out: Path, made: LayerData) -> None:
        if self._preview in self.viewer.layers:
            self.viewer.layers.remove(self._preview)
        self.viewer.add_layer(Layer.create(*made))
        self.activity.say(f"Wrote {out}")


def _planning(request: _Request, out: Path | None = None) -> Job[Plan]:
    from napari_synthseg.workflow.reconstruct import describe

    plan = yield from request.prepare(out)
    yield _Planned("Planning", summary="\n".join([*plan.notes, describe(plan)]), centre=plan.projector.centre)
    return plan


def _preview(request: _Request, detector_row: int | None) -> Job[LayerData]:
    from napari_synthseg.workflow.reconstruct import preview

    plan = yield from _planning(request)
    volume = yield from preview(plan, detector_row)
    return layer_data(volume, f"Row {volume.offset[0]}, centre {plan.projector.centre:g}")


def _reconstruct(request: _Request, out: Path) -> Job[LayerData]:
    from napari_synthseg.workflow.reconstruct import reconstruct_to

    plan = yield from _planning(request, out)
    return layer_data((yield from reconstruct_to(out, plan)), out.stem)
