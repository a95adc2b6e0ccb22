"""Readers of real files. The functions are imported on first use, so that the options stay light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from airswarm.environment.readers.options import ReadOptions, read_options

if TYPE_CHECKING:
    from airswarm.environment.readers.points import read_points, read_table
    from airswarm.environment.readers.readings import Reading, read_readings

_MODULES = {"Reading": "readings", "read_readings": "readings", "read_points": "points", "read_table": "points"}
__all__ = ["ReadOptions", "Reading", "read_options", "read_points", "read_readings", "read_table"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
