"""How a model is made, where that is not the default way."""

from typing import Literal, Self, TypeAlias

from pydantic import Field, ValidationError

from napari_synthseg.errors import InputError
from napari_synthseg.recipe.table import Table

Architecture: TypeAlias = Literal["default", "single-unet", "triple-unet", "wood-unet"]

MAX_SIGMA = 100


class Method(Table):
    """Each of the papers' networks comes with its paper's training and inference."""

    network: Architecture = "default"
    """Ours; Single UNet or Triple UNet of Tsamos et al.; or the half-width U-Net of Arzola-Villegas et al."""
    labels_only: bool = False
    """Learn from the painted labels alone, sparse or dense, and from no synthetic scan."""
    augment: bool = True
    """Vary brightness, contrast, noise and blur; for the wood U-Net, take five rotations."""
    fraction: float | None = Field(default=None, gt=0, le=1)
    """How much of the paper's training to do, from above 0 to 1, in place of the effort."""
    denoise: float | None = Field(default=None, gt=0, le=MAX_SIGMA)
    """See every scan through non-local means of this sigma, in 8-bit greys. Tsamos et al. took 8."""

    @classmethod
    def of(cls, **settings: object) -> Self:
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"The {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}.") from error

    @property
    def in_rounds(self) -> bool:
        """Whether training goes round a fixed set of patches, and not along the default's endless stream."""
        return self.labels_only or self.network != "default"


DEFAULT_METHOD = Method()
