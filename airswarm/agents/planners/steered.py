"""The planner behind `airswarm.env`: it flies the course that a policy has set, and words a view as numbers."""

import numpy as np

from airswarm.agents.planners.view import View

SLOWEST_M_S = 0.5
SECTORS = 8
BEARINGS = np.array([[np.sin(angle), np.cos(angle)] for angle in np.arange(SECTORS) * 2 * np.pi / SECTORS])
"""(8, 2) unit vectors, clockwise from north."""
PROBE_RADII = np.array([1.5, 3, 4.5])  # how far ahead a sector is looked at, in coverage radii
LEVELS = 3
OWN_FEATURES = 9
FEATURES = OWN_FEATURES + 2 * SECTORS + LEVELS
STRONG_WIND_M_S, DECADES = 15.0, 2  # what a feature of 1 stands for


class Steered:
    """`action` (3,), from -1 to 1: shares of the cruising speed east and north, and a height from floor to ceiling."""

    def __init__(self) -> None:
        self.action, self.ahead_s = np.zeros(3), 60.0

    def route(self, view: View) -> np.ndarray:
        share = float(np.hypot(*self.action[:2]))
        heading = self.action[:2] / share if share else -view.downwind
        speed_m_s = max(SLOWEST_M_S, min(share, 1) * view.performance.cruise_m_s)
        xy = np.clip(view.position[:2] + heading * speed_m_s * self.ahead_s, -view.area.half_m, view.area.half_m)
        return np.array([[*xy, np.interp(self.action[2], [-1, 1], [view.floor_m, view.ceiling_m]), speed_m_s]])


def features(view: View, radius_m: float, height_m: float) -> np.ndarray:
    """(FEATURES,) from -1 to 1. A reading of the last window covers the air within `radius_m` and `height_m`."""
    half_m, position, (from_s, end_s) = view.area.half_m, view.position, view.window_s
    readings = view.readings
    recent = (view.now.to_datetime64() - readings["time"].to_numpy()) / np.timedelta64(1, "s") < end_s - from_s
    x, y, z, values = (readings[name].to_numpy()[recent] for name in ("x_m", "y_m", "height_m", view.species.name))
    levels = np.nan_to_num(np.log10(np.maximum(values / view.species.typical, 1e-3))) / DECADES

    probes = position[:2] + radius_m * BEARINGS[:, None] * PROBE_RADII[:, None]
    near = np.hypot(probes[..., :1] - x, probes[..., 1:] - y) < radius_m  # (sectors, probes, readings)
    inside = (np.abs(probes) <= half_m).all(axis=-1)
    unread = (inside & ~(near & (np.abs(z - position[2]) <= height_m)).any(axis=-1)).mean(axis=1)
    highest = np.where(near.any(axis=1), levels, 0).max(axis=1, initial=0)
    layers = np.abs(z - np.linspace(view.floor_m, view.ceiling_m, LEVELS)[:, None]) <= height_m
    unread_layers = (inside & ~(near & layers[:, None, None]).any(axis=-1)).mean(axis=(1, 2))

    here = np.flatnonzero(np.hypot(x - position[0], y - position[1]) < radius_m)
    hour_wh = view.performance.cruise_w
    own = [
        *position[:2] / half_m,
        np.interp(position[2], [view.floor_m, view.ceiling_m], [-1, 1]),
        view.airborne,
        view.energy_wh / hour_wh,
        view.t_s / end_s,
        *view.downwind * view.wind_speed / STRONG_WIND_M_S,
        levels[here[-1]] if here.size else 0,
    ]
    return np.concatenate([own, unread, highest, unread_layers]).clip(-1, 1).astype(np.float32)
