"""What the settings classes allow at each key, read from their annotations."""

import datetime
import types
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import get_annotations
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

DATES = (datetime.date, datetime.datetime)


@dataclass(frozen=True)
class Shape:
    """The alternatives of one annotation, with unions and `Annotated` taken apart."""

    options: tuple[Any, ...]

    @classmethod
    def of(cls, *annotations: Any) -> "Shape":
        return cls(tuple(option for annotation in annotations for option in _alternatives(annotation)))

    @property
    def fields(self) -> dict[str, FieldInfo]:
        models: list[type[BaseModel]] = [
            option for option in self.options if isinstance(option, type) and issubclass(option, BaseModel)
        ]
        return {name: field for model in models for name, field in model.model_fields.items()}

    @property
    def extra(self) -> list[Any]:
        """What a section allows under names of the user's choice, beside its `fields`."""
        annotations = [get_annotations(option) for option in self.options if isinstance(option, type)]
        return [get_args(own["__pydantic_extra__"])[1] for own in annotations if _is_open(own)]

    @property
    def choices(self) -> list[Any]:
        return [choice for option in self.options if get_origin(option) is Literal for choice in get_args(option)]

    def allows(self, *kinds: Any) -> bool:
        """Whether one of the alternatives is exactly one of these types; a choice counts as its own type."""
        own = [get_origin(option) or option for option in self.options] + [type(choice) for choice in self.choices]
        return any(kind in own for kind in (*kinds, Any))

    @property
    def is_list(self) -> bool:
        return self.allows(list, tuple, set, frozenset, Sequence)

    @property
    def is_open_mapping(self) -> bool:
        """Whether the user chooses the keys, as for named swarms."""
        return self.allows(dict, Mapping)

    @property
    def in_words(self) -> str:
        kinds = {
            ", ".join(map(str, self.choices)): self.choices,
            "true or false": bool in self.options,
            "a number": float in self.options,
            "a whole number": int in self.options and float not in self.options,
            "text": str in self.options,
            "a path": Path in self.options,
            "a date such as 2025-04-15": datetime.date in self.options,
            "a date and time such as 2025-04-15 09:00": datetime.datetime in self.options,
            "a list": self.is_list,
            "a section of keys": self.fields,
            "names with values": self.is_open_mapping,
        }
        return ", or ".join(kind for kind, allowed in kinds.items() if allowed)

    def child(self, key: str | int) -> "Shape":
        if key in self.fields:
            return Shape.of(self.fields[str(key)].annotation)
        inner = self.extra if isinstance(key, str) else []
        for option in self.options:
            origin, arguments = get_origin(option) or option, get_args(option) or (Any,)
            if option is Any or (origin in (dict, Mapping) and isinstance(key, str)):
                inner.append(arguments[-1])
            elif origin in (list, tuple, set, frozenset, Sequence) and isinstance(key, int):
                inner += [argument for argument in arguments if argument is not Ellipsis]
        return Shape.of(*inner)

    def keys(self) -> Iterator[tuple[str, ...]]:
        """Every key of every section below this one."""
        for name in self.fields:
            yield (name,)
            yield from ((name, *below) for below in self.child(name).keys())  # noqa: SIM118


def _is_open(annotations: dict[str, Any]) -> bool:
    return get_origin(annotations.get("__pydantic_extra__")) is dict


def _alternatives(annotation: Any) -> Iterator[Any]:
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif origin in (Union, types.UnionType):
        for option in get_args(annotation):
            yield from _alternatives(option)
    else:
        yield annotation
