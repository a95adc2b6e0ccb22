import numpy as np
import pandas as pd
import pytest

from airswarm.environment.dispersion import briggs_sigmas

START = pd.Timestamp("2025-06-01 09:00")


class Town:
    """Textbook plumes over a plain background, in a steady 3 m/s wind, and ways to measure them."""

    start = START
    window = START, START + pd.Timedelta(minutes=30)

    def __init__(self, sources=((-600, -300, 40, 8), (-300, 450, 25, 5)), wind_dir=270):
        self.sources = pd.DataFrame(sources, columns=["x_m", "y_m", "height_m", "rate_g_s"], dtype=float)
        self.wind_dir = wind_dir

    def air(self, points):
        angle = np.radians(270 - self.wind_dir)
        total = np.full(len(points), 30.0)
        for x, y, height, rate in self.sources.to_numpy():
            offset = (points[:, 0] - x + 1j * (points[:, 1] - y)) * np.exp(-1j * angle)
            across, up = np.hypot(briggs_sigmas(offset.real.clip(0), "D", "urban"), 6)
            vertical = sum(np.exp(-((points[:, 2] + side * height) ** 2) / (2 * up**2)) for side in (1, -1))
            speed = 3 * (max(height, 10) / 10) ** 0.2
            peak = rate * 1e6 / (2 * np.pi * speed * across * up)
            total += (offset.real > 0) * peak * np.exp(-(offset.imag**2) / (2 * across**2)) * vertical
        return total

    def table(self, device, points, seconds, seed=0, **columns):
        rng = np.random.default_rng(seed)
        value = self.air(points) * rng.normal(1, 0.04, len(points)) + rng.normal(0, 1, len(points))
        place = dict(zip(("x_m", "y_m", "height_m"), points.T, strict=True))
        wind = {"wind_speed": 3.0, "wind_dir": self.wind_dir}
        time = START + pd.to_timedelta(seconds, unit="s")
        return pd.DataFrame({"time": time, "device": device, **place, "pm25": value, **wind, **columns})

    def flights(self):
        """Twelve crossings from south to north, one drone each."""
        along = np.linspace(-1000, 1000, 45)
        lines = zip(np.linspace(-900, 900, 12), [30, 90, 50, 20] * 3, strict=True)
        parts = [
            self.table(f"uav-{k}", np.column_stack(np.broadcast_arrays(x, along, z)), 130 * k + 5 * np.arange(45), k)
            for k, (x, z) in enumerate(lines)
        ]
        return pd.concat(parts, ignore_index=True)

    def probes(self, count=1500):
        return np.random.default_rng(1).uniform([-1000, -1000, 0], [1000, 1000, 120], (count, 3))


@pytest.fixture(scope="session")
def make_town():
    return Town


@pytest.fixture(scope="session")
def town():
    return Town()


@pytest.fixture(scope="session")
def network():
    """Ten days of 16 stations: a common level, a lasting slope from west to east, drifting districts and noise."""
    rng = np.random.default_rng(0)
    xy, hours = rng.uniform(-15_000, 15_000, (16, 2)), np.arange(240)
    level = 4 + 0.7 * np.sin(hours / 17) + 0.3 * np.sin(hours / 3.8)
    districts = 0.15 * np.sin(xy[:, 1] / 7000 + hours[:, None] / 5)
    values = np.exp(level[:, None] + xy[:, 0] / 50_000 + districts + rng.normal(0, 0.05, (240, 16)))
    return pd.DataFrame(
        {
            "time": np.repeat(START + pd.to_timedelta(hours, unit="h"), 16),
            "device": np.tile([f"s{k}" for k in range(16)], 240),
            "x_m": np.tile(xy[:, 0], 240),
            "y_m": np.tile(xy[:, 1], 240),
            "pm25": values.ravel(),
        }
    )
