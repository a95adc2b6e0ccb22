"""Secure aggregation of sums over several owners' photos, of which the server sees only the total."""

import numpy as np

from airswarm.learning.privacy.aggregator import Aggregator
from airswarm.learning.privacy.keyholder import open_channel
from airswarm.learning.privacy.settings import PrivacySettings

# Here all owners share one process, so really encrypting would only take time.
_PRIVACY = PrivacySettings(epsilon=None, encryption="paillier", simulate_crypto=True)


class Owners:
    """Who holds which photos, from one name (n,) for each. A lone owner has nothing to send."""

    def __init__(self, owner: np.ndarray) -> None:
        self.rows = [np.flatnonzero(owner == one) for one in np.unique(owner)]
        self.rounds = 0
        self.bytes = 0
        """Sent by all of them."""

    def sum(self, parts: list[np.ndarray]) -> np.ndarray:
        """Of one (size,) vector from each owner."""
        if len(parts) == 1:
            return parts[0]
        # The owners agree on a power of two to scale by, so that nothing is clipped.
        scale = 2 ** np.ceil(np.log2(max(1e-30, *(float(np.linalg.norm(part)) for part in parts))))
        terms = {"size": len(parts[0]), "cohort": len(parts), "clip": scale, "bits": 32}
        channel, key_holder = open_channel(_PRIVACY, name="photos", seed=0, releases=1, share=None, **terms)
        aggregator, self.rounds = Aggregator(channel), self.rounds + 1
        for owner, part in enumerate(parts):
            aggregator.add(channel.seal(part[None], np.array([owner]), self.rounds))
        self.bytes += len(parts) * channel.bytes_up
        return key_holder.open(aggregator.total())
