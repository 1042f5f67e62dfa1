"""What every table of a recipe shares."""

from pydantic import BaseModel, ConfigDict


class Table(BaseModel):
    """Frozen, so that background work can hold a snapshot. A field's docstring is its tooltip and its documentation."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
