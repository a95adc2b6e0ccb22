"""An agent on the ground, as Mesa sees it."""

from typing import Protocol

import mesa
import numpy as np


class Group(Protocol):
    """Agents of one kind, whose state is kept in arrays with a row each."""

    @property
    def position(self) -> np.ndarray: ...


class Body(mesa.Agent):
    """One row of a group. The group moves all its rows at once, which is far quicker than a step per agent."""

    def __init__(self, model: mesa.Model, name: str, group: Group, row: int) -> None:
        super().__init__(model)
        self.name, self.group, self.row = name, group, row

    @property
    def position(self) -> np.ndarray:
        return self.group.position[self.row]
