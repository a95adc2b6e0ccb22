"""A steady wind as users state it: SPEED@FROM."""

import math
import re

from airswarm.errors import InputError

StatedWind = str | tuple[float, float]
_NUMBER = r"\s*([-+−]?\d+(?:\.\d*)?)\s*"


def parse_wind(wind: StatedWind) -> tuple[float, float]:
    """The speed in m/s and the degrees that the wind comes from, from a pair or from text such as `3.5@270`."""
    text = wind if isinstance(wind, str) else "@".join(f"{value:f}" for value in wind)
    match = re.fullmatch(rf"{_NUMBER}(?:m/s)?\s*@{_NUMBER}°?\s*", text)
    speed_m_s, from_deg = (float(group.replace("−", "-")) for group in match.groups()) if match else (math.nan,) * 2
    if not (speed_m_s >= 0 and 0 <= from_deg <= 360):
        raise InputError(f"--wind is '{text}'. Give m/s and the degrees that it comes from, such as 3.5@270.")
    return speed_m_s, from_deg
