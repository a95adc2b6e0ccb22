"""The base of every part's settings class."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Frozen and strict about names. The docstring under a field is its text in the scenario reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
