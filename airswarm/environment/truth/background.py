"""The air that blows in: a level at the ground, thinning with height and broken into patches."""

from typing import NamedTuple

import numpy as np

from airswarm.environment.area import Grid
from airswarm.environment.species import CRITERIA, PART_OF
from airswarm.environment.truth.chemistry import steady_no
from airswarm.environment.truth.drawn import draw
from airswarm.environment.truth.network import Network
from airswarm.environment.truth.patches import Patches
from airswarm.environment.truth.settings import WorldSettings
from airswarm.environment.truth.waves import over_days
from airswarm.environment.truth.weather import Weather
from airswarm.streams import stream

PM25, PM10, NO2, SO2, O3, CO = range(6)


class _Behaviour(NamedTuple):
    loadings: tuple[float, float, float, float]
    """How the logarithm follows four independent factors: stagnant air, traffic, dust and industry, photochemistry."""
    diurnal: tuple[float, float, float, float]
    """The logarithm's daily cycle: the amplitude and solar hour of a 24 h wave, then of a 12 h wave (rush hours)."""
    scale_height_m: float
    above_lid: float
    """The level above the boundary layer, as a share of that at the ground."""


# Over weeks PM2.5 then correlates about 0.75 with NO₂ and -0.4 with O₃, as in Chinese cities.
_BEHAVIOURS = {
    "pm25": _Behaviour((1.00, 0.00, 0.00, 0.00), (0.12, 2, 0.05, 9), 1200, 0.3),
    "pm10": _Behaviour((0.85, 0.05, 0.35, 0.00), (0.08, 1, 0.07, 9), 800, 0.25),
    "no2": _Behaviour((0.75, 0.25, 0.00, 0.00), (0.22, 1, 0.14, 8), 500, 0.15),
    "so2": _Behaviour((0.60, 0.00, 0.60, -0.20), (0.12, 10, 0.05, 10), 1500, 0.3),
    "o3": _Behaviour((-0.30, -0.20, 0.00, 0.45), (0.50, 15, 0.10, 14), np.inf, 1),
    "co": _Behaviour((0.65, 0.20, 0.00, -0.15), (0.12, 3, 0.10, 8), 1200, 0.4),
    "pm1": _Behaviour((1.00, 0.05, -0.10, 0.10), (0.12, 2, 0.05, 9), 1200, 0.3),
    "bc": _Behaviour((0.80, 0.35, 0.05, 0.00), (0.18, 2, 0.14, 8), 700, 0.2),
}
_SHORT_LIVED = _Behaviour((0.70, 0.15, 0.25, 0.00), (0.15, 3, 0.08, 8), 800, 0.25)
_LONG_LIVED = _Behaviour((0.05, 0.01, 0.02, 0.00), (0.015, 5, 0.003, 8), np.inf, 1)
_FACTORS = 4
_O3_G_MOL, _NO2_G_MOL = np.array([CRITERIA[gas].molar_mass_g for gas in ("o3", "no2")]).tolist()
_PER_PM25 = {"pm10": 1.7, "pm1": 0.7, "bc": 0.05}
_LID_THICKNESS = 0.15  # of the entrainment zone, as a share of the lid's height


class Background:
    """A log-normal factor model: level · exp(loadings · factors), with factors that vary over days and in patches."""

    def __init__(self, world: WorldSettings, weather: Weather, seed: int, network: Network | None) -> None:
        settings, species = world.background, world.air_species
        self.species, self._settings, self._weather, self._network = species, settings, weather, network
        given = world.background_levels
        levels = {name: draw(level, stream(seed, "background", name)) for name, level in given.items()}
        defaults = {name: share * levels["pm25"] for name, share in _PER_PM25.items()}
        self._levels = np.array([levels.get(name, defaults.get(name, one.background)) for name, one in species.items()])
        self._no_in_balance = "no" in species and "no" not in {*levels, *(network.measured if network else ())}
        behaviours = [
            _LONG_LIVED if one.long_lived else _BEHAVIOURS.get(name, _SHORT_LIVED) for name, one in species.items()
        ]
        self._loadings, self._diurnal, self._scale_height_m, self._above_lid = map(
            np.array, zip(*behaviours, strict=True)
        )
        self._slow = [over_days(stream(seed, "background", "drift", factor)) for factor in range(_FACTORS)]
        self._patches = Patches(_FACTORS, settings.patch_m, weather, stream(seed, "background", "patches"))

    def regional(self, t_s: float) -> np.ndarray:
        """(species,) the level at the ground that the settings give, apart from patches."""
        factors = np.array([wander(t_s) for wander in self._slow])
        factors[0] = 0.8 * factors[0] - 0.6 * self._weather.windiness(t_s)  # wind clears the air
        change = _product(self._settings.drift * self._loadings, factors)
        if self._settings.diurnal:
            heights, hours = self._diurnal[:, ::2], self._diurnal[:, 1::2]
            phases = (self._weather.sun.solar_h(t_s) - hours) * [np.pi / 12, np.pi / 6]
            change += (heights * np.cos(phases) - heights**2 / 4).sum(axis=1)
        return self._levels * np.exp(change)

    def at(self, t_s: float, where: np.ndarray | Grid) -> np.ndarray:
        """(species, n) for (3, n) coordinates, or (species, height, y, x) for a grid."""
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
        mixed = _product(self._loadings.astype(np.float32), patches.reshape(_FACTORS, -1))
        mixed = mixed.reshape(len(self.species), *patches.shape[1:])
        air = ground * np.exp(mixed - (self._loadings**2).sum(axis=1)[each] * strength**2 / 2)  # keeps the mean

        now, above = self._weather.at(t_s), self._above_lid[each]
        under_lid = 0.5 - 0.5 * np.tanh((z - now.mixing_height_m) / (_LID_THICKNESS * now.mixing_height_m))
        profile = above + (1 - above) * under_lid * np.exp(-z / self._scale_height_m[each])
        # O₃ + NO₂ is the same at every height, so ozone rises where NO₂ thins out.
        air[O3] += air[NO2] * ((1 - profile[NO2]) * _O3_G_MOL / _NO2_G_MOL)
        air *= profile
        np.maximum(air[PM10], air[PM25], out=air[PM10])
        for part, whole in PART_OF.items():
            if part in self.species and part not in CRITERIA:
                row = self.species.index(part)
                np.minimum(air[row], air[self.species.index(whole)], out=air[row])
        if self._no_in_balance:
            air[self.species.index("no")] = steady_no(air[NO2], air[O3], now)
        return air


def _product(loadings: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`loadings @ factors`. Rounding depends on the shape, and a further species must not change the six."""
    six = loadings[: len(CRITERIA)] @ factors
    return np.concatenate([six, loadings[len(CRITERIA) :] @ factors]) if len(loadings) > len(CRITERIA) else six
