"""What every task under the scenario's `learning` section can set."""

from pydantic import Field, field_validator

from airswarm.plugins import plugin_name
from airswarm.settings import Settings

ALGORITHMS = {
    "fedavg": "airswarm.learning.federation.server:FedAvg",
    "fedprox": "airswarm.learning.federation.server:FedAvg",  # differs on the devices only
    "fedadam": "airswarm.learning.federation.server:FedAdam",
}


class RoundSettings(Settings):
    """Who takes part, how often, and what the server does."""

    rounds: int = Field(10, ge=1, le=10_000)
    """Rounds of training."""
    cohort: float = Field(1.0, gt=0)
    """The devices invited to each round: a share up to 1, which is all of them, or their number from 2 up."""
    algorithm: str = "fedavg"
    """`fedavg`, `fedprox`, `fedadam`, or your own server as `module:Class`."""
    mu: float = Field(0.01, ge=0, le=100)
    """How hard `fedprox` pulls a device's model back to the server's."""
    server_learning_rate: float | None = Field(None, gt=0, le=100)
    """Size of the server's step; null is 1, or 0.01 for `fedadam`."""

    @field_validator("cohort")
    @classmethod
    def _share_or_number(cls, cohort: float) -> float:
        if cohort > 1 and cohort % 1:
            raise ValueError(f"must be a share up to 1 or a whole number of devices, not {cohort:g}")
        return cohort

    @field_validator("algorithm")
    @classmethod
    def _known(cls, name: str) -> str:
        return plugin_name(name, ALGORITHMS)

    @property
    def proximal(self) -> float:
        """The weight of the proximal term in local training."""
        return self.mu if self.algorithm == "fedprox" else 0.0

    def invited(self, devices: int) -> int:
        """How many of `devices` each round invites."""
        return min(devices, max(1, round(self.cohort if self.cohort > 1 else self.cohort * devices)))


class TaskSettings(RoundSettings):
    """The rounds, and how a device trains and sends in one."""

    epochs: int = Field(1, ge=1, le=1000)
    """Passes that a device makes over its own data in a round."""
    batch: int = Field(16, ge=1, le=100_000)
    """Samples in each local step."""
    learning_rate: float = Field(0.05, gt=0, le=100)
    """Size of a local step."""
    deadline_s: float = Field(60.0, gt=0)
    """Updates that arrive later than this after a round's start are dropped."""
    bits: int = Field(16, ge=2, le=32)
    """Bits for each value of an update."""
    clip: float | None = Field(None, ge=1e-6, le=1e6)
    """The largest norm of one device's update; null is `privacy.clip`."""
