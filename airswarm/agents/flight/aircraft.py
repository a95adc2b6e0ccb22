"""Aircraft, described by the figures on a maker's sheet."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from airswarm.agents.flight.power import AIR_KG_M3, GRAVITY_M_S2, PowerCurve
from airswarm.settings import Settings

AircraftName = Literal["mavic2", "mavic3e", "matrice350"]
# Both come from the exact fit to the Mavic 2's three published endurances.
_INDUCED_FACTOR = 1.125
_DRAG_KG_M_AT_1_KG = 0.02824


class Aircraft(Settings):
    """A multirotor."""

    title: str = "Custom aircraft"
    """Its name in reports."""
    mass_kg: float = Field(ge=0.02, le=200)
    """Mass with batteries, without payload."""
    battery_wh: float = Field(ge=1, le=50_000)
    """Energy of a full set of batteries."""
    hover_min: float = Field(ge=1, le=600)
    """Time to empty when hovering with no payload and no wind."""
    rotor_radius_m: float = Field(ge=0.02, le=3)
    """Half the diameter of a propeller."""
    rotors: int = Field(4, ge=1, le=32)
    """Number of propellers."""
    drag_kg_m: float | None = Field(None, gt=0, le=10)
    """Fuselage power over the cube of airspeed. If left out, it is scaled from the Mavic 2 by mass."""
    max_payload_kg: float | None = Field(None, ge=0)
    """The most that it may carry."""
    top_speed_m_s: float = Field(15, ge=1, le=60)
    """Highest airspeed."""
    climb_m_s: float = Field(4, ge=0.2, le=30)
    """Highest rate of climb."""
    descent_m_s: float = Field(3, ge=0.2, le=30)
    """Highest rate of descent."""
    wind_limit_m_s: float = Field(10, gt=0, le=40)
    """It does not fly at heights where the wind is stronger."""
    charge_min: float = Field(60, gt=0, le=1440)
    """Time to charge from empty to full."""

    @model_validator(mode="after")
    def _can_fly(self) -> Self:
        if self.curve().profile_w <= 0:
            longest_min = 60 * self.battery_wh / self.curve().induced_w
            raise ValueError(
                f"lift alone empties this battery in {longest_min:.0f} min, so hover_min cannot be {self.hover_min:g}; "
                "check mass_kg, battery_wh and rotor_radius_m"
            )
        if self.wind_limit_m_s > 0.8 * self.top_speed_m_s:
            raise ValueError("wind_limit_m_s may be at most 80% of top_speed_m_s, or it could not fly home upwind")
        return self

    def curve(self) -> PowerCurve:
        """Its power with no payload."""
        weight_n = self.mass_kg * GRAVITY_M_S2
        induced_m_s = math.sqrt(weight_n / (2 * AIR_KG_M3 * self.rotors * math.pi * self.rotor_radius_m**2))
        induced_w = _INDUCED_FACTOR * weight_n * induced_m_s
        return PowerCurve(
            profile_w=60 * self.battery_wh / self.hover_min - induced_w,
            induced_w=induced_w,
            drag_kg_m=self.drag_kg_m or _DRAG_KG_M_AT_1_KG * self.mass_kg ** (2 / 3),
            induced_m_s=induced_m_s,
            mass_kg=self.mass_kg,
        )


AIRCRAFT: dict[str, Aircraft] = {
    "mavic2": Aircraft(
        title="DJI Mavic 2",
        mass_kg=0.905,
        battery_wh=59.29,
        hover_min=29,
        rotor_radius_m=0.11,
        max_payload_kg=0.5,  # DJI rates no payload; this is the most that the model is trusted for
        top_speed_m_s=20,
        wind_limit_m_s=10.6,
        charge_min=90,
    ),
    "mavic3e": Aircraft(
        title="DJI Mavic 3 Enterprise",
        mass_kg=0.915,
        battery_wh=77,
        hover_min=38,
        rotor_radius_m=0.12,
        max_payload_kg=0.135,
        top_speed_m_s=19,
        climb_m_s=6,
        descent_m_s=6,
        wind_limit_m_s=12,
        charge_min=70,
    ),
    "matrice350": Aircraft(
        title="DJI Matrice 350 RTK",
        mass_kg=6.47,
        battery_wh=526.4,
        hover_min=47.4,  # not published: it follows from the 55 minutes at 8 m/s
        rotor_radius_m=0.267,
        max_payload_kg=2.73,
        top_speed_m_s=23,
        climb_m_s=6,
        descent_m_s=5,
        wind_limit_m_s=12,
        charge_min=60,
    ),
}
