"""The balance of NO, NO₂ and O₃ in sunlight, with rates from the Master Chemical Mechanism."""

import math

import numpy as np

from airswarm.environment.pollutants import ug_m3_per_ppb
from airswarm.environment.truth.sun import cloud_transmission
from airswarm.environment.truth.weather import Conditions

PRIMARY_NO2 = 0.12
"""The share of NOx that leaves a source as NO₂."""


def titration_per_ppb_s(temperature_c: float) -> float:
    """The rate constant of NO + O₃ → NO₂ + O₂ at one atmosphere."""
    kelvin = temperature_c + 273.15
    molecules_cm3_per_ppb = 101_325 / (1.380649e-23 * kelvin) * 1e-15
    return 1.4e-12 * math.exp(-1310 / kelvin) * molecules_cm3_per_ppb


def photolysis_per_s(zenith_deg: float) -> float:
    """The rate at which a clear sky splits NO₂."""
    cosine = math.cos(math.radians(zenith_deg))
    return 1.165e-2 * cosine**0.244 * math.exp(-0.267 / cosine) if cosine > 0 else 0.0


def steady_no2_ppb(nox_ppb: np.ndarray, oxidant_ppb: np.ndarray, ratio_ppb: float) -> np.ndarray:
    """NO₂ once NO + NO₂ and O₃ + NO₂ are in balance. `ratio_ppb` is photolysis over titration."""
    b = nox_ppb + oxidant_ppb + ratio_ppb
    return (b - np.sqrt(np.maximum(b * b - 4 * nox_ppb * oxidant_ppb, 0))) / 2


def react(no2: np.ndarray, o3: np.ndarray, fresh_nox: np.ndarray, now: Conditions) -> tuple[np.ndarray, np.ndarray]:
    """NO₂ and O₃ after `fresh_nox` mixes into air that was in balance; all in µg/m³."""
    ratio_ppb = photolysis_per_s(now.sun_zenith_deg) * cloud_transmission(now.cloud)
    ratio_ppb /= titration_per_ppb_s(now.temperature_c)
    per_no2, per_o3 = ug_m3_per_ppb("no2", now.temperature_c), ug_m3_per_ppb("o3", now.temperature_c)
    no2, o3, fresh = no2 / per_no2, np.maximum(o3 / per_o3, 1e-3), fresh_nox / per_no2
    oxidant = no2 + o3 + PRIMARY_NO2 * fresh
    no2 = steady_no2_ppb(no2 * (1 + ratio_ppb / o3) + fresh, oxidant, ratio_ppb)
    return no2 * per_no2, np.maximum(oxidant - no2, 0) * per_o3
