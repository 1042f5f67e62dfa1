"""How a model is made, where that is not the default way."""

from typing import Literal, TypeAlias

Architecture: TypeAlias = Literal["default", "single-unet", "triple-unet", "wood-unet"]
