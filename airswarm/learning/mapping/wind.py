"""The wind as the readings report it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from airswarm.learning.mapping.samples import column, seconds_from

_SLOT_S = 30


@dataclass(frozen=True, eq=False)
class Wind:
    seconds: np.ndarray
    """(n,) rising, from the start of the window."""
    velocity: np.ndarray
    """(n, 2) m/s towards east and north: the mean of the reports at that time."""
    height_m: float | None = None
    """Of the anemometer, where the readings say."""

    @property
    def speed(self) -> float:
        """Of the mean velocity."""
        return float(np.hypot(*self.velocity.mean(axis=0)))

    @property
    def angle(self) -> float:
        """Where the mean wind blows to, in radians left of east."""
        east, north = self.velocity.mean(axis=0)
        return float(np.arctan2(north, east))


def towards(wind_dir: np.ndarray | float) -> np.ndarray:
    """Radians left of east to which a wind blows that comes from the compass bearing `wind_dir`."""
    return np.radians(270 - np.asarray(wind_dir))


def reported_wind(readings: pd.DataFrame, start: pd.Timestamp) -> Wind | None:
    speed, angle = column(readings, "wind_speed"), towards(column(readings, "wind_dir"))
    seconds = seconds_from(start, readings["time"])
    told = np.isfinite(speed + angle + seconds)
    if not told.any():
        return None
    reports = pd.DataFrame({"seconds": seconds, "east": speed * np.cos(angle), "north": speed * np.sin(angle)})[told]
    means = reports.groupby((seconds[told] - seconds[told].min()) // _SLOT_S).mean().to_numpy()
    heights_m = column(readings, "wind_height_m")[told]
    return Wind(means[:, 0], means[:, 1:], float(np.nanmedian(heights_m)) if np.isfinite(heights_m).any() else None)
