"""What has been done on one scan. It lives as long as the scan's layer, so it outlasts the dock."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from napari_synthseg.fitting.findings import Finding
from napari_synthseg.recipe import Recipe
from napari_synthseg.volumes import Triple
from napari_synthseg.widgets.borrowing import Loan
from napari_synthseg.widgets.layers import Role
from napari_synthseg.workflow.editing import restyled
from napari_synthseg.workflow.project import Choices, Project, Use

if TYPE_CHECKING:
    from napari_synthseg.networks.model import Model
    from napari_synthseg.widgets.segmentation import Segmentation
    from napari_synthseg.widgets.training import Run
    from napari_synthseg.workflow.segment import Match


def with_recipe(model: Model, recipe: Recipe) -> Model:
    return replace(model, card=model.card.model_copy(update={"recipe": recipe}))


@dataclass(eq=False)
class Trained:
    """A model, and what is known of it on this scan."""

    model: Model
    origin: str
    """A sentence on where it came from."""
    taught: object = None
    """The session's `lesson` when training began, if the model was trained here."""
    findings: Sequence[Finding] = ()
    match: Match | None = None
    matched_for: object = None
    """The session's `outlook` for which `match` holds."""

    def fits(self, recipe: Recipe) -> bool:
        return self.model.recipe.names == recipe.names

    def restyle(self, like: Recipe) -> None:
        self.model = with_recipe(self.model, restyled(self.model.recipe, like))


@dataclass(eq=False)
class Work:
    """The clicks and the paint are in `layers`, and nowhere else."""

    recipe: Recipe
    choices: Choices = field(default_factory=Choices)
    layers: dict[Role, Any] = field(default_factory=dict)
    borrowed: dict[Use, Loan] = field(default_factory=dict)
    """Labels layers of the user's own that training draws on."""
    trained: Trained | None = None
    previous: Trained | None = None
    run: Run | None = None
    result: Segmentation | None = None
    found_size: Triple | None = None
    """The voxel size that the scan came with. Any other is the user's."""
    looked_at: bool = False
    """Whether the scan's greys have been read once."""
    edition: int = 0
    """Counts the times that the scan's voxels were replaced."""
    folder: Path | None = None
    scan_file: Path | None = None
    """Where the saved project has its scan."""
    saved: Project | None = None
    """As it was last opened or saved."""
    recovery: Path | None = None
    autosaved: Project | None = None


WORK: WeakKeyDictionary[Any, Work] = WeakKeyDictionary()
