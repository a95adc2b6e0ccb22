"""What computing costs a device. Time follows from operation counts, never from the wall clock."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from airswarm.settings import Settings


class Computer(Settings):
    """The processor that trains and encrypts."""

    gmac_s: float = Field(2, gt=0)
    """Billions of multiply-adds a second."""
    power_w: float = Field(3, ge=0, le=1000)
    """Electrical power while working."""

    def time_s(self, macs: ArrayLike) -> np.ndarray:
        return np.asarray(macs) / (self.gmac_s * 1e9)

    def energy_wh(self, macs: ArrayLike) -> np.ndarray:
        return self.time_s(macs) * self.power_w / 3600
