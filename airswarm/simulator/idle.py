"""Parts of a scenario that did nothing in its run. They are no error, as a sweep may take away what they need."""

from typing import Any

from airswarm.learning.federation.settings import RoundSettings
from airswarm.scenarios.schema import Scenario

_NEEDS = {"vision": "no UAV has a camera. Set uavs.camera=true", "pollutants": "no device has a sensor. Add phones"}


def idle_notes(scenario: Scenario, summary: dict[str, Any]) -> list[str]:
    """A sentence for each such part, with the keys to look at."""
    notes = [
        f"learning.{task} did not run, as {need}."
        for task, need in _NEEDS.items()
        if getattr(scenario.learning, task) is not None and task not in summary["learning"]
    ]
    if (forecast := scenario.learning.forecast) and not forecast.agencies:
        notes += [
            f"learning.forecast.{key} did nothing, as the stations pool their records. Set learning.forecast.agencies."
            for key, default in RoundSettings()
            if getattr(forecast, key) != default
        ]
    if summary["counts"]["uavs"] and not summary["fleet"]["sorties"]:
        notes.append(
            "no UAV took off. Check weather.wind_speed_m_s against the aircraft's wind limit, "
            "then uavs.launch_min, energy_budget_wh, min_visibility_m and no_fly."
        )
    return notes
