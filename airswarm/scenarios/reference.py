"""Text made from the settings classes: a commented scenario, the reference page and the JSON schema.

`python -m airswarm.scenarios.reference docs` writes the last two.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, to_jsonable_python

from airswarm.scenarios.document import write_yaml
from airswarm.scenarios.schema import Scenario
from airswarm.scenarios.shapes import Shape

_COMMENT_COLUMN = 34
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
_INTRODUCTION = """\
# Scenario reference

<!-- Written from the settings classes by `python -m airswarm.scenarios.reference docs`. -->

A scenario is a YAML 1.2 file, so `NO` is text and `1e-3` is a number. Every key is optional. `airswarm init city`
writes one to start from, and [scenario.schema.json](scenario.schema.json) gives editors the same keys.

- Paths in a file count from that file's folder; those given by `--set` count from the working folder.
- `--set KEY=VALUE` takes a dotted key and a YAML value. An item of a list goes by its `name` or its number from 0, and
  the next free number adds one: `--set sources.0.rate_g_s=5`, `--set uavs.swarms.east.count=3`.
- A section given in part keeps its other defaults. `null` turns off what is optional.
- Unknown and repeated keys, wrong types (`true` is not 1, `"3"` is not 3) and impossible values are refused, with the
  line. So are files over 250 kB, 20 levels or 50,000 values with their aliases written out.
"""


def commented_scenario(given: dict[str, Any]) -> str:
    """YAML that says what `given` says, with every other key commented out at its default."""
    head = "# Keys that are commented out show their defaults. Remove the # to change one.\n"
    return head + "\n".join(_lines(Shape.of(Scenario), given, None, "", True)) + "\n"


def reference_page() -> str:
    return "\n".join([_INTRODUCTION, *_tables(Shape.of(Scenario), None, "", "")])


def json_schema() -> str:
    schema = Scenario.model_json_schema(schema_generator=_AsWritten)
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


class _AsWritten(GenerateJsonSchema):
    """Allows what the loader takes besides the long form, or an editor would mark the built-in files as wrong."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        section = super().model_schema(schema)
        if schema["cls"] is Scenario:
            return section
        alone = [section["properties"][name] for name in ("path", "preset") if name in section["properties"]]
        if "required" not in section:
            section["type"] = ["object", "null"]  # a heading whose keys are all commented out
        return {"anyOf": [section, *alone]} if alone else section

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        return {"type": "string"}  # JSON Schema's date-time must have a zone, and `start` must not


def _ordered(shape: Shape) -> dict[str, FieldInfo]:
    """Plain keys before sections, led by those that say what the file is."""
    first = ["format", "name", "description", "seed"]

    def position(name: str) -> tuple[bool, int]:
        return _is_section(shape.child(name)), first.index(name) if name in first else len(first)

    return {name: shape.fields[name] for name in sorted(shape.fields, key=position)}


def _is_section(shape: Shape) -> bool:
    return bool(shape.fields) and not shape.choices


def _default(name: str, field: FieldInfo, section: BaseModel | None) -> Any:
    if section is not None:
        return getattr(section, name)
    return None if field.is_required() else field.get_default(call_default_factory=True)


def _spelled(value: Any) -> str:
    def bare(item: Any) -> Any:
        if isinstance(item, BaseModel):
            item = item.model_dump(exclude_unset=True)
        if isinstance(item, dict):
            return {name: bare(inner) for name, inner in item.items()}
        if isinstance(item, list | tuple):
            return [bare(inner) for inner in item]
        return int(item) if isinstance(item, float) and item.is_integer() else to_jsonable_python(item)

    return write_yaml(bare(value), flow=True)


def _meaning(field: FieldInfo, shape: Shape) -> str:
    own = next((option.__doc__ for option in shape.options if Shape.of(option).fields), None)
    return " ".join((field.description or own or "").partition("\n\n")[0].split())


def _lines(shape: Shape, given: dict[str, Any], section: BaseModel | None, indent: str, live: bool) -> Iterator[str]:
    """`live` is false inside a section that is turned off, where a bare heading would turn it on."""
    for name, field in _ordered(shape).items():
        inner, default, value = shape.child(name), _default(name, field, section), given.get(name)
        meaning = _meaning(field, inner)
        if not all(str(choice) in meaning for choice in inner.choices) and len(inner.choices) > 1:
            meaning += f" ({', '.join(map(str, inner.choices))})"

        def line(text: str, active: bool, comment: str = meaning) -> str:
            return f"{indent}{'' if active else '# '}{text}".ljust(_COMMENT_COLUMN - 1) + f" # {comment}"

        if _is_section(inner) and (name not in given or isinstance(value, dict)):
            on = live and (default is not None or value is not None)
            if on and not value and inner.allows(type(None)):
                # Under a heading with no keys, the section would be read as null.
                key, first = next(iter(_ordered(inner).items()))
                value = {key: _default(key, first, default)}
            yield from [""] * (not indent)
            yield line(f"{name}:", live)
            yield from _lines(inner, value or {}, default, f"{indent}  ", on)
        elif value and isinstance(value, list | dict) and inner.child(0 if isinstance(value, list) else "").fields:
            yield line(f"{name}:", True)
            if isinstance(value, list):
                yield from (f"{indent}  - {_spelled(item)}" for item in value)
            else:
                yield from (f"{indent}  {_spelled(key)}: {_spelled(item)}" for key, item in value.items())
        else:
            yield line(f"{name}: {_spelled(given.get(name, default))}", name in given)
    yield from (f"{indent}{_spelled(name)}: {_spelled(given[name])}" for name in given if name not in shape.fields)


def _tables(shape: Shape, section: BaseModel | None, path: str, meaning: str) -> Iterator[str]:
    yield f"## {f'`{path}`' if path else 'Top level'}\n"
    yield from [f"{meaning}\n"] * bool(meaning)
    yield "| Key | Default | Allowed | Meaning |\n|---|---|---|---|"
    below = []
    for name, field in _ordered(shape).items():
        inner, default = shape.child(name), _default(name, field, section)
        key, meaning = f"{path}.{name}".lstrip("."), _meaning(field, inner)
        if _is_section(inner):
            below.append((inner, default, key, meaning + " Off unless given." * (default is None)))
            continue
        for suffix, item in (("", inner), (".N", inner.child(0)), (".NAME", inner.child(""))):
            if item.fields and not item.fields.keys() <= shape.fields.keys():
                below.append((item, None, key + suffix, " ".join(str(item.options[-1].__doc__).split())))
        bounds = [
            f"{sign} {getattr(rule, bound):,}"
            for rule in field.metadata
            for bound, sign in _BOUNDS.items()
            if getattr(rule, bound, None) is not None
        ]
        shown = "required" if field.is_required() else f"`{_spelled(default)}`"
        cells = [f"`{name}`", shown, ", ".join([inner.in_words, *bounds]), meaning]
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    if shape.extra:
        own = shape.child("")
        below.append((own, None, f"{path}.NAME", str(own.options[0].__doc__)))
    yield ""
    for entry in below:
        yield from _tables(*entry)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "scenario-reference.md").write_text(reference_page(), encoding="utf-8")
    (folder / "scenario.schema.json").write_text(json_schema(), encoding="utf-8")
