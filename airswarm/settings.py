"""The base of every part's settings class."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from airswarm.errors import InputError

_SINGULAR = {"pollutants": "pollutant", "thresholds": "threshold"}


class Settings(BaseModel):
    """Frozen and strict about names. The docstring under a field is its text in the scenario reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def from_options(cls, given: Mapping[str, Any], examples: Mapping[str, str] | None = None) -> Self:
        """From a command's options, of which None is left at its default. A bad one raises an error that names it."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
        name = str(fault["loc"][0])
        if name not in cls.model_fields:
            raise InputError(f"'{name}' is not an option. Choose from: {', '.join(cls.model_fields)}.")
        option = "--" + _SINGULAR.get(name, name).replace("_", "-")
        cause = fault["msg"].removeprefix("Value error, ").replace("Input should", f"'{fault['input']}' should")
        example = f" Write it as {option} {examples[name]}" if examples and name in examples else ""
        raise InputError(f"{option}: {cause.rstrip('.')}{'.' * (not cause.endswith('?'))}{example}")
