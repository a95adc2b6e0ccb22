"""How fast autopilots fly a mission on their factory settings, and the energy that this takes.

Every sortie is written for all of them, so each figure is the slowest among ArduPilot, PX4 and DJI.
"""

import numpy as np

from airswarm.agents.flight.aircraft import Aircraft
from airswarm.agents.flight.performance import Performance, Wind
from airswarm.agents.flight.rules import ELECTRONICS_W

TOP_SPEED_M_S = 12.0  # PX4's MPC_XY_VEL_MAX
CLIMB_M_S, DESCENT_M_S = 2.5, 1.5  # ArduPilot's WPNAV_SPEED_UP and WPNAV_SPEED_DN
_LANDING_M_S, _LANDING_FROM_M = 0.5, 10.0  # its LAND_SPEED and LAND_ALT_LOW
_ACCELERATION_M_S2 = 2.5  # its WPNAV_ACCEL
_PAUSES_S = 10.0  # to spool up, and to wait over the pad before landing
_SETTLING_S = 1.0  # at each waypoint
_SLOWEST_M_S = 1.0
# The standard atmosphere's density is (1 - h / 44,331 m)^4.256 of that at sea level.
_ATMOSPHERE_M, _DENSITY_EXPONENT = 44_331.0, 4.256


def under_autopilot(aircraft: Aircraft) -> Aircraft:
    rates = {"climb_m_s": min(aircraft.climb_m_s, CLIMB_M_S), "descent_m_s": min(aircraft.descent_m_s, DESCENT_M_S)}
    return aircraft.model_copy(update=rates)


def leg_speeds(points: np.ndarray, wished_m_s: np.ndarray, winds: np.ndarray, performance: Performance) -> np.ndarray:
    """(k - 1,) speeds for the legs of a path (k, 3) in their winds (k - 1, 2), slow enough to keep to each slope."""
    step = np.diff(points, axis=0)
    level_m = np.hypot(step[:, 0], step[:, 1])
    best_m_s = performance.ground_speed(step[:, :2] / np.maximum(level_m, 1e-9)[:, None], winds)
    # Some autopilots take the speed along the slope, and would crawl up a steep leg at its speed over the ground.
    sloped_m_s = np.maximum(level_m / np.maximum(_vertical_s(step[:, 2], performance), 1e-9), DESCENT_M_S)
    speed_m_s = np.minimum.reduce([best_m_s, wished_m_s, sloped_m_s]).clip(_SLOWEST_M_S, TOP_SPEED_M_S)
    return np.floor(10 * speed_m_s + 1e-6) / 10


def leg_winds(above_ground_m: np.ndarray, wind: Wind) -> np.ndarray:
    return wind((above_ground_m[1:] + above_ground_m[:-1]) / 2)


def flight_cost(
    points: np.ndarray, pad_m: float, speed_m_s: np.ndarray, dwell_s: float, winds: np.ndarray, performance: Performance
) -> tuple[float, float]:
    """The seconds and watt-hours from take-off to landing, with a stop at each of `points` (k, 3)."""
    step, curve, airframe = np.diff(points, axis=0), performance.curve, performance.airframe
    length_m = np.linalg.norm(step, axis=1)
    legs_s = np.maximum(length_m / speed_m_s, _vertical_s(step[:, 2], performance))
    velocity = step / legs_s[:, None]
    legs_j = curve.power_w(np.linalg.norm(velocity[:, :2] - winds, axis=1), velocity[:, 2]) @ legs_s
    # From rest to rest a leg takes v / a longer, or 2 √(L / a) in all if it is too short to reach its speed.
    peak_m_s = np.minimum(length_m / legs_s, np.sqrt(_ACCELERATION_M_S2 * length_m))
    stops_s = (length_m / peak_m_s + peak_m_s / _ACCELERATION_M_S2 - legs_s).sum() + _SETTLING_S * len(points)
    up_m, down_m = points[[0, -1], 2] - pad_m
    climb_s, slow_m = up_m / airframe.climb_m_s, min(down_m, _LANDING_FROM_M)
    hover_s = stops_s + dwell_s + _PAUSES_S + (down_m - slow_m) / airframe.descent_m_s + slow_m / _LANDING_M_S
    hover_w = max(curve.power_w(0.0), curve.power_w(np.hypot(*winds.T)).mean())
    flight_j = legs_j + hover_w * hover_s + curve.power_w(0.0, airframe.climb_m_s) * climb_s
    # By momentum theory, the power to hover grows as one over the square root of the air's density.
    thin_air = (1 - max(points[:, 2].mean(), 0) / _ATMOSPHERE_M) ** (-_DENSITY_EXPONENT / 2)
    seconds = legs_s.sum() + hover_s + climb_s
    return float(seconds), float(thin_air * flight_j + ELECTRONICS_W * seconds) / 3600


def _vertical_s(rise_m: np.ndarray, performance: Performance) -> np.ndarray:
    return np.maximum(rise_m / performance.airframe.climb_m_s, -rise_m / performance.airframe.descent_m_s)
