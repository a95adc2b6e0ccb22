"""Where the sun stands, and how much of it reaches the ground."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

# Spencer's Fourier coefficients, in radians: the constant, then the cosine and sine of each harmonic of the year.
_DECLINATION = [0.006918, -0.399912, 0.070257, -0.006758, 0.000907, -0.002697, 0.00148]
_EQUATION_OF_TIME = [0.000075, 0.001868, -0.032077, -0.014615, -0.040849]
_EQUINOX_DEPTH_M, _EQUINOX_NOON_W_M2 = 1500, 900  # a twelve-hour day with this much sun at noon mixes this deep
_COLLAPSE_SHARE = 0.12  # of the day, at its end
_CLOUD_LOSS, _CLOUD_EXPONENT = 0.75, 3.4
_TURBIDITY_A1_W_M2, _TURBIDITY_A2_W_M2 = 990, 30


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
        declination = terms @ _DECLINATION
        equation_of_time = terms[..., :5] @ _EQUATION_OF_TIME
        return declination, (self.solar_h(t_s) * np.pi / 12 + equation_of_time) % (2 * np.pi) - np.pi

    def position(self, t_s: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Zenith angle, and azimuth clockwise from north, in degrees."""
        (declination, hour), lat = self.angles(t_s), np.radians(self.lat)
        up = np.sin(lat) * np.sin(declination) + np.cos(lat) * np.cos(declination) * np.cos(hour)
        north = np.cos(lat) * np.sin(declination) - np.sin(lat) * np.cos(declination) * np.cos(hour)
        east = -np.cos(declination) * np.sin(hour)
        return np.degrees(np.arccos(np.clip(up, -1, 1))), np.degrees(np.arctan2(east, north)) % 360

    def convective_height_m(self, t_s: ArrayLike, cloud: float) -> np.ndarray:
        """The convective boundary layer. It grows by encroachment, with the root of the day's heat, until dusk."""
        (declination, hour), lat = self.angles(t_s), np.radians(self.lat)
        sunset = np.arccos(np.clip(-np.tan(lat) * np.tan(declination), -1, 0.9999))
        day_gone = np.clip((hour + sunset) / (2 * sunset), 0, 1)
        whole_day = (
            sunshine_w_m2(np.degrees(np.abs(lat - declination)), cloud) / _EQUINOX_NOON_W_M2 * sunset / (np.pi / 2)
        )
        lasting = np.clip((1 - day_gone) / _COLLAPSE_SHARE, 0, 1)
        return _EQUINOX_DEPTH_M * np.sqrt(whole_day) * np.sin(np.pi * day_gone / 2) * lasting


def cloud_transmission(cloud: float) -> float:
    """The share of sunlight that passes a partly clouded sky (Kasten and Czeplak 1980)."""
    return 1 - _CLOUD_LOSS * cloud**_CLOUD_EXPONENT


def sunshine_w_m2(zenith_deg: ArrayLike, cloud: float) -> np.ndarray:
    """Global irradiance on level ground (Holtslag and van Ulden 1983): a₁ cos(zenith) - a₂ under a clear sky."""
    clear_w_m2 = _TURBIDITY_A1_W_M2 * np.cos(np.radians(zenith_deg)) - _TURBIDITY_A2_W_M2
    return np.maximum(clear_w_m2, 0) * cloud_transmission(cloud)
