"""What no image format has a field for: the phases, a region's offset and whether slices are separate, as JSON."""

import json
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.limits import MAX_PHASES
from napari_synthseg.volumes.volume import PhaseKey, Shape, Volume

KEY = "synthseg"


class _Phase(BaseModel):
    name: str
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]


class _Notes(BaseModel):
    version: Literal[1]
    phases: Annotated[list[_Phase], Field(max_length=MAX_PHASES)]
    offset: Shape
    separate_slices: bool = False


def notes_of(volume: Volume) -> str:
    """The text to store under KEY."""
    phases = [{"name": name, "colour": colour} for name, colour in volume.phases]
    offset = [int(start) for start in volume.offset]
    return json.dumps({"version": 1, "phases": phases, "offset": offset, "separate_slices": volume.separate_slices})


def with_notes(source: object, volume: Volume, text: str | None) -> Volume:
    """The volume with what was stored under KEY, if anything was."""
    if text is None:
        return volume
    try:
        notes = _Notes.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, (KEY, *fault["loc"])))
        raise InputError(f"{source} is damaged, or from a newer napari-synthseg. {place}: {fault['msg']}.") from error
    phases = tuple(PhaseKey(phase.name, phase.colour) for phase in notes.phases)
    return replace(volume, phases=phases, offset=notes.offset, separate_slices=notes.separate_slices)
