"""`--set KEY=VALUE`: changes to a document, by dotted keys."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from airswarm.errors import InputError, suggest
from airswarm.scenarios.checking import checked, is_known, unknown_key
from airswarm.scenarios.document import Document, Key, dotted, parse_document
from airswarm.scenarios.shapes import Shape

Changes = Mapping[str, Any] | Sequence[str]


def plain(value: Any) -> Any:
    """Python values as a file would give them: mappings, lists and built-in numbers."""
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_unset=True)
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def apply_changes(document: Document, changes: Changes, root: Shape) -> None:
    """Change the document in place. Paths count from the working folder; a mapping changes only the keys it has."""
    if isinstance(changes, Mapping):
        for name, value in changes.items():
            _apply(document, name, plain(value), root, typed=False)
        return
    for change in [changes] if isinstance(changes, str) else changes:
        name, equals, text = change.partition("=")
        if not equals or not name.strip():
            raise InputError(f"--set {change[:60]}: write it as KEY=VALUE, such as --set uavs.count=4")
        _apply(document, name.strip(), text.strip(), root, typed=True)


def _apply(document: Document, name: str, value: Any, root: Shape, typed: bool) -> None:
    option = f"--set {name}"
    holder, shape, key = document.data, root, Key()
    parts = re.sub(r"\[(\w+)\]", r".\1", name).split(".")
    for count, part in enumerate(parts, 1):
        step = _step(holder, shape, part, f"{option}:", key, root)
        field = shape.fields.get(part)
        key, shape = (*key, step), shape.child(step)
        if step == len(holder):
            holder.append(None)
        current = holder.get(step) if isinstance(holder, dict) else holder[step]
        if count < len(parts):
            if current is None and field and isinstance(field.default, list | tuple):
                current = plain(field.default)
            if isinstance(current, str) and "preset" in shape.fields:
                current = {"preset": current}
            if not isinstance(current, dict | list):
                current = [] if shape.is_list and not shape.fields else {}
            document.places.setdefault(key, option)
            holder[step] = current
            holder = current
    if typed:
        value = _typed_value(value, shape, option)
    change = Document(places={key: option})
    if isinstance(current, str) and isinstance(value, dict) and "preset" in shape.fields:
        current = {"preset": current}
    holder[step] = _merged(document, current, checked(change, value, shape, key, Path.cwd(), root), key, option)


def _step(holder: Any, shape: Shape, part: str, option: str, key: Key, root: Shape) -> str | int:
    """The key or position that `part` names inside `holder`. An item of a list goes by its number or its name."""
    if isinstance(holder, list):
        names = [str(item.get("name")) if isinstance(item, dict) and "name" in item else None for item in holder]
        if part in names:
            return names.index(part)
        if part.isdecimal() and len(part) < 9 and int(part) <= len(holder):
            return int(part)
        valid = [*filter(None, names), *map(str, range(len(holder) + 1))]
        raise InputError(f"{option} {dotted(key)} has no item {part!r}. {suggest(part, valid)}")
    if part and is_known(part, holder.get(part), shape):
        return part
    if not shape.fields:
        raise InputError(f"{option} {dotted(key)} has no keys under it. Set {dotted(key)} itself.")
    raise InputError(f"{option} {unknown_key(part, shape, root)}")


def _typed_value(text: str, shape: Shape, option: str) -> Any:
    """YAML, except that where only text will do it is taken as typed: 007 and `a #1.csv` stay whole."""
    only_text = shape.allows(str, Path) and not shape.allows(int, float, bool) and not shape.fields
    if only_text and text and text != "null" and text[0] not in "[\"'":
        return text
    return parse_document(text, option, numbered=False).data


def _merged(document: Document, current: Any, value: Any, key: Key, option: str) -> Any:
    if isinstance(current, dict) and isinstance(value, dict) and value:
        return current | {n: _merged(document, current.get(n), v, (*key, n), option) for n, v in value.items()}
    document.places = {old: place for old, place in document.places.items() if old[: len(key)] != key}
    document.places[key] = option
    return value
