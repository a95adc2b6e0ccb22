"""What a model predicts and from what, as decided from the training period alone."""

from datetime import timezone
from typing import Literal

import numpy as np
from pydantic import Field

from airswarm.errors import InputError
from airswarm.learning.forecast.graph import offsets_km
from airswarm.learning.forecast.panel import Panel
from airswarm.learning.forecast.settings import QUANTITIES, QUANTITY_LABELS, ForecastSettings
from airswarm.settings import Settings

Architecture = Literal["gclstm", "lstm", "gru"]
PUBLIC_TYPICAL = {"pm25": 40.0, "pm10": 70.0, "no2": 35.0, "so2": 12.0, "o3": 60.0, "co": 900.0, "aqi": 60.0}
"""Round figures for a large city, for agencies that may not pool their readings to find the mean."""
FEWEST_STEPS = 96
_USEFUL_SHARE = 0.2  # of the targets' readings, that another quantity needs to become an input


class Design(Settings):
    architecture: Architecture = "gclstm"
    devices: list[str] = Field(min_length=1)
    targets: list[str] = Field(min_length=1)
    horizons_h: list[int] = Field(min_length=1)
    step_h: int = Field(ge=1)
    typical: dict[str, float]
    """The unit in which each pollutant among the inputs is measured."""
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


def targets_of(panel: Panel, settings: ForecastSettings) -> list[str]:
    present = [name for name in QUANTITIES if name in panel.values and np.isfinite(panel.values[name]).any()]
    if not present:
        raise InputError("there is no reading to train on before the test period. Choose a later --test-from.")
    if "all" in settings.pollutants:
        return present
    for name in settings.pollutants:
        if name not in present:
            raise InputError(
                f"--pollutant {name}: the training period has no such readings. Choose from: {', '.join(present)}."
            )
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
                f"training needs {QUANTITY_LABELS[name]} for at least {needed} {unit}, and has {found}. Give a longer "
                "history, or train on more of it with a later --test-from or --no-backtest."
            )
    enough = _USEFUL_SHARE * min(read[name].any(axis=0).sum() for name in targets)
    inputs = [name for name in panel.values if read[name].any(axis=0).sum() >= enough]
    typical = {name: PUBLIC_TYPICAL[name] for name in inputs if name in QUANTITIES}
    if pooled:
        typical = {name: max(float(np.nanmean(panel.values[name])), usual / 100) for name, usual in typical.items()}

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
        typical=typical,
        weather=[name for name in inputs if name not in QUANTITIES],
        seasons=panel.steps * panel.step_h > 400 * 24,
        zone=last.tz and str(timezone(last.utcoffset()) if not hasattr(last.tz, "key") else last.tz),
        centre=centre,
        radius_km=radius_km,
        trained_until=last.isoformat(),
    )
