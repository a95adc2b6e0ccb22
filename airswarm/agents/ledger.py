"""Batteries, and the account of where their energy went."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

Use = Literal["flight", "sensing", "compute", "radio"]
USES: tuple[Use, ...] = get_args(Use)
Rows = int | slice | np.ndarray


class Ledger:
    """One row per agent of a group. All arrays are (agents,) in Wh; `spent_wh` has one per use.

    Mains-powered agents have an infinite capacity, and keep the account all the same.
    """

    def __init__(self, capacity_wh: ArrayLike, charge: ArrayLike = 1.0) -> None:
        self.capacity_wh = np.array(capacity_wh, float)
        self.start_wh = self.capacity_wh * np.asarray(charge)
        self.stored_wh = self.start_wh.copy()
        self.recharged_wh = np.zeros_like(self.capacity_wh)
        self.spent_wh = {use: np.zeros_like(self.capacity_wh) for use in USES}

    @property
    def charge(self) -> np.ndarray:
        """The share of each battery that is left."""
        on_battery = np.isfinite(self.capacity_wh)
        return np.divide(self.stored_wh, self.capacity_wh, out=np.ones_like(self.stored_wh), where=on_battery)

    def draw(self, rows: Rows, use: Use, energy_wh: ArrayLike) -> None:
        """Spend `energy_wh`, or what is left, from each of the distinct `rows`."""
        taken = np.minimum(energy_wh, self.stored_wh[rows])
        self.stored_wh[rows] -= taken
        self.spent_wh[use][rows] += taken

    def recharge(self, rows: Rows, energy_wh: ArrayLike) -> None:
        """Add `energy_wh`, or what fits, to each of the distinct `rows`."""
        added = np.minimum(energy_wh, self.capacity_wh[rows] - self.stored_wh[rows])
        self.stored_wh[rows] += added
        self.recharged_wh[rows] += added
