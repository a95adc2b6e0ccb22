"""Electrical power of a rotary-wing aircraft (Zeng, Xu and Zhang, IEEE Trans. Wireless Commun. 18(4), 2019)."""

from dataclasses import dataclass, replace
from typing import Any

GRAVITY_M_S2 = 9.81
AIR_KG_M3 = 1.225
_CLIMB_EFFICIENCY = 0.7


@dataclass(frozen=True)
class PowerCurve:
    """The constants of one loaded aircraft; or, as arrays, of several."""

    profile_w: float
    """Blade drag at hover, with the avionics."""
    induced_w: float
    """Lift at hover."""
    drag_kg_m: float
    """Fuselage drag: power over the cube of airspeed."""
    induced_m_s: float
    """Speed of the air through the rotors at hover."""
    mass_kg: float
    tip_m_s: float = 120.0

    def power_w(self, airspeed_m_s: Any, climb_m_s: Any = 0.0) -> Any:
        """Power at a horizontal airspeed, for numbers or arrays. Descent is charged as level flight."""
        square = airspeed_m_s * airspeed_m_s
        ratio = square / (2 * self.induced_m_s**2)
        return (
            self.profile_w * (1 + 3 * square / self.tip_m_s**2)
            + self.induced_w * ((1 + ratio * ratio) ** 0.5 - ratio) ** 0.5
            + self.drag_kg_m * square * airspeed_m_s
            + self.mass_kg * GRAVITY_M_S2 * (climb_m_s + abs(climb_m_s)) / 2 / _CLIMB_EFFICIENCY
        )

    def loaded(self, payload_kg: float) -> "PowerCurve":
        """The curve with a payload on board: by momentum theory, power grows as mass to the 1.5."""
        factor = (1 + payload_kg / self.mass_kg) ** 1.5
        return replace(
            self,
            profile_w=self.profile_w * factor,
            induced_w=self.induced_w * factor,
            drag_kg_m=self.drag_kg_m * factor,
            mass_kg=self.mass_kg + payload_kg,
        )
