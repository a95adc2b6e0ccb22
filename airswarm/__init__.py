"""Aerial-ground air-quality sensing. Every command is also a function here, imported on first use."""

from importlib import import_module
from typing import Any

from airswarm.errors import InputError

__version__ = "0.1.0"

_MODULES = {
    **{
        name: name
        for name in ("run", "init", "view", "sweep", "study", "size", "read", "map", "plan", "forecast", "aqi")
    },
    "vision_train": "vision",
    "vision_predict": "vision",
}
__all__ = ["InputError"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'airswarm' has no attribute {name!r}")
    return getattr(import_module(f"airswarm.api.{_MODULES[name]}"), name)
