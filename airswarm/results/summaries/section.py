"""A part of a summary: typed attributes for our code, and the dictionary of `summary.json` for everyone."""

from collections.abc import Mapping
from copy import copy
from functools import cache, partial
from inspect import get_annotations
from typing import Any, Self, dataclass_transform, get_args, get_origin, get_type_hints


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Section(dict[str, Any]):
    """Declare fields as in a dataclass. `summary.map.rmse` is then `summary["map"]["rmse"]`.

    Only the keys that were given are stored, declared or not, so a summary of any release is read and written back
    as it was. A field that was not given reads as its default.
    """

    def __init_subclass__(cls) -> None:
        for name in get_annotations(cls):
            setattr(cls, name, property(partial(_field, name=name, default=vars(cls).get(name))))

    def __init__(self, **values: Any) -> None:
        hints = _hints(type(self))
        super().__init__({name: _typed(hints.get(name), value) for name, value in values.items()})

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From plain data, such as JSON, at every depth."""
        return values if isinstance(values, cls) else cls(**values)

    def given(self) -> dict[str, Any]:
        """The keys that are not null."""
        return {name: value for name, value in self.items() if value is not None}

    def dotted(self) -> dict[str, Any]:
        """Every single value by its dotted key, such as `map.rmse`. Lists are left out."""
        return _dotted(self, "")


_hints = cache(get_type_hints)


def _field(section: Section, name: str, default: Any) -> Any:
    value = section.get(name)
    return copy(default) if value is None else value


def _typed(hint: Any, value: Any) -> Any:
    if isinstance(value, Mapping) and get_origin(hint) is dict:
        return {key: _typed(get_args(hint)[1], each) for key, each in value.items()}
    if isinstance(value, list) and get_origin(hint) is list:
        return [_typed(get_args(hint)[0], each) for each in value]
    if isinstance(value, Mapping):
        for option in (hint, *get_args(hint)):
            if isinstance(option, type) and issubclass(option, Section):
                return option.of(value)
    return value


def _dotted(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            row |= _dotted(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            row[prefix + name] = value
    return row


class Summary(Section):
    """What every summary starts with."""

    format: int = 1
    kind: str = ""
    """The command that wrote it."""
    versions: dict[str, str] = {}
    notes: list[str] = []
