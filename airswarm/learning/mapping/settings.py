"""How a map is made."""

from typing import Literal

from pydantic import Field, field_validator

from airswarm.environment.aqi import StandardName
from airswarm.environment.species import SpeciesName
from airswarm.plugins import plugin_name
from airswarm.settings import Settings

METHODS = {
    "plume": "airswarm.learning.mapping.plumes.mapper:plume",
    "kriging": "airswarm.learning.mapping.kriging:kriging",
    "log-kriging": "airswarm.learning.mapping.kriging:log_kriging",
    "idw": "airswarm.learning.mapping.weighting:idw",
    "ppasi": "airswarm.learning.mapping.weighting:ppasi",
    "mean": "airswarm.learning.mapping.weighting:mean",
}
Effort = Literal["low", "normal", "high"]


class MapSettings(Settings):
    """The map: each pollutant's mean over a window of time, with its uncertainty."""

    method: str = "plume"
    """`plume`, `kriging`, `log-kriging`, `idw`, `ppasi`, `mean`, or your own mapper as `module:Class`."""
    window_min: float = Field(30, gt=0, le=10_000_000)
    """The map is the mean over this many minutes, ending with the run."""
    standard: StandardName = "us"
    """The air-quality index to report."""
    pollutants: tuple[SpeciesName, ...] | None = Field(None, min_length=1)
    """The pollutants to map; by default all that were measured."""
    effort: Effort = "normal"
    """How long `plume` searches for sources: `low`, `normal` or `high`."""

    @field_validator("method")
    @classmethod
    def _is_known(cls, method: str) -> str:
        return plugin_name(method, METHODS)
