"""Haze optics: how particles dim a line of sight. Extinction is in Mm⁻¹, so 1 m²/g × 1 µg/m³ = 1 Mm⁻¹."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RGB_NM = np.array([650.0, 550.0, 450.0])
RAYLEIGH_PER_MM = 12.0
"""Clean air at sea level and 550 nm."""
KOSCHMIEDER = 3.912
"""-ln 0.02, for the 2% of contrast that the eye can just see."""


@dataclass(frozen=True)
class Aerosol:
    """What the fine particles are made of, as light sees it. The defaults are an average city's."""

    efficiency_m2_g: float = 4.0
    """Dry extinction per mass at 550 nm."""
    growth: float = 0.4
    """The exponent γ of swelling with humidity."""
    angstrom: float = 1.3
    """Extinction falls with wavelength to this power."""
    albedo: float = 0.9
    """The share of extinction that is scattering; soot lowers it, and darkens the haze."""
    asymmetry: float = 0.6
    """Mean cosine of scattering: how much brighter the haze is towards the sun."""


URBAN = Aerosol()


def draw_aerosol(rng: np.random.Generator) -> Aerosol:
    """One day's particles, anywhere from sooty and dry to salty and swelling."""
    return Aerosol(*rng.uniform([3.0, 0.23, 0.7, 0.8, 0.5], [5.0, 0.6, 1.7, 0.98, 0.7]).tolist())


def humidity_growth(humidity_pct: ArrayLike, growth: float) -> np.ndarray:
    """Hygroscopic growth, wet over dry extinction: f(RH) = ((1 - RH) / 0.6)^-γ, with RH held within 40 to 95%."""
    return ((100 - np.clip(humidity_pct, 40, 95)) / 60) ** -growth


def rayleigh_per_mm(wavelength_nm: ArrayLike = 550.0) -> np.ndarray:
    return RAYLEIGH_PER_MM * (np.asarray(wavelength_nm) / 550) ** -4


def efficiency_m2_g(humidity_pct: ArrayLike, aerosol: Aerosol = URBAN, wavelength_nm: ArrayLike = 550.0) -> np.ndarray:
    """Extinction per dry mass of PM2.5, in this humidity and colour."""
    colour = (np.asarray(wavelength_nm) / 550) ** -aerosol.angstrom
    return aerosol.efficiency_m2_g * humidity_growth(humidity_pct, aerosol.growth) * colour


def extinction_per_mm(pm25: ArrayLike, humidity_pct: ArrayLike, aerosol: Aerosol = URBAN) -> np.ndarray:
    """Particles plus air, at 550 nm."""
    return np.asarray(pm25) * efficiency_m2_g(humidity_pct, aerosol) + RAYLEIGH_PER_MM


def visibility_m(pm25: ArrayLike, humidity_pct: ArrayLike, aerosol: Aerosol = URBAN) -> np.ndarray:
    """Koschmieder's range, at which a black object keeps 2% of its contrast."""
    return KOSCHMIEDER * 1e6 / extinction_per_mm(pm25, humidity_pct, aerosol)
