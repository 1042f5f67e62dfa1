import subprocess
import sys

TRAIN_BESIDE_A_WINDOW = """
import napari
from napari_synthseg.progress import finish
from napari_synthseg.recipe import parse_recipe
from napari_synthseg.training.trainer import TrainingProgress
from napari_synthseg.workflow.train import prepare_training

viewer = napari.Viewer()
phases = [{"name": "matrix", "shape": "matrix"}, {"name": "disc", "shape": "sphere", "size": 12}]
trainer = finish(prepare_training(parse_recipe({"dimensions": 2, "phase": phases})))
print(next(report.done for report in trainer.run() if isinstance(report, TrainingProgress)))
viewer.close()
"""


def test_training_begins_when_opengl_was_loaded_before_torch(window):
    """In this process, the order in which the two were loaded depends on the tests that ran before."""
    ended = subprocess.run([sys.executable, "-c", TRAIN_BESIDE_A_WINDOW], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "1\n"), ended.stderr
