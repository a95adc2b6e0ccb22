"""Where the sun stands, and how much of it reaches the ground."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Sun:
    """The sun over one place, by Spencer's (1971) series. Times are seconds from `start`, a local time."""

    start: datetime
    utc_offset_h: float
    lat: float
    lon: float

    def clock_h(self, t_s: ArrayLike) -> np.ndarray:
        """Hours on the local clock since the midnight before `start`."""
        return self.start.hour + self.start.minute / 60 + (self.start.second + np.asarray(t_s)) / 3600

    def solar_h(self, t_s: ArrayLike) -> np.ndarray:
        """The time of day by the sun, 0 to 24, leaving out the equation of time."""
        return (self.clock_h(t_s) - self.utc_offset_h + self.lon / 15) % 24

    def angles(self, t_s: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Declination and hour angle (-π to π, 0 at noon), in radians."""
        days = self.start.timetuple().tm_yday - 1 + (self.clock_h(t_s) - self.utc_offset_h - 12) / 24
        year = 2 * np.pi * days / 365
        terms = np.stack([np.ones_like(year), *(f(n * year) for n in (1, 2, 3) for f in (np.cos, np.sin))], axis=-1)
        declination = terms @ [0.006918, -0.399912, 0.070257, -0.006758, 0.000907, -0.002697, 0.00148]
        equation_of_time = terms[..., :5] @ [0.000075, 0.001868, -0.032077, -0.014615, -0.040849]
        return declination, (self.solar_h(t_s) * np.pi / 12 + equation_of_time) % (2 * np.pi) - np.pi

    def position(self, t_s: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Zenith angle, and azimuth clockwise from north, in degrees."""
        (declination, hour), lat = self.angles(t_s), np.radians(self.lat)
        up = np.sin(lat) * np.sin(declination) + np.cos(lat) * np.cos(declination) * np.cos(hour)
        north = np.cos(lat) * np.sin(declination) - np.sin(lat) * np.cos(declination) * np.cos(hour)
        east = -np.cos(declination) * np.sin(hour)
        return np.degrees(np.arccos(np.clip(up, -1, 1))), np.degrees(np.arctan2(east, north)) % 360

    def convective_height_m(self, t_s: ArrayLike, cloud: float) -> np.ndarray:
        """The depth of air that the sun has stirred: it grows with the root of the day's heat and ends at dusk."""
        (declination, hour), lat = self.angles(t_s), np.radians(self.lat)
        sunset = np.arccos(np.clip(-np.tan(lat) * np.tan(declination), -1, 0.9999))
        day_gone = np.clip((hour + sunset) / (2 * sunset), 0, 1)
        whole_day = sunshine_w_m2(np.degrees(np.abs(lat - declination)), cloud) / 900 * sunset / (np.pi / 2)
        return 1500 * np.sqrt(whole_day) * np.sin(np.pi * day_gone / 2) * np.clip((1 - day_gone) / 0.12, 0, 1)


def cloud_transmission(cloud: float) -> float:
    """The share of sunlight that passes a partly clouded sky (Kasten and Czeplak 1980)."""
    return 1 - 0.75 * cloud**3.4


def sunshine_w_m2(zenith_deg: ArrayLike, cloud: float) -> np.ndarray:
    """Sunlight on level ground (Holtslag and van Ulden 1983)."""
    return np.maximum(990 * np.cos(np.radians(zenith_deg)) - 30, 0) * cloud_transmission(cloud)
