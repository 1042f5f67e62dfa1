from dataclasses import replace

import numpy as np
import pytest

import napari_synthseg as synthseg
from napari_synthseg.progress import finish
from napari_synthseg.recipe import preset_names
from napari_synthseg.volumes import no_mask
from napari_synthseg.workflow import train
from napari_synthseg.workflow.generate import generate

SHAPE = (32, 48, 48)


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_trains_and_segments(name, monkeypatch):
    small = {"steps": 12, "batch": 1, "widths": (16, 16), "patch": (32, 32, 32), "structure": (32, 32, 32)}
    settings_for = train.settings_for
    monkeypatch.setattr(train, "settings_for", lambda *arguments: replace(settings_for(*arguments), **small))
    monkeypatch.setitem(train.DEFAULT_SHAPES, 3, SHAPE)
    losses = []
    model = synthseg.train(name, report=lambda progress: losses.append(getattr(progress, "loss", np.nan)))
    losses = [loss for loss in losses if not np.isnan(loss)]
    assert len(losses) == 12 and min(losses[6:]) < losses[0]
    image, truth = finish(generate(synthseg.read_recipe(name), SHAPE, strict=False))
    labels = synthseg.segment(image, model, views=1, mask=no_mask(image))
    assert labels.shape == SHAPE and labels.phases == truth.phases
    assert synthseg.score(labels, truth).accuracy > 1 / len(truth.phases)
