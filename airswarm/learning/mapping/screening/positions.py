"""Positions and heights at which a device cannot have been.

A track is cut wherever it jumps. Long pieces are trusted, and a short piece is a glitch if the device could neither
have reached it from the trusted piece before nor have gone on from it to the one after.
"""

from typing import NamedTuple

import numpy as np

from airswarm.learning.mapping.screening.runs import neighbours, runs_between


class Motion(NamedTuple):
    """What is credible of a device along some axes, whatever its own track shows."""

    slack_m: float
    """The error of a good fix."""
    top_m_s: float
    """More than this, and than its own speed allows, is impossible."""
    sudden_m_s: float
    """What a device that mostly rests may do unannounced, for up to `sudden_s`."""
    sudden_s: float
    crowd_m: float
    """The least extent that a crowd of sites is taken to have."""


LEVEL = Motion(slack_m=40, top_m_s=60, sudden_m_s=15, sudden_s=10, crowd_m=300)
UPWARD = Motion(slack_m=12, top_m_s=25, sudden_m_s=6, sudden_s=60, crowd_m=50)
_BURSTS, _LONGEST_ODD_BURST = (60, 12, 3, 1), 12  # rows
_OWN_SPEEDS = 4  # a step may be this many times the device's brisk ones
_FEW, _ODD_SHARE = 3, 0.1  # a device that is away for more of its rows really goes there
_GRADUAL = 0.6  # a place is reached by travel if no step to or from it is this share of the way
_PAUSE_STEPS = 20
_BEYOND_RELOCATIONS = 3
_CROWD_EXTENTS = 10
_ZERO_EXTENTS, _ZERO_DEG = 5, 0.1


def zeroed(degrees: np.ndarray) -> np.ndarray:
    """(n,) latitudes or longitudes that are exactly 0, while most of the others lie together far from it."""
    zero = degrees == 0
    if not zero.any() or zero.mean() > 0.5:
        return np.zeros(len(degrees), bool)
    others = np.abs(degrees[~zero])
    low, high = np.quantile(others, [0.05, 0.95])
    return zero & (others.min() > max(_ZERO_EXTENTS * (high - low), _ZERO_DEG))


def off_track(places: np.ndarray, seconds: np.ndarray, motion: Motion) -> np.ndarray:
    """(n,) the rows of one device's `places` (n, axes), in order of time, that are short leaps away from its track.

    First go leaps that nothing could make, then those that are possible but rare and unlike this device.
    """
    kept = np.arange(len(seconds))
    for odd in (False, True):
        for burst in _BURSTS:
            if len(kept) > 3 and (not odd or burst <= _LONGEST_ODD_BURST):
                wild = _leaps(places[kept], seconds[kept], motion, min(burst, len(kept) // 4), odd)
                if wild is None:
                    break
                kept = kept[~wild]
    return np.bincount(kept, minlength=len(seconds)) == 0


def far_from_crowd(places: np.ndarray, motion: Motion, most: int, least_m: float = 0) -> np.ndarray:
    """(n,) the rows of `places` (n, axes) that lie ten extents from the rest, unless there are more than `most`."""
    away_m = np.linalg.norm(places - np.median(places, axis=0), axis=1)
    extent_m = max(2 * float(np.quantile(away_m, 0.8, method="lower")), motion.crowd_m)
    far = away_m > max(_CROWD_EXTENTS * extent_m, least_m)
    return far & (far.sum() <= most)


def _allowance_m(step_m: np.ndarray, step_s: np.ndarray, motion: Motion, odd: bool) -> np.ndarray:
    """(n - 1,) how far the device may go in each step."""
    # The quantile leaves out at least the two steps of one glitch, however short the track.
    share = min(0.9 if odd else 0.75, 1 - 2 / len(step_m))
    speed_m_s = np.divide(step_m, step_s, out=np.zeros_like(step_m), where=step_s > 0)
    brisk_m, brisk_m_s = np.quantile([step_m, speed_m_s], share, axis=1, method="lower")
    least_m = motion.top_m_s * step_s
    if odd:
        paused = step_s > _PAUSE_STEPS * np.median(step_s)
        least_m = np.where(paused, least_m, motion.sudden_m_s * np.minimum(step_s, motion.sudden_s))
    return np.maximum(_OWN_SPEEDS * np.maximum(brisk_m, brisk_m_s * step_s), least_m)


def _leaps(places: np.ndarray, seconds: np.ndarray, motion: Motion, burst: int, odd: bool) -> np.ndarray | None:
    """(n,) the rows in leaps of up to `burst` rows, or None if the track has no jump at all."""
    step_m = np.linalg.norm(np.diff(places, axis=0), axis=1)
    allowance_m = _allowance_m(step_m, np.diff(seconds), motion, odd)
    jumps = step_m > motion.slack_m + allowance_m
    if not jumps.any():
        return None
    starts, lengths = runs_between(jumps)
    ends, trusted = starts + lengths - 1, lengths > burst
    if not trusted.any():
        return np.zeros(len(seconds), bool)
    range_m = np.append(0, np.cumsum(allowance_m))

    def apart_m(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.linalg.norm(places[first] - places[second], axis=1)

    def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return apart_m(first, second) <= motion.slack_m + range_m[second] - range_m[first]

    before, after = neighbours(trusted)
    has_before, has_after = before >= 0, after < len(starts)
    left, right = ends[before.clip(0)], starts[after.clip(max=len(starts) - 1)]
    reached = trusted | (has_before & joined(left, starts)) | (has_after & joined(ends, right))
    returns = has_before & has_after & joined(left, right)
    # A device that is carried from site to site may stay briefly at one of them.
    leaving, arriving = ends[trusted][:-1], starts[trusted][1:]
    relocation_m = apart_m(leaving, arriving)[~joined(leaving, arriving)].max(initial=0)
    away_m = np.minimum(
        np.where(has_before, apart_m(left, starts), np.inf), np.where(has_after, apart_m(ends, right), np.inf)
    )
    wild = ~reached & (returns | (away_m > _BEYOND_RELOCATIONS * relocation_m))
    spell_starts, pieces = runs_between(np.diff(reached))
    brief = np.add.reduceat(lengths, spell_starts) <= burst
    if odd:
        leaps_m = np.concatenate([[0], step_m[jumps], [0]])
        gradual = np.maximum(leaps_m[:-1], leaps_m[1:]) < _GRADUAL * away_m
        brief &= np.add.reduceat(gradual, spell_starts, dtype=int) <= pieces / 2
        brief &= lengths[~reached].sum() <= max(_FEW, _ODD_SHARE * len(seconds))
    return np.repeat(wild & np.repeat(brief, pieces), lengths)
