"""Preview: a synthetic scan beside the real one."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from qtpy.QtCore import QTimer

from napari_synthseg.plugin.layers import layer_data
from napari_synthseg.progress import Job
from napari_synthseg.recipe import Imaging, Phase, Recipe
from napari_synthseg.volumes import Shape, Volume
from napari_synthseg.widgets.charts import Chart, Picture, histogram_trace
from napari_synthseg.widgets.controls import Fold, Note, column, row
from napari_synthseg.widgets.forms import ModelForm
from napari_synthseg.widgets.greys import GreyWatch
from napari_synthseg.widgets.jobs import JobRunner, Steps, Turns
from napari_synthseg.widgets.layers import ROLE, layer_of
from napari_synthseg.widgets.phases import PhaseTable
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.steps.step import Step
from napari_synthseg.widgets.view import centre_of_view
from napari_synthseg.workflow.editing import with_phase_values, with_values
from napari_synthseg.workflow.project import Project

if TYPE_CHECKING:
    from napari_synthseg.workflow.generate import Synthetic

_EDGES = {2: 256, 3: 144}
_DEPTHS = {2: 1, 3: 12}  # thin, so that it keeps up with typing
_BLOCK = (96, 96, 96)
_CLEARING_MS = 150  # until the block is removed, by when the window has drawn the slices again
_SYNTHETIC = "#3d9be0"


class Pair(NamedTuple):
    recipe: Recipe
    synthetic: np.ndarray
    real: np.ndarray
    fractions: tuple[float, ...]


class _Geometry:
    """Borrowed geometry. Checking it reads every voxel, so that is not done again for each edit of a grey."""

    def __init__(self) -> None:
        self._last: tuple[object, Volume] | None = None

    def numbered(self, labels: Volume | None, recipe: Recipe) -> Job[Volume | None]:
        from napari_synthseg.structure.borrowed import as_geometry

        if labels is None:
            return None
        phases = [(phase.name, phase.shape == "matrix") for phase in recipe.phases]
        key, last = (labels, phases, recipe.dimensions, recipe.known_voxel_size), self._last
        if not last or last[0] != key:
            last = self._last = key, (yield from as_geometry(labels, recipe))
        return last[1]


def _synthesise(recipe: Recipe, shape: Shape, seed: int, geometry: Job[Volume | None]) -> Job[Synthetic]:
    from napari_synthseg.workflow.generate import synthesise

    labels = yield from geometry
    return (yield from synthesise(recipe, shape, np.random.default_rng(seed), strict=False, geometry=labels))


def make_pair(scan: Volume, recipe: Recipe, centre: Shape, seed: int, geometry: Job[Volume | None]) -> Job[Pair]:
    from napari_synthseg.fitting.marks import box_round

    edge = _EDGES[recipe.dimensions]
    real = scan.read(box_round(centre, (1, edge, edge), scan.shape))[0]
    shape = _DEPTHS[recipe.dimensions], real.shape[0], real.shape[1]
    made = yield from _synthesise(recipe, shape, seed, geometry)
    return Pair(recipe, made.image.read(), real, made.fractions)


def _fit(scan: Volume, project: Project) -> Job[Recipe]:
    from napari_synthseg.workflow.fit import fit

    marks = project.clicks, project.strokes()
    fitted = yield from fit(scan, project.recipe, *marks, mask=project.mask(scan), seed=project.choices.seed)
    return fitted.recipe


def _block(recipe: Recipe, seed: int, geometry: Job[Volume | None]) -> Job[Volume]:
    solid = recipe.model_copy(update={"dimensions": 3, "voxel_size": recipe.known_voxel_size})
    made = yield from _synthesise(solid, _BLOCK, seed, geometry)
    return made.labels


def _remove(viewer: Any, layer: Any) -> None:
    """napari resets the view when the last layer with three axes goes."""
    if layer in list(viewer.layers):
        camera = viewer.scene.camera
        view = camera.center, camera.zoom
        viewer.layers.remove(layer)
        camera.center, camera.zoom = view


class PreviewStep(Step):
    title = "Preview"
    shows = ()

    def __init__(self, session: Session, watch: GreyWatch) -> None:
        super().__init__(session)
        self._watch = watch
        self.pair: Pair | None = None
        self._seed = 0
        self._geometry = _Geometry()
        self._fitted_to: object = None
        self._asked: object = None
        self._block: Any = None
        self._hidden: list[Any] = []
        self._view: Any = None
        self._fitter, self._maker, self._builder = JobRunner(self), JobRunner(self), JobRunner(self)
        self._turning = Turns(self)
        self._fitter.returned.connect(self._on_fit)
        self._maker.returned.connect(self._on_pair)
        self._builder.returned.connect(self._on_block)
        for runner in self._fitter, self._maker, self._builder:
            runner.failed.connect(self._on_failure)

        self.real, self.synthetic = Picture("Your scan"), Picture("Synthetic")
        self.histogram = Chart(64, "The greys of the whole scan, and of the synthetic picture")
        self.fault = Note()
        self.fit = self.button("Fit to scan", self._start_fit, "Estimate greys, fractions and noise from the scan")
        self.another = self.button("Another", self._draw_another, "The same recipe, with other random objects")
        self.in_3d = self.button("3D view", self._toggle_3d, "Show a block of the synthetic material in the canvas")
        self.in_3d.setCheckable(True)
        self.table = PhaseTable(session, "Share")
        self.table.setToolTip("The share is what the synthetic picture reached")
        self.phase_form = ModelForm(Phase, without=("name", "shape", "size", "colour"))
        self.imaging_form = ModelForm(Imaging)
        self._phase_heading = Note("Phase")
        self.phase_form.edited.connect(self._on_phase_edit)
        self.imaging_form.edited.connect(self._on_imaging_edit)
        for form in self.phase_form, self.imaging_form:
            form.refused.connect(session.activity.warn)
        advanced = Fold("Advanced", self._phase_heading, self.phase_form, "The scanner", self.imaging_form)
        pictures, buttons = row(self.real, self.synthetic), row(self.fit, self.another, self.in_3d)
        self.lay_out(self.fault, pictures, self.histogram, buttons, below=column(self.table, advanced))

    def advice(self) -> str:
        if layer := self.session.borrowed().get("geometry"):
            return f"The shapes come from {layer.name!r}, the geometry chosen under Train > Advanced."
        return "Change shapes and sizes until the two look alike. Roughly is enough: training closes the gap."

    def enter(self) -> None:
        session = self.session
        trained = session.work.trained
        estimated = set(session.recipe.names) <= set(session.recipe.estimates.phase)
        if not estimated or (self._fitted_to != self._marks() and not (trained and trained.taught == session.lesson())):
            self._start_fit()
        session.viewer.dims.events.point.connect(self._follow_view)

    def leave(self) -> None:
        self.session.viewer.dims.events.point.disconnect(self._follow_view)
        self._fitter.cancel()
        self._maker.cancel()
        self._close_3d()
        self._show(None)
        self._asked = None

    def refresh(self) -> None:
        session = self.session
        recipe, pair = session.recipe, self.pair
        shares = pair.fractions if pair and len(pair.fractions) == len(recipe.phases) else ()
        self.table.refresh([f"{share:.0%}" for share in shares] or [""] * len(recipe.phases))
        phase = recipe.phases[session.phase]
        self._phase_heading.tell(f"Phase {session.phase + 1}, {phase.name}")
        self.phase_form.show_values(phase, dict(recipe.estimates.phase.get(phase.name) or ()))
        self.imaging_form.show_values(recipe.imaging, dict(recipe.estimates.imaging))
        self.fit.setEnabled(not self._fitter.busy)
        self.in_3d.setEnabled(recipe.dimensions == 3 or "geometry" not in session.borrowed())
        self._follow_view()
        if pair and (greys := self._watch.greys):
            made = greys.histogram(pair.synthetic)
            tallest = max(greys.counts.max(), made.max())
            traces = histogram_trace(greys.counts, tallest), histogram_trace(made, tallest, _SYNTHETIC)
            self.histogram.plot(traces, middle="grey: your scan    blue: synthetic")
        else:
            self.histogram.plot([], middle="Looking at the scan…" if self._fitter.busy or self._maker.busy else "")

    def _marks(self) -> object:
        project = self.session.project()
        painted = project.paint.get("corrections"), project.lent("labels")
        return project.clicks, painted, project.recipe.dimensions, self.session.outlook()

    def _follow_view(self) -> None:
        session = self.session
        if self._fitter.busy or session.scan is None or not session.recipe.estimates.phase:
            return
        if (question := self._question()) != self._asked:
            self._asked = recipe, centre, seed, labels = question
            geometry = self._geometry.numbered(labels, recipe)
            self._maker.start(partial(make_pair, session.volume(), recipe, centre, seed, geometry))

    def _question(self) -> tuple[Recipe, Shape, int, Volume | None]:
        session, project = self.session, self.session.project()
        return project.recipe, centre_of_view(session.viewer, session.scan), self._seed, project.lent("geometry")

    def _start_fit(self) -> None:
        self._maker.cancel()
        self._asked = None
        self.fault.tell("")
        self._fitter.start(partial(_fit, self.session.volume(), self.session.project()))
        self.refresh()

    def _on_fit(self, fitted: Recipe) -> None:
        if fitted.names != self.session.recipe.names:
            self._start_fit()
            return
        self._fitted_to = self._marks()
        self.session.edit(self.session.recipe.with_estimates(fitted.estimates))

    def _on_pair(self, pair: Pair) -> None:
        self.fault.tell("")
        self._show(pair)
        self.refresh()

    def _show(self, pair: Pair | None) -> None:
        self.pair = pair
        scan = self.session.scan
        contrast = (scan.contrast_limits, scan.gamma) if pair else ()
        self.real.display(pair.real if pair else None, *contrast)
        self.synthetic.display(pair.synthetic[len(pair.synthetic) // 2] if pair else None, *contrast)

    def _on_failure(self, message: str) -> None:
        self.fault.tell(message, warning=True)
        self._close_3d()
        self._show(None)
        self._asked = self._question()
        self.refresh()

    def _draw_another(self) -> None:
        self._seed += 1
        self.refresh()

    def _on_phase_edit(self, name: str, value: object) -> None:
        with self.session.activity.reporting():
            self.session.edit(with_phase_values(self.session.recipe, self.session.phase, **{name: value}))
            self.session.activity.say("")

    def _on_imaging_edit(self, name: str, value: object) -> None:
        with self.session.activity.reporting():
            imaging = dict(self.session.recipe.imaging) | {name: value}
            self.session.edit(with_values(self.session.recipe, imaging=imaging))
            self.session.activity.say("")

    def _toggle_3d(self) -> None:
        if self.in_3d.isChecked():
            recipe, _, seed, labels = self._question()
            self._builder.start(partial(_block, recipe, seed, self._geometry.numbered(labels, recipe)))
        else:
            self._close_3d()

    def _on_block(self, labels: Volume) -> None:
        self._turning.start(self._show_block(labels))

    def _show_block(self, labels: Volume) -> Steps:
        """The matrix is left out, or it would hide all the rest. So is the scan, which 3D would load whole."""
        viewer = self.session.viewer
        solid = np.array([False, *(phase.shape != "matrix" for phase in self.session.recipe.phases)])
        data, options, kind = layer_data(labels, "Synthetic block")
        options["metadata"][ROLE] = "block"
        block = layer_of((data * solid.take(data, mode="clip"), options | {"opacity": 1, "visible": False}, kind))
        yield
        self._hidden = [layer for layer in viewer.layers if layer.visible]
        self._view = viewer.dims.point, viewer.scene.camera.center, viewer.scene.camera.zoom
        self._block = viewer.add_layer(block)
        yield
        for layer in self._hidden:
            layer.visible = False
        yield
        viewer.dims.ndisplay = 3
        yield
        if block not in list(viewer.layers):
            self._close_3d()
            return
        viewer.fit_to_view(layers=[block], margin=0.4)
        viewer.scene.camera.angles = (-20, 30, 0)
        yield
        block.visible = True

    def _close_3d(self) -> None:
        viewer = self.session.viewer
        self._builder.cancel()
        self._turning.cancel()
        self.in_3d.setChecked(False)
        block, self._block = self._block, None
        if block is None:
            return
        block.visible = False
        viewer.dims.ndisplay = 2
        QTimer.singleShot(_CLEARING_MS, partial(_remove, viewer, block))  # it must outlive the dock
        for layer in self._hidden:
            layer.visible = True
        self._hidden = []
        viewer.dims.point, viewer.scene.camera.center, viewer.scene.camera.zoom = self._view
