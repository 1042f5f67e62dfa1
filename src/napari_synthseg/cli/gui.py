"""`synthseg gui`"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from napari_synthseg.cli import options
from napari_synthseg.errors import InputError

_BINDINGS = ("PyQt6", "PySide6", "PyQt5")


def gui(
    scan: Annotated[Path | None, typer.Argument(help=f"{options.SCAN_HELP} Or a saved project's folder.")] = None,
) -> None:
    """Open napari with the dock. Without a scan, open a sample that is ready to train."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("There is no display to open a window on. `synthseg demo` and `synthseg run` need none.")
    if not any(map(find_spec, _BINDINGS)):
        raise InputError('napari needs a Qt binding. Install one with: pip install "napari-synthseg[qt]"')
    import torch  # noqa: F401  (on Windows, torch has failed to load after Qt)

    from napari_synthseg.widgets.launch import launch

    launch(scan)
