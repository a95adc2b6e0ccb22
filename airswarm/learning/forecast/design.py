"""What a model predicts and from what, as decided from the training period alone."""

from datetime import timezone
from typing import Literal

import numpy as np
from pydantic import Field

from airswarm.environment.species import CRITERIA, Species
from airswarm.errors import InputError, suggest
from airswarm.learning.forecast.graph import offsets_km
from airswarm.learning.forecast.panel import Panel
from airswarm.learning.forecast.settings import REPORTED_AQI, ForecastSettings
from airswarm.settings import Settings

Architecture = Literal["gclstm", "lstm", "gru"]
FEWEST_STEPS = 96
_USEFUL_SHARE = 0.2  # of the targets' readings, that another quantity needs to become an input
_FLAT_SHARE = 0.9  # of a long-lived species' public background, which its readings hardly ever fall below
_LEAST_TYPICAL = 1e-3  # of the mean, so that a species that never varied still has a scale


class Design(Settings):
    architecture: Architecture = "gclstm"
    devices: list[str] = Field(min_length=1)
    targets: list[str] = Field(min_length=1)
    horizons_h: list[int] = Field(min_length=1)
    step_h: int = Field(ge=1)
    typical: dict[str, float]
    """The scale of each species among the inputs: the network reads (value - offset) / typical."""
    offsets: dict[str, float] = Field(default_factory=dict)
    """For a species such as CO₂, whose changes would vanish beside its background; otherwise 0."""
    units: dict[str, str] = Field(default_factory=dict)
    """Those that the species had in training."""
    weather: list[str]
    seasons: bool
    """Whether the time of year is an input, which takes more than a year to learn."""
    zone: str | None
    """The clock that the time of day was learnt on."""
    centre: tuple[float, float] | None
    radius_km: float
    trained_until: str
    """The last step of the training period, in ISO 8601."""

    @property
    def leads(self) -> list[int]:
        """The horizons in steps."""
        return [hours // self.step_h for hours in self.horizons_h]

    def scaled(self, name: str, values: np.ndarray) -> np.ndarray:
        """Readings of `name` as the network takes them."""
        return (values - self.offsets.get(name, 0.0)) / self.typical[name]

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        """Forecasts (..., targets, horizons) in the readings' units."""
        typical, offset = np.array(
            [[[self.typical[name]], [self.offsets.get(name, 0)]] for name in self.targets], np.float32
        ).swapaxes(0, 1)
        return (offset + typical * values).clip(0)


def targets_of(panel: Panel, settings: ForecastSettings) -> list[str]:
    present = [name for name in panel.quantities if np.isfinite(panel.values[name]).any()]
    if not present:
        raise InputError("there is no reading to train on before the test period. Choose a later --test-from.")
    if "all" in settings.pollutants:
        return present
    for name in settings.pollutants:
        if name not in present:
            raise InputError(f"--pollutant {name}: the training period has no such readings. {suggest(name, present)}")
    return list(settings.pollutants) or [next(name for name in ("pm25", "aqi", *present) if name in present)]


def design_for(panel: Panel, targets: list[str], settings: ForecastSettings, pooled: bool = True) -> Design:
    """The design for the training period `panel`. Unless `pooled`, no figure in it is computed from readings."""
    horizons = sorted(set(settings.horizons)) or [steps * panel.step_h for steps in (1, 2, 4, 6)]
    if any(hours % panel.step_h for hours in horizons):
        raise InputError(
            f"--horizons: the readings are {panel.step_h} h apart, so give multiples of that, "
            f"such as {panel.step_h},{2 * panel.step_h}."
        )
    read = {name: np.isfinite(values) for name, values in panel.values.items()}
    needed = max(FEWEST_STEPS, 4 * horizons[-1] // panel.step_h)
    for name in targets:
        if (found := int(read[name].any(axis=0).sum())) < needed:
            unit = {1: "hours", 24: "days"}.get(panel.step_h, f"steps of {panel.step_h} h")
            raise InputError(
                f"training needs {panel.quantities[name].label} for at least {needed} {unit}, and has {found}. Give a "
                "longer history, or train on more of it with a later --test-from or --no-backtest."
            )
    enough = _USEFUL_SHARE * min(read[name].any(axis=0).sum() for name in targets)
    inputs = [name for name in panel.values if read[name].any(axis=0).sum() >= enough]
    scales = {
        name: _own_scale(species, panel.values[name]) if pooled else _public_scale(species)
        for name, species in panel.quantities.items()
        if name in inputs
    }

    centre, radius_km = None, 1.0
    if len(placed := panel.lat_lon[np.isfinite(panel.lat_lon).all(axis=1)]) > 1:
        centre = tuple(np.median(placed, axis=0))
        radius_km = max(float(np.sqrt(np.mean(offsets_km(np.array(centre), placed) ** 2))), 0.1)
    last = panel.times()[-1]
    return Design(
        devices=panel.devices,
        targets=targets,
        horizons_h=horizons,
        step_h=panel.step_h,
        typical={name: typical for name, (_, typical) in scales.items()},
        offsets={name: offset for name, (offset, _) in scales.items() if offset},
        units={name: panel.quantities[name].unit for name in scales},
        weather=[name for name in inputs if name not in scales],
        seasons=panel.steps * panel.step_h > 400 * 24,
        zone=last.tz and str(timezone(last.utcoffset()) if not hasattr(last.tz, "key") else last.tz),
        centre=centre,
        radius_km=radius_km,
        trained_until=last.isoformat(),
    )


def _public_scale(species: Species) -> tuple[float, float]:
    """Offset and typical value, for agencies that may not pool their readings to find them."""
    offset = _FLAT_SHARE * min(species.background, species.typical) * species.long_lived
    return offset, species.typical - offset


def _own_scale(species: Species, values: np.ndarray) -> tuple[float, float]:
    """Offset and typical value. The offset lies as far under the lowest readings as those lie under the median."""
    mean = float(np.nanmean(values))
    if species.name in CRITERIA or species == REPORTED_AQI:  # rain and wind take these to near zero
        return 0.0, max(mean, species.typical / 100)
    low, median = np.nanquantile(values, [0.01, 0.5])
    offset = max(float(2 * low - median), 0.0)
    return offset, max(mean - offset, _LEAST_TYPICAL * abs(mean)) or species.typical
