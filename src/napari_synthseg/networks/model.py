"""A trained model, and the one safetensors file that holds it. Nothing is ever unpickled."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel, Field, ValidationError

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike, replacing
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.networks.architectures import build_network
from napari_synthseg.networks.network import Network
from napari_synthseg.recipe import Recipe
from napari_synthseg.recipe.method import MAX_SIGMA, Architecture
from napari_synthseg.recipe.table import Table
from napari_synthseg.volumes import PhaseKey

FORMAT = 1
MAX_LEVELS = 6
MAX_WIDTH = 1024

_KEY = "napari-synthseg"


class Card(Table):
    """All that a model knows besides its weights."""

    format: Literal[1] = 1
    recipe: Recipe
    """With its estimates, its phases and the voxel size."""
    seed: int
    architecture: Architecture = "default"
    labels_only: bool = False
    denoise: float | None = Field(None, gt=0, le=MAX_SIGMA)
    """The sigma of the non-local means through which it sees a scan."""
    widths: tuple[Annotated[int, Field(ge=1, le=MAX_WIDTH)], ...] = Field(min_length=1, max_length=MAX_LEVELS)
    block: int = Field(2, ge=1, le=8)
    biases: tuple[float, ...] = ()
    """What was added to each phase's logit after training, for boundaries and faint phases. It is in the weights."""
    grey_scale: GreyScale
    quantiles: tuple[float, ...]
    """Of the greys that it was trained for, on the network's scale. They tell whether another scan is like them."""
    roughness: float
    """Of the same greys: the mean step between neighbouring voxels."""
    phase_greys: tuple[float, ...]
    """The typical grey under each phase's clicks, on the network's scale."""

    def network(self) -> Network:
        """Of the right build, but untrained."""
        return build_network(
            self.architecture, self.recipe.dimensions, len(self.recipe.phases), self.widths, self.block
        )


class _Version(BaseModel):
    format: int


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    card: Card

    @property
    def recipe(self) -> Recipe:
        return self.card.recipe

    @property
    def phases(self) -> tuple[PhaseKey, ...]:
        return phase_keys(self.recipe)


def phase_keys(recipe: Recipe) -> tuple[PhaseKey, ...]:
    return tuple(map(PhaseKey, recipe.names, recipe.colours, strict=True))


def model_bytes(model: Model) -> bytes:
    weights = {name: weight.cpu().contiguous() for name, weight in model.network.state_dict().items()}
    return safetensors.torch.save(weights, {_KEY: model.card.model_dump_json(exclude_none=True)})


def write_model(path: PathLike, model: Model) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes(model_bytes(model))


def read_model(path: PathLike) -> Model:
    if not Path(path).is_file():
        raise InputError(f"There is no model file at {path}.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get(_KEY)
            if text is None:
                raise InputError(f"{path} is a safetensors file, but not a napari-synthseg model.")
            if (version := _Version.model_validate_json(text).format) > FORMAT:
                raise InputError(f"{path} has format {version}, which needs a newer napari-synthseg.")
            card = Card.model_validate_json(text)
            with torch.device("meta"):  # the card alone must not make us allocate
                network = card.network()
            network.load_state_dict({name: file.get_tensor(name).clone() for name in file.keys()}, assign=True)  # noqa: SIM118
    except (safetensors.SafetensorError, ValidationError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is not a model: {str(error).splitlines()[0]}") from error
    if not all(weight.isfinite().all() for weight in network.state_dict().values()):
        raise InputError(f"{path} is damaged: some of its weights are not numbers.")
    return Model(network.float().eval(), card)
