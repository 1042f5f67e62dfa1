"""What to measure: the layers at the top of the dock, and the Options tab."""

from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QPushButton, QSpinBox, QWidget

from napari_synthseg.analysis.memory import memory_need
from napari_synthseg.analysis.settings import MeasureSettings, parse_voxel_size, region_text
from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import volume_of
from napari_synthseg.volumes import Volume
from napari_synthseg.widgets.measure.layers import LayerChoice
from napari_synthseg.widgets.measure.status import note


class Options(QWidget):
    """`main` holds the few fields that are always in view."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.labels, self.scan = LayerChoice(viewer, Labels), LayerChoice(viewer, Image, "none")
        self.mask_choice = LayerChoice(viewer, Labels, "none")
        self.zero, self.voxel_size, self.region = QComboBox(), QLineEdit(), QLineEdit()
        self.separate, self.specks = QCheckBox("Slices are separate images"), QSpinBox()
        self.split, self.thickness = _phase_box(), _phase_box()
        self.memory, self.offer = note(), QPushButton("Use the largest region that fits")
        for text, zero in ("choose…", None), ("outside the sample", "outside"), ("a phase, such as pores", "phase"):
            self.zero.addItem(text, zero)
        self.region.setPlaceholderText("all, or z0:z1,y0:y1,x0:x1")
        self.specks.setRange(0, 10**9)
        self.specks.setSpecialValueText("none")
        self.specks.setPrefix("under ")
        self.specks.setSuffix(" voxels")

        self.main = QFormLayout()
        _add(self.main, "Labels", self.labels, "The segmentation to measure.")
        _add(self.main, "Scan", self.scan, "Its greys, for the report's overlays and to find blur in a series.")
        _add(self.main, "0 means", self.zero, "Needed for labels that contain 0 and do not name their phases.")
        _add(self.main, "Voxel (µm)", self.voxel_size, "One length, or three: z, y, x.")
        form = QFormLayout(self)
        _add(form, "Mask", self.mask_choice, "A layer that is 0 outside the sample.")
        _add(form, "Region", self.region, "The part to measure, in voxels.")
        form.addRow(self.separate)
        _add(
            form, "Remove specks", self.specks, "Smaller objects join the phase around them. The layer is not changed."
        )
        _add(
            form, "Split particles of", self.split, "A phase, by name or label, whose touching particles are cut apart."
        )
        _add(form, "Thickness of", self.thickness, "A phase, by name or label, whose local thickness is wanted.")
        form.addRow(self.memory)
        form.addRow(self.offer)

        self.labels.changed.connect(self._follow_layer)
        self.offer.clicked.connect(self._take_offer)
        for signal in self.region.textChanged, self.split.editTextChanged, self.thickness.editTextChanged:
            signal.connect(self._show_memory)
        self.separate.toggled.connect(self._show_memory)
        self.labels.choose(viewer.layers.selection.active)
        self._follow_layer()

    def volume(self) -> Volume:
        if self.labels.layer is None:
            raise InputError(
                "There is no Labels layer. Open one, or right-click an image and choose Convert to Labels."
            )
        return volume_of(self.labels.layer)

    def settings(self) -> MeasureSettings:
        return MeasureSettings.of(
            zero=self.zero.currentData(),
            voxel_size=parse_voxel_size(self.voxel_size.text()),
            dimensions=2 if self.separate.isChecked() else 3,
            region=self.region.text().strip() or None,
            remove_specks=self.specks.value(),
            split=self.split.currentText() or (),
            thickness=self.thickness.currentText() or (),
        )

    def offer_phases(self, names: list[str]) -> None:
        for box in self.split, self.thickness:
            chosen = box.currentText()
            box.clear()
            box.addItems(["", *names])
            box.setEditText(chosen)

    def _follow_layer(self) -> None:
        try:
            volume = self.volume()
            self.separate.setChecked(volume.separate_slices)
        except InputError:  # said when the user asks to measure
            volume = Volume(np.zeros((1, 1, 1), np.uint8))
        self.zero.setCurrentIndex(0)
        self.main.setRowVisible(self.zero, not volume.phases)
        self.offer_phases([key.name for key in volume.phases])
        known = ", ".join(f"{side:g}" for side in volume.voxel_size or ())
        self.voxel_size.setPlaceholderText(known or "unknown: results in voxels")
        # napari users often give a scale and no unit. It is shown here, where they can correct it.
        scale = [] if known or self.labels.layer is None else np.abs(self.labels.layer.scale).tolist()
        sides = [*scale[-1:], *scale][-3:] if set(scale) - {1} else []
        self.voxel_size.setText(", ".join(f"{side:g}" for side in sides))
        self._show_memory()

    def _show_memory(self) -> None:
        try:
            need = memory_need(self.volume(), self.settings())
        except InputError:
            need = None
        self._fitting = region_text(need.region) if need and need.region else ""
        self.memory.setText(str(need or "These measures stream, so the labels may be of any size."))
        self.offer.setVisible(bool(self._fitting))

    def _take_offer(self) -> None:
        self.region.setText(self._fitting)


def _phase_box() -> QComboBox:
    box = QComboBox()
    box.setEditable(True)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def _add(form: QFormLayout, label: str, field: QWidget, tip: str) -> None:
    field.setToolTip(tip)
    form.addRow(label, field)
