"""What a view shows. The window's buttons, the command's options and the report's tabs all set these."""

from dataclasses import dataclass
from typing import Literal

Show = Literal["estimate", "truth", "error", "uncertainty"]
Palette = Literal["official", "colour-blind"]


@dataclass(frozen=True)
class Choices:
    show: Show = "estimate"
    pollutant: str | None = None
    """A species, or "aqi" for the index over all that were mapped. None is the AQI if the strongest plume has one."""
    standard: str | None = None
    """None keeps the standard that the results were made with."""
    palette: Palette = "official"
    minute: float | None = None
    """Minutes from the start; None shows the map's own window."""
    slices: tuple[tuple[str, float], ...] = ()
    """Planes through the air, as ("x", "y" or "height", metres)."""
