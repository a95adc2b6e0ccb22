"""From a file's units to the tidy table's."""

import math

from airswarm.environment.pollutants import MOLAR_MASS_G, POLLUTANTS, ug_m3_per_ppb
from airswarm.environment.readers.vocabulary import TABLE

_MASS = {"µg/m³": 1.0, "mg/m³": 1e3, "ng/m³": 1e-3}
_PPB = {"ppb": 1.0, "pphm": 10.0, "ppm": 1e3}
_SCALES = {
    "m/s": {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600},
    "deg": {"deg": 1.0, "rad": 180 / math.pi},
    "°C": {"°C": 1.0, "°F": 5 / 9, "K": 1.0},
    "%": {"%": 1.0},
    "hPa": {"hPa": 1.0, "Pa": 0.01, "kPa": 10.0, "mmHg": 1.333224, "inHg": 33.86389},
    "mm": {"mm": 1.0, "in": 25.4},
    "m": {"m": 1.0, "ft": 0.3048, "km": 1e3},
}
_ZEROS = {"°F": 32.0, "K": 273.15}
LENGTHS = ("height_m", "altitude", "x_m", "y_m", "end_x_m", "end_y_m", "end_height_m", "wind_height_m")


def tidy_unit(quantity: str) -> str:
    if quantity in POLLUTANTS:
        return "µg/m³"
    return "m" if quantity in LENGTHS else TABLE["quantities"][quantity].get("unit", "")


def scales(quantity: str) -> dict[str, float]:
    """The units that `quantity` may come in, each with its size in the tidy unit. Gases are taken at 25 °C."""
    if quantity in MOLAR_MASS_G:
        return _MASS | {unit: ppb * ug_m3_per_ppb(quantity) for unit, ppb in _PPB.items()}
    return _MASS if quantity in POLLUTANTS else _SCALES.get(tidy_unit(quantity), {"": 1.0})


def zero(unit: str) -> float:
    """The reading in `unit` at which the tidy unit reads 0."""
    return _ZEROS.get(unit, 0.0)
