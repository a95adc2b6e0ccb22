"""The six pollutants. Concentrations are in µg/m³ throughout, and arrays follow the order of `POLLUTANTS`."""

from typing import Literal, get_args

Pollutant = Literal["pm25", "pm10", "no2", "so2", "o3", "co"]
POLLUTANTS: tuple[Pollutant, ...] = get_args(Pollutant)
LABELS = {"pm25": "PM2.5", "pm10": "PM10", "no2": "NO₂", "so2": "SO₂", "o3": "O₃", "co": "CO"}
MOLAR_MASS_G = {"no2": 46.0055, "so2": 64.064, "o3": 47.998, "co": 28.010}


def ug_m3_per_ppb(gas: str, temperature_c: float = 25.0) -> float:
    """The mass concentration of one ppb of an ideal gas, at one atmosphere."""
    molar_volume_l = 8.314462618 * (temperature_c + 273.15) / 101.325
    return MOLAR_MASS_G[gas] / molar_volume_l


def plain_name(word: str) -> str:
    """`pm25` for PM2.5, pm2_5, PM₂.₅ and the like."""
    return "".join(filter(str.isalnum, word.lower())).translate(str.maketrans("₂₃₅", "235"))
