"""Dealing readings into folds for cross-validation: whole flights and sites, or contiguous blocks of one track.

Neighbouring readings of a track share their errors, so a random split would flatter any method that interpolates.
"""

from typing import NamedTuple

import numpy as np

_DOMINANT_SHARE = 0.6  # of the moving readings. A flight with more cannot be left out whole: too little would remain.
_BLOCKS_A_FOLD, _FEWEST_IN_BLOCK = 2, 5
_GUARD_SHARE, _WIDEST_GUARD_SHARE = 0.1, 0.5  # of a block's duration
_GUARD_LAGS = 3  # after which a sensor keeps 5% of what it read


class Fold(NamedTuple):
    held: np.ndarray
    """(n,) the rows to predict."""
    hidden: np.ndarray
    """(n,) the rows to keep from the fit: those held, and a guard on each side of a block."""


def by_blocks(track: np.ndarray, moves: np.ndarray) -> bool:
    """Whether one flight or drive is most of what moved, so that it has to be cut."""
    sizes = np.bincount(track[moves], minlength=1)
    return bool(sizes.max() > _DOMINANT_SHARE * sizes.sum() and sizes.max() >= 2 * _FEWEST_IN_BLOCK)


def deal_folds(
    track: np.ndarray,
    seconds: np.ndarray,
    moves: np.ndarray,
    rng: np.random.Generator,
    most: int = 6,
    lag_s: float = 0,
) -> list[Fold]:
    """Up to `most` folds that hold each of n rows once, or none if nothing can be left out.

    `track` (n,) numbers the flights and fixed sites from 0, and `moves` (n,) marks the rows of flights. Tracks are
    dealt whole unless `by_blocks`. Then all that moves is cut at the same times, so that a second instrument on board
    gives nothing away, and the blocks are dealt in turn. `lag_s`, the sensors' time constant, widens the guards.
    """
    cut = moves if by_blocks(track, moves) else np.zeros(len(track), bool)
    tracks, inverse = np.unique(track[~cut], return_inverse=True)
    fold = np.empty(len(track), int)
    fold[~cut] = rng.permutation(len(tracks))[inverse] % most
    guard_s = 0.0
    if cut.any():
        times = seconds[cut]
        count = min(_BLOCKS_A_FOLD * most, len(times) // _FEWEST_IN_BLOCK)
        block = np.searchsorted(np.quantile(times, np.arange(1, count) / count), times, "right")
        fold[cut] = block % most
        block_s = float(np.median([np.ptp(times[block == number]) for number in np.unique(block)]))
        guard_s = float(np.clip(_GUARD_LAGS * lag_s, _GUARD_SHARE * block_s, _WIDEST_GUARD_SHARE * block_s))
    helds = [fold == number for number in np.unique(fold)]
    folds = [Fold(held, held | (cut & _within(seconds, seconds[held & cut], guard_s))) for held in helds]
    return folds if len(folds) > 1 else []


def _within(seconds: np.ndarray, others: np.ndarray, reach_s: float) -> np.ndarray:
    others = np.sort(others)
    return np.searchsorted(others, seconds - reach_s) < np.searchsorted(others, seconds + reach_s, "right")
