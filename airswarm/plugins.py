"""Choosing a planner, mapper, aggregator or model by its name or as `module:Class`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from airswarm.errors import InputError, suggest


def load_plugin(name: str, built_in: Mapping[str, str]) -> Any:
    """The object that `name` stands for. `built_in` maps short names to `module:Class`.

    A user's module may be installed or lie under the working folder.
    """
    if name in built_in:
        return resolve_name(built_in[name])
    if ":" not in name:
        raise InputError(f"'{name}' is not built in, nor of the form module:Class. {suggest(name, built_in)}")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load '{name}': {error}. Install the module or run from its folder.") from error
