"""Where unsaved work waits after a crash. It is found again by the scan's voxels, whatever the scan is called."""

import shutil
import time
import uuid
from pathlib import Path

from platformdirs import user_data_path

from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.project import INDEX, fingerprint

KEPT = 5  # sittings for each scan


def recovery_root() -> Path:
    return user_data_path("napari-synthseg", appauthor=False) / "recovery"


def new_recovery(scan: Volume) -> Path:
    """A folder of its own for each sitting, so that starting afresh never overwrites what a crash left."""
    for old in recoveries(scan)[KEPT - 1 :]:
        shutil.rmtree(old)
    return recovery_root() / fingerprint(scan) / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:8]}"


def recoveries(scan: Volume) -> list[Path]:
    """The folders that hold unsaved work on this scan, newest first."""
    indices = (recovery_root() / fingerprint(scan)).glob(f"*/{INDEX}")
    return [index.parent for index in sorted(indices, key=lambda index: -index.stat().st_mtime_ns)]
