"""Segment: this slice, a region, or everything."""

from functools import partial

from qtpy.QtWidgets import QSpinBox

from napari_synthseg.plugin.layers import LayerData, layer_data
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Volume
from napari_synthseg.widgets.activity import Task
from napari_synthseg.widgets.controls import Choice, Fold, Note, row
from napari_synthseg.widgets.forms import fields_of
from napari_synthseg.widgets.layers import add_layer_data
from napari_synthseg.widgets.legend import Legend
from napari_synthseg.widgets.segmentation import PROBABILITIES, UNCERTAINTY, UNFAMILIAR, Segmenting
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.steps.step import Step
from napari_synthseg.widgets.tour import Tour
from napari_synthseg.widgets.view import region_in_view
from napari_synthseg.workflow.project import Choices

_VIEWS = (("four, and average (MultiView)", 4), ("one, which is faster (SingleView)", 1))
_UNFAMILIAR = (
    "No region of the result has a grey far from those of all the phases.",
    "The regions in magenta resemble no clicked phase. If a phase is missing, add it and click on it.",
)


def _in_eight_bits(scan: Volume, name: str) -> Job[LayerData]:
    from napari_synthseg.workflow.conditioning import converted

    yield Progress("Finding the range of greys", 0, 0)
    volume, (low, high) = yield from converted(scan)
    return layer_data(volume, f"{name}, 8 bits from {low:.6g} to {high:.6g}")


class SegmentStep(Step):
    title = "Segment"
    shows = ("segmentation", "map")

    def __init__(self, session: Session, segmenting: Segmenting) -> None:
        super().__init__(session)
        self._segmenting = segmenting
        self.everything = self.button("Segment everything", segmenting.everything, "What is in view comes first")
        self.this_slice = self.button("This slice", segmenting.this_slice)
        self.region = self.button("Region in view", self._segment_region, "Zoom in to choose the region")
        self.either_side = QSpinBox()
        self.either_side.setRange(0, 100_000)
        self.either_side.setValue(16)
        self._depth = row("The region takes", self.either_side, "slices on either side")
        self.legend, self.excluded = Legend(), Note()
        self.maps = Choice(tip="Bright is uncertain, or likely. Each map is a layer of its own.")
        self.maps.activated.connect(self._on_map)
        self.unfamiliar, self._tour = Note(), Tour(session, "unfamiliar region", width=256)
        self.next_region = self.button("Go to the largest region", self._next_region, "Press again for the next one")
        self.views = Choice(_VIEWS, fields_of(Choices)["views"]["description"])
        self.views.activated.connect(self._on_views)
        self.eight_bits = self.button(
            "Add an 8-bit copy of the scan", self._convert, "With one window of greys for all"
        )
        self.advanced = Fold("Advanced", row("Directions", self.views), self.eight_bits)
        self.lay_out(
            self.everything,
            row(self.this_slice, self.region),
            self._depth,
            self.legend,
            self.excluded,
            row("Show", self.maps),
            self.unfamiliar,
            self.next_region,
            self.advanced,
        )

    def advice(self) -> str:
        work = self.session.work
        if not (work.trained and work.trained.fits(work.recipe)):
            return "There is no model for these phases yet. Go back to Train."
        if self.done():
            return "The whole scan is segmented. Look through it, then correct it, score it, or go straight to Save."
        if work.result and not self._segmenting.current():
            return "The segmentation on screen is out of date. Segment again."
        return "Segment everything, or try a slice or a region first."

    def done(self) -> bool:
        result = self._segmenting.current()
        return bool(result and result.complete)

    def refresh(self) -> None:
        session, result = self.session, self.session.work.result
        for button in self.everything, self.this_slice, self.region:
            button.setEnabled(bool(session.work.trained) and not session.activity.busy and not self.done())
        self.everything.stand_out(not self.done())
        self._depth.setVisible(session.scan.ndim == 3)
        self.this_slice.setVisible(session.scan.ndim == 3)
        phases = result.trained.model.phases if result else ()
        self.legend.show_keys(phases)
        checks = ("the uncertainty", UNCERTAINTY), ("what is like no phase", UNFAMILIAR)
        probabilities = [(f"the probability of {key.name}", place) for place, key in enumerate(phases, PROBABILITIES)]
        self.maps.offer([("the phases", None), *checks, *probabilities])
        self.maps.show_value(self._segmenting.map)
        self.maps.setEnabled(not session.activity.busy)
        self.eight_bits.setEnabled(not session.activity.busy)
        self.views.show_value(session.work.choices.views)
        outside = result.trained.match.mask.excluded if result and result.trained.match else 0
        self.excluded.tell(f"{outside:.1%} of the scan is outside the sample, and has no phase." if outside else "")
        searched = self._segmenting.map == UNFAMILIAR and result and result.with_maps and not session.activity.busy
        found = bool(searched and result and result.unfamiliar)
        self.unfamiliar.tell(_UNFAMILIAR[found] if searched else "", warning=found)
        self.next_region.setVisible(found)

    def _next_region(self) -> None:
        if result := self.session.work.result:
            self._tour.go_on(result, result.unfamiliar)

    def _segment_region(self) -> None:
        session = self.session
        self._segmenting.start([region_in_view(session.viewer, session.scan, either_side=self.either_side.value())])

    def _convert(self) -> None:
        job = partial(_in_eight_bits, self.session.volume(), self.session.scan.name)
        self.session.activity.start(Task("Converting", job, partial(add_layer_data, self.session.viewer)))

    def _on_map(self) -> None:
        with self.session.activity.reporting():
            self._segmenting.show_map(self.maps.value)

    def _on_views(self) -> None:
        self.session.set_choices(views=self.views.value)
