"""The privacy accountant: how much of its differential privacy budget each device has used."""

import numpy as np

from airswarm.learning.privacy.accounting import epsilon_spent
from airswarm.learning.privacy.channel import Channel
from airswarm.learning.privacy.keyholder import Refused
from airswarm.learning.privacy.settings import PrivacySettings


class PrivacyLedger:
    """One account over all channels for each device id below `devices`."""

    def __init__(self, privacy: PrivacySettings, devices: int) -> None:
        self.privacy = privacy
        self.used = np.zeros(devices)
        """The share of each device's budget that is gone."""

    def can_release(self, channel: Channel, devices: np.ndarray) -> np.ndarray:
        """Which of `devices` (k,) can afford one more release on `channel`."""
        return self.used[devices] + channel.cost <= 1 + 1e-9

    def charge(self, channel: Channel, devices: np.ndarray) -> None:
        """Record a release by each of the distinct `devices`. It counts once sent, whether or not it arrives."""
        short = np.asarray(devices)[~self.can_release(channel, devices)]
        if len(short):
            raise Refused(f"device {short[0]} would pass ε = {self.privacy.epsilon} by releasing on '{channel.name}'")
        self.used[devices] += channel.cost

    def epsilon(self, devices: np.ndarray | slice = slice(None)) -> float | None:
        """The largest ε that any of `devices` has spent; None where no noise is added."""
        return epsilon_spent(self.privacy, float(self.used[devices].max(initial=0.0)))
