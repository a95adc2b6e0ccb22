"""The two channels of a twin sensor, such as PurpleAir's A and B, as one reading."""

import numpy as np

# The US EPA's screen for PurpleAir: channels disagree if they differ by both this much and this share of their mean.
_APART_UG_M3, _APART_SHARE = 5.0, 0.7
_TOP_UG_M3 = 1000.0  # the end of a Plantower's range
_DEAD_UG_M3 = 0.1


def join_channels(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(rows,) readings, and masks of the rows in which A and B are not believed.

    Channels that agree are averaged. Of two that do not, one that is past the top of its range or dead is broken;
    if neither is, there is no telling which is right.
    """
    high, low = np.maximum(a, b), np.minimum(a, b)
    apart = (high - low > _APART_UG_M3) & (high - low > _APART_SHARE * (a + b) / 2)
    past, dead = high >= _TOP_UG_M3, low < _DEAD_UG_M3
    sound = np.where(past & (low < _TOP_UG_M3), low, np.where(dead & ~past, high, np.nan))
    mean = np.where(np.isnan(a + b), np.fmax(a, b), (a + b) / 2)
    return np.where(apart, sound, mean), apart & (sound != a), apart & (sound != b)
