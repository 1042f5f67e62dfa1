import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from typer.testing import CliRunner

from napari_synthseg.cli import app
from napari_synthseg.inference.segmenter import Segmenter
from napari_synthseg.networks.model import write_model
from napari_synthseg.progress import finish
from napari_synthseg.volumes import Volume, read_volume, write_volume

SLICES = 40  # each is a tile


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL")
def test_a_killed_command_spares_the_old_file_and_goes_on(tmp_path, monkeypatch, discs, discs_result):
    monkeypatch.chdir(tmp_path)
    write_model(tmp_path / "model.safetensors", discs_result.model)
    finish(write_volume("scan.tif", Volume(np.repeat(discs.scan.read(), SLICES, axis=0))))
    out = tmp_path / "out.tif"
    out.write_bytes(b"an earlier result")
    words = ["segment", "scan.tif", "--model", "model.safetensors", "--device", "cpu", "--out", "out.tif"]

    def finished_tiles():
        return sum(receipt.stat().st_size > 0 for receipt in tmp_path.glob(".out.tif.tiles/*/*-0-0"))

    with subprocess.Popen([sys.executable, "-c", "from napari_synthseg.cli import main; main()", *words]) as process:
        while process.poll() is None and finished_tiles() < 3:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL and out.read_bytes() == b"an earlier result"

    done, calls, segment = finished_tiles(), [], Segmenter.__call__
    monkeypatch.setattr(Segmenter, "__call__", lambda *arguments: calls.append(1) or segment(*arguments))
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 0, result.output
    assert 0 < len(calls) == SLICES - done
    labels = read_volume(out).read()
    assert (labels == labels[-1]).all() and np.mean(labels == discs_result.labels.read()) >= 0.999
    assert not (tmp_path / ".out.tif.tiles").exists()
