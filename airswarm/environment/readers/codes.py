"""Numbers that stand for "no value", told from readings that happen to equal one."""

import re

import numpy as np

from airswarm.environment.readers.vocabulary import TABLE

_CODES = np.array(TABLE["missing"]["numbers"], float)
_SMALL_CODES = np.array(TABLE["missing"]["small"], float)
_MADE_UP = re.compile(r"(\d)\1+\d?|\d00+")  # 888, 9998, 1000
_MADE_UP_BELOW = -77
_NEAR = 2.0  # readings within this factor of a number are its neighbours
_REPEATS = 3  # a code is more than this many times as frequent as any neighbour


def listed_codes(values: np.ndarray) -> np.ndarray:
    """(rows,) mask of the usual codes, for quantities that never come near them."""
    coded = (values <= -99) | (values >= 9999)
    coded[coded] = np.isin(values[coded], _CODES)
    return coded


def concentration_codes(values: np.ndarray, fine_unit: bool) -> np.ndarray:
    """(rows,) mask of the codes among concentrations, as the file gives them.

    Noise makes readings negative and plumes make them large, so a number that looks like a code is one only where
    it stands apart from the other readings or repeats as they do not. In a `fine_unit` such as ng/m³, 65535 is
    ordinary air, and a column with negative readings is not one of unsigned 16-bit numbers.
    """
    extreme = (values < 0) | (values >= _CODES[_CODES > 0].min() / _NEAR)
    if not extreme.any():
        return extreme
    levels, counts = np.unique(values[extreme], return_counts=True)
    suspect = np.isin(levels, _CODES)
    short = np.flatnonzero((levels <= _MADE_UP_BELOW) & (levels == levels.round(2)))
    suspect[short] |= np.array([bool(_MADE_UP.fullmatch(f"{-n:.10g}".replace(".", ""))) for n in levels[short]], bool)
    others, repeats = levels[~suspect], counts[~suspect]
    codes = []
    for level, count in zip(levels[suspect], counts[suspect], strict=True):
        near = (others / level >= 1 / _NEAR) & (others / level <= _NEAR)
        amid = near.any() and (level < 0 or others[near].min() < level < others[near].max())
        ordinary = fine_unit and 0 < level < 2**16 and count == 1 and (others < 0).any()
        if not (ordinary or (amid and count <= _REPEATS * repeats[near].max())):
            codes.append(level)
    negative = np.setdiff1d(levels[levels < 0], codes)
    if len(negative) == 1 and negative[0] in _SMALL_CODES and _stands_apart(values, negative[0]):
        codes.append(negative[0])
    extreme[extreme] = np.isin(values[extreme], codes)
    return extreme


def _stands_apart(values: np.ndarray, code: float) -> bool:
    """Whether a column's only negative number, such as -1, cannot be the tail of the noise around clean air."""
    rest = values[values >= 0]
    if not len(rest) or -code > 10 * np.median(rest) > 0:
        return True
    count = np.count_nonzero(values == code)
    return bool((count > 1 or code < -1) and count > np.count_nonzero(rest <= -2 * code))
