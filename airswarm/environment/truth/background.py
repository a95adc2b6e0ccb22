"""The air that blows in: a level at the ground, thinning with height and broken into patches."""

import numpy as np

from airswarm.environment.area import Grid
from airswarm.environment.pollutants import MOLAR_MASS_G, POLLUTANTS
from airswarm.environment.truth.drawn import draw
from airswarm.environment.truth.network import Network
from airswarm.environment.truth.patches import Patches
from airswarm.environment.truth.settings import BackgroundSettings
from airswarm.environment.truth.waves import over_days
from airswarm.environment.truth.weather import Weather
from airswarm.streams import stream

PM25, PM10, NO2, SO2, O3, CO = range(6)

# How the logarithm of each pollutant follows four independent causes: stagnant air, traffic, dust and industry,
# and photochemistry. Over weeks PM2.5 then correlates about 0.75 with NO₂ and -0.4 with O₃, as in Chinese cities.
_CAUSES = np.array(
    [
        [1.00, 0.00, 0.00, 0.00],
        [0.85, 0.05, 0.35, 0.00],
        [0.75, 0.25, 0.00, 0.00],
        [0.60, 0.00, 0.60, -0.20],
        [-0.30, -0.20, 0.00, 0.45],
        [0.65, 0.20, 0.00, -0.15],
    ]
)
# The logarithm's daily course: the height and solar hour of a 24 h wave, then of a 12 h wave (the rush hours).
_DAILY = np.array(
    [
        [0.12, 2, 0.05, 9],
        [0.08, 1, 0.07, 9],
        [0.22, 1, 0.14, 8],
        [0.12, 10, 0.05, 10],
        [0.50, 15, 0.10, 14],
        [0.12, 3, 0.10, 8],
    ]
)
_SCALE_HEIGHT_M = np.array([1200, 800, 500, 1500, np.inf, 1200])
_ABOVE_LID = np.array([0.3, 0.25, 0.15, 0.3, 1, 0.4])


class Background:
    def __init__(self, settings: BackgroundSettings, weather: Weather, seed: int, network: Network | None) -> None:
        self._settings, self._weather, self._network = settings, weather, network
        levels = {
            name: draw(value, stream(seed, "background", name))
            for name in POLLUTANTS
            if (value := getattr(settings, name)) is not None
        }
        self._levels = np.array([levels.get(name, 1.7 * levels["pm25"]) for name in POLLUTANTS])
        self._slow = [over_days(stream(seed, "background", "drift", cause)) for cause in range(4)]
        self._patches = Patches(4, settings.patch_m, weather, stream(seed, "background", "patches"))

    def regional(self, t_s: float) -> np.ndarray:
        """(6,) the level at the ground that the settings give, apart from patches."""
        causes = np.array([wander(t_s) for wander in self._slow])
        causes[0] = 0.8 * causes[0] - 0.6 * self._weather.windiness(t_s)  # wind clears the air
        change = self._settings.drift * _CAUSES @ causes
        if self._settings.diurnal:
            heights, hours = _DAILY[:, ::2], _DAILY[:, 1::2]
            phases = (self._weather.sun.solar_h(t_s) - hours) * [np.pi / 12, np.pi / 6]
            change += (heights * np.cos(phases) - heights**2 / 4).sum(axis=1)
        return self._levels * np.exp(change)

    def at(self, t_s: float, where: np.ndarray | Grid) -> np.ndarray:
        """µg/m³ as (6, n) for (3, n) coordinates, or (6, height, y, x) for a grid."""
        x, y, z = (
            (where.x[None, None], where.y[None, :, None], where.z[:, None, None]) if isinstance(where, Grid) else where
        )
        each = (slice(None),) + (None,) * z.ndim
        ground, strength = self.regional(t_s)[each], np.float32(self._settings.patchiness)
        if self._network:
            ground, nearest_m = self._network.at(t_s, x, y, ground)
            # Patches fade out towards a real station, where the truth is its record.
            strength = strength * -np.expm1(-((4 * nearest_m / self._settings.patch_m) ** 2))

        patches = self._patches.at(t_s, where) * strength
        mixed = (_CAUSES.astype(np.float32) @ patches.reshape(4, -1)).reshape(6, *patches.shape[1:])
        air = ground * np.exp(mixed - (_CAUSES**2).sum(axis=1)[each] * strength**2 / 2)

        lid_m = self._weather.at(t_s).mixing_height_m
        under_lid = 0.5 - 0.5 * np.tanh((z - lid_m) / (0.15 * lid_m))
        profile = _ABOVE_LID[each] + (1 - _ABOVE_LID[each]) * under_lid * np.exp(-z / _SCALE_HEIGHT_M[each])
        # O₃ + NO₂ is the same at every height, so ozone rises where NO₂ thins out.
        air[O3] += air[NO2] * ((1 - profile[NO2]) * MOLAR_MASS_G["o3"] / MOLAR_MASS_G["no2"])
        air *= profile
        np.maximum(air[PM10], air[PM25], out=air[PM10])
        return air
