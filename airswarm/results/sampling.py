"""Fewer rows of a long table, for drawing."""

import numpy as np
import pandas as pd

_GOLDEN = (5**0.5 - 1) / 2
_HIGHEST_SHARE = 0.05


def even_sample(rows: int, share: float, first: int = 0) -> np.ndarray:
    """(rows,) which to keep, from row `first` on: just under `share` of them.

    Steps of the golden ratio (a Weyl sequence) favour no device or hour, as a stride would in a regular table.
    """
    return np.arange(first, first + rows) * _GOLDEN % 1 < 0.99 * share


def with_peaks(table: pd.DataFrame, column: str, most: int) -> pd.DataFrame:
    """About `most` rows in their order: an even sample, and those highest in `column`."""
    if len(table) <= most:
        return table
    highest = max(1, int(_HIGHEST_SHARE * most))
    peaks = table[column].rank(method="first", ascending=False) <= highest
    return table[peaks | even_sample(len(table), (most - highest) / len(table))]
