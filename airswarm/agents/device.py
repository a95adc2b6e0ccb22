"""What every kind of agent has: a place, a battery, a sensor and a radio."""

import mesa
import numpy as np

from airswarm.agents.ledger import Ledger, Use


class Group:
    """The agents of one kind. Their state lies in arrays with a row each, so that thousands are stepped at once."""

    def __init__(self, kind: str, names: list[str], ledger: Ledger) -> None:
        self.kind, self.names, self.ledger = kind, names, ledger
        self.position = np.zeros((len(names), 3))
        self.switched_on = np.ones(len(names), bool)
        self.latest: dict[str, np.ndarray] = {}
        """Each species' last readings, NaN before the first."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def powered(self) -> np.ndarray:
        return self.switched_on & (self.ledger.stored_wh > 0)

    @property
    def measuring(self) -> np.ndarray:
        """Whether each would take a reading now."""
        return self.powered

    @property
    def online(self) -> np.ndarray:
        """Whether each radio is on. It may still be out of range."""
        return self.powered


class Device(mesa.Agent):
    """A Mesa agent whose state is one row of its group's arrays."""

    def __init__(self, model: mesa.Model, group: Group, row: int) -> None:
        super().__init__(model)
        self._group, self.row = group, row
        self.name, self.kind = group.names[row], group.kind

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @property
    def position(self) -> np.ndarray:
        """Metres east and north of the area's centre, and above the ground."""
        return self._group.position[self.row].copy()

    @property
    def stored_wh(self) -> float:
        """Infinite on mains power."""
        return float(self._group.ledger.stored_wh[self.row])

    @property
    def charge(self) -> float:
        """The share of its battery that is left."""
        capacity_wh = float(self._group.ledger.capacity_wh[self.row])
        return self.stored_wh / capacity_wh if np.isfinite(capacity_wh) else 1.0

    @property
    def spent_wh(self) -> dict[Use, float]:
        return {use: float(spent[self.row]) for use, spent in self._group.ledger.spent_wh.items()}

    @property
    def reading(self) -> dict[str, float]:
        """What its sensor last showed of each species, NaN before the first reading."""
        return {name: float(values[self.row]) for name, values in self._group.latest.items()}

    @property
    def online(self) -> bool:
        return bool(self._group.online[self.row])

    def switch_off(self) -> None:
        """Stop its sensor and its radio. What it has not yet sent waits."""
        self._group.switched_on[self.row] = False

    def switch_on(self) -> None:
        self._group.switched_on[self.row] = True

    def remove(self) -> None:
        """Take it out of the run."""
        self.switch_off()
        super().remove()
