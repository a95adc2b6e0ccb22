"""Sun, cloud and sky. Radiance is in units where a white sheet facing the unfiltered sun gives 1."""

from dataclasses import dataclass

import cv2
import numpy as np

from airswarm.environment.haze import RGB_NM, URBAN, Aerosol, rayleigh_per_mm

DARKEST_ZENITH_DEG = 85.0
"""With the sun any lower, a photo says nothing about haze."""
_AIR_DEPTH = rayleigh_per_mm(RGB_NM) * 8e-3  # the whole atmosphere equals 8 km at sea level


@dataclass(frozen=True)
class Daylight:
    """All that changes a photo while the amount of PM2.5 stays the same."""

    sun_zenith_deg: float = 45.0
    sun_azimuth_deg: float = 180.0
    cloud: float = 0.3
    humidity_pct: float = 50.0
    aerosol: Aerosol = URBAN

    @property
    def sun(self) -> np.ndarray:
        """(3,) the unit vector towards it: east, north, up."""
        zenith, azimuth = np.radians([min(self.sun_zenith_deg, DARKEST_ZENITH_DEG), self.sun_azimuth_deg])
        return np.array([np.sin(zenith) * np.sin(azimuth), np.sin(zenith) * np.cos(azimuth), np.cos(zenith)])

    def irradiance(self, haze_depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(3,) direct and (3,) diffuse light, under haze of this (3,) vertical optical depth."""
        up = self.sun[2]
        through = np.exp(-(_AIR_DEPTH + haze_depth) / (up + 0.05))
        direct = through * (1 - self.cloud**2)
        scattered = (0.6 * self.aerosol.albedo * (1 - through) + 0.04) * (1 - self.cloud**2)
        return direct, (scattered + 0.4 * self.cloud**2) * (up + 0.05)

    def airlight(self, rays: np.ndarray, direct: np.ndarray, diffuse: np.ndarray) -> np.ndarray:
        """(rows, columns, 3) the colour of endless haze along unit `rays`, with a Henyey-Greenstein phase function."""
        g = self.aerosol.asymmetry
        phase = 0.3 + 0.7 * (1 - g**2) / (1 + g**2 - 2 * g * (rays @ self.sun)) ** 1.5
        from_below = 0.15 * (direct * self.sun[2] + diffuse)
        return self.aerosol.albedo * (phase[..., None] * direct / 4 + 0.7 * diffuse + from_below)

    def sky(self, rays: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(rows, columns, 3) what lies behind the haze along unit `rays`: blue air, and a broken sheet of cloud."""
        airmass = 1 / (np.maximum(rays[..., 2:], 0) + 0.06)
        strength = 0.25 + 0.3 * self.sun[2]
        blue = strength * (1 - np.exp(-_AIR_DEPTH * airmass))
        spot = (rays[..., :2] * airmass).astype(np.float32)
        noise = rng.random((32, 32), np.float32)
        wide, fine = (
            cv2.remap(noise, spot[..., 0] * scale, spot[..., 1] * scale, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            for scale in (1.3, 4.1)
        )
        thickness = (0.6 * wide + 0.4 * fine)[..., None]
        cover = np.clip(5 * (thickness - 0.9 + 0.95 * self.cloud), 0, 1)
        cloud = strength * (1.5 - 0.7 * self.cloud**2) * (1.25 - 0.6 * thickness)
        return blue + cover * (cloud - blue)
