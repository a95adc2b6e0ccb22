"""Quality control of a long record: the spike test for wild values."""

import numpy as np

from airswarm.learning.mapping.records.panel import Panel

_WILD = 5.0  # times as far from the median as nearly all other values, and as the site's own before and after
_WILD_SHARE = 0.002


def wild(panel: Panel) -> np.ndarray:
    """Whether each row is far outside the record's range, with nothing like it before, after or around it."""
    found = np.zeros(len(panel), bool)
    if len(panel) < 20:
        return found
    share = max(_WILD_SHARE, 2 / len(panel))
    low, median, high = np.quantile(panel.value, [share, 0.5, 1 - share])
    reach = _WILD * max(high - median, median - low, 1e-3 * abs(median))
    rows = np.flatnonzero((panel.value > median + reach) | (panel.value < median - reach))
    site, period = panel.site[rows], panel.period[rows]
    near = np.hstack([panel.history(site, period, 1), panel.nearest(panel.places[site], period, 4, site)])
    echo = np.where(near < 0, 0, np.abs(panel.value[near] - median)).max(axis=1)
    found[rows] = (np.abs(panel.value[rows] - median) > _WILD * echo) & (near >= 0).any(axis=1)
    return found
