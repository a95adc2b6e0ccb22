"""Differential privacy accounting: from a device's (ε, δ) budget to the noise it needs, and back.

Gaussian noise follows the analytic mechanism (Balle and Wang, ICML 2018). Releases with noise z₁, z₂... per unit of
sensitivity equal one release with 1/z² = Σ 1/zᵢ², so a *share* of the budget is a share of 1/z². Under Laplace noise
it is a share of ε. Battery and radio decide who takes part, so no amplification by subsampling is claimed.
"""

import math
from collections.abc import Callable
from functools import cache

from airswarm.learning.privacy.settings import PrivacySettings


def gaussian_delta(epsilon: float, z: float) -> float:
    """The δ at `epsilon` of one release whose noise is `z` times its L2 sensitivity.

    δ = Φ(1/2z - εz) - exp(ε) Φ(-1/2z - εz) (Balle and Wang 2018).
    """
    from scipy.special import log_ndtr  # hosts load this module and never need SciPy

    centre, shift = 1 / (2 * z), epsilon * z
    return math.exp(log_ndtr(centre - shift)) - math.exp(epsilon + log_ndtr(-centre - shift))


@cache
def gaussian_z(epsilon: float, delta: float) -> float:
    """The least noise per unit of L2 sensitivity that makes one release (ε, δ)-private."""
    return _root(lambda z: gaussian_delta(epsilon, z) - delta)


def gaussian_epsilon(z: float, delta: float) -> float:
    """The ε at `delta` of one release whose noise is `z` times its L2 sensitivity."""
    if gaussian_delta(0.0, z) <= delta:
        return 0.0
    return _root(lambda epsilon: gaussian_delta(epsilon, z) - delta)


def noise_multiplier(privacy: PrivacySettings, share: float) -> float:
    """Noise per unit of sensitivity for a release that costs `share` of the budget: Gaussian σ or Laplace scale."""
    if privacy.epsilon is None:
        return 0.0
    if privacy.noise == "laplace":
        return 1 / (privacy.epsilon * share)
    return gaussian_z(privacy.epsilon, privacy.delta) / math.sqrt(share)


def device_noise(privacy: PrivacySettings, share: float, clip: float, minimum: int) -> float:
    """What one device adds to each value of a release that costs `share` of its budget: Gaussian σ or Laplace scale.

    Local noise hides any two vectors within the `clip`, so its sensitivity is twice that. Shared noise (distributed
    differential privacy) hides a vector from zeros in a sum over `minimum` devices or more. Each of those knows its
    own share and can subtract it, so the other shares alone must reach the full variance: σ = zC / √(minimum - 1).
    """
    multiplier = noise_multiplier(privacy, share)
    return multiplier * clip / math.sqrt(minimum - 1) if privacy.noise == "shared" else multiplier * 2 * clip


def epsilon_spent(privacy: PrivacySettings, share: float) -> float | None:
    """The ε of a device that has used `share` of its budget; None where no noise is added."""
    if privacy.epsilon is None:
        return None
    if math.isclose(share, 1.0):
        return privacy.epsilon
    if privacy.noise == "laplace" or share == 0:
        return privacy.epsilon * share
    return gaussian_epsilon(noise_multiplier(privacy, share), privacy.delta)


def _root(falling: Callable[[float], float]) -> float:
    """The positive root of a function that falls through zero."""
    from scipy.optimize import brentq

    low = high = 1.0
    while falling(low) <= 0:
        low /= 2
    while falling(high) > 0:
        high *= 2
    return brentq(falling, low, high, xtol=1e-14)
