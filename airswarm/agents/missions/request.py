"""What a field team asks for, read from their options and checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from airswarm.agents.fleet.rehearsal import SteadyWind
from airswarm.agents.flight.aircraft import AIRCRAFT, Aircraft
from airswarm.agents.flight.settings import UavSettings
from airswarm.agents.missions.autopilot import TOP_SPEED_M_S
from airswarm.agents.missions.settings import (
    CURTAIN,
    DJI_MODELS,
    FIRMWARES,
    FLAT,
    HIGHEST_M,
    MAX_BATTERIES,
    MAX_DWELL_S,
)
from airswarm.environment.stated_wind import parse_wind
from airswarm.errors import InputError, suggest
from airswarm.text import decode

_NUMBER = r"\s*([-+−]?\d+(?:\.\d*)?)\s*"
_OPTIONS = {
    "count": "--uavs",
    "max_sorties": "--batteries",
    "payload_kg": "--payload",
    "floor_m": "--floor",
    "ceiling_m": "--ceiling",
    "range_m": "--range",
    "battery_wh": "--battery-wh",
    "reserve": "--reserve",
}


@dataclass(frozen=True)
class Request:
    """What is asked for besides the fleet."""

    home: tuple[float, float]
    wind: SteadyWind
    terrain: str | Path | None
    ground_m: float | None
    osm: str | Path | None
    no_fly: tuple[Path, ...]
    curtain: bool
    downwind_m: float | None
    dwell_s: float
    dji: str
    firmware: str | None
    seed: int

    def __post_init__(self) -> None:
        ranges = {
            "--dwell": (self.dwell_s, 0, MAX_DWELL_S),
            "--downwind": (self.downwind_m, 5, 2000),
            "--ground-m": (self.ground_m, -430, 6000),
        }
        for option, (value, least, most) in ranges.items():
            if value is not None and not least <= value <= most:
                raise InputError(f"{option} is {value:g}. Give it from {least:g} to {most:g}.")
        for option, name, names in (("--dji", self.dji, DJI_MODELS), ("--firmware", self.firmware, FIRMWARES)):
            if name is not None and name not in names:
                raise InputError(f"{option} '{name}' is not known. {suggest(name, names)}")
        if self.downwind_m is not None and not self.curtain:
            raise InputError(f"--downwind places a curtain. Add --planner {CURTAIN}.")
        if self.ground_m is not None and self.elevation_file:
            raise InputError(
                "--ground-m is the elevation of level ground. Give it with --terrain flat, or leave it out."
            )

    @property
    def elevation_file(self) -> Path | None:
        return None if self.terrain is None or str(self.terrain).lower() == FLAT else Path(self.terrain)


def read_home(home: str | tuple[float, float]) -> tuple[float, float]:
    """Latitude and longitude, from a pair or from text as maps copy it."""
    text = home if isinstance(home, str) else ",".join(f"{value:f}" for value in home)
    match = re.fullmatch(rf"\s*\(?{_NUMBER}°?[,; ]{_NUMBER}°?\)?\s*", text)
    lat, lon = (float(group.replace("−", "-")) for group in match.groups()) if match else (np.nan, np.nan)
    if not (abs(lat) <= 85 and abs(lon) <= 180):
        raise InputError(f"--home is '{text}'. Give latitude, then longitude, in degrees, such as 30.27,120.15.")
    return lat, lon


def read_wind(wind: str | tuple[float, float]) -> SteadyWind:
    """The wind at 10 m. It is carried upwards as over a city, where it strengthens most."""
    return SteadyWind(*parse_wind(wind), "urban")


def read_aircraft(aircraft: str | Path | Mapping[str, Any]) -> Aircraft:
    """A preset by its name, or the figures in a mapping or a YAML file."""
    if isinstance(aircraft, str) and aircraft in AIRCRAFT:
        return AIRCRAFT[aircraft]
    where = "aircraft" if isinstance(aircraft, Mapping) else str(aircraft)
    if not (isinstance(aircraft, Mapping) or Path(aircraft).is_file()):
        raise InputError(f"--aircraft '{aircraft}' is neither a preset nor a YAML file. {suggest(where, AIRCRAFT)}")
    try:
        if not isinstance(aircraft, Mapping):
            aircraft = YAML(typ="safe", pure=True).load(decode(Path(aircraft).read_bytes(), where)[0])
        return Aircraft.model_validate(aircraft)
    except YAMLError as error:
        raise InputError(f"{where} is not YAML: {error}") from error
    except ValidationError as error:
        raise InputError(f"{where}: {_explain(error)}. Its keys are {', '.join(Aircraft.model_fields)}.") from error


def fleet_settings(**keys: Any) -> UavSettings:
    """The settings, with any fault named by its command-line option."""
    for key, least, most in (("count", 1, 50), ("max_sorties", 1, MAX_BATTERIES), ("ceiling_m", 5, HIGHEST_M)):
        if not least <= keys[key] <= most:
            raise InputError(f"{_OPTIONS[key]} is {keys[key]:g}. Give it from {least} to {most:g}.")
    try:
        return UavSettings(**keys, speed_limit_m_s=TOP_SPEED_M_S)
    except ValidationError as error:
        raise InputError(re.sub(r"\w+", lambda word: _OPTIONS.get(word[0], word[0]), _explain(error)) + ".") from error


def _explain(error: ValidationError) -> str:
    return "; ".join(
        ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")]) for fault in error.errors()
    )
