"""How a model is made, where that is not the default way."""

from typing import Literal, Self

from pydantic import Field, ValidationError

from napari_synthseg.errors import InputError
from napari_synthseg.recipe.table import Table

type Architecture = Literal["default", "single-unet", "triple-unet", "wood-unet"]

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
            raise InputError(f"`{fault['loc'][0]}` cannot be {fault['input']!r}. {fault['msg']}.") from error

    @property
    def in_rounds(self) -> bool:
        """Whether training goes round a fixed set of patches, and not along the default's endless stream."""
        return self.labels_only or self.network != "default"

    def without_idle_settings(self) -> Self:
        """A fraction is of a paper's training, and the default's synthetic stream is always varied."""
        fraction = None if self.network == "default" else self.fraction
        return self.model_copy(update={"fraction": fraction, "augment": self.augment or not self.in_rounds})

    def options(self) -> list[str]:
        """As the command line takes it."""
        flags = {"labels_only": "--labels-only", "augment": "--no-augment"}
        changed = self.model_dump(exclude_defaults=True).items()
        return [
            word for name, value in changed for word in ([flags[name]] if name in flags else [f"--{name}", str(value)])
        ]


DEFAULT_METHOD = Method()
