"""Quality control of a long record: the persistence test for stuck sensors, and the spike test for wild values."""

import numpy as np
import pandas as pd

from airswarm.learning.mapping.records.panel import Panel

_SHORTEST_RUN = 6  # slots
_CHANCE = 1e-9  # of a run so long at a working sensor
_WILD = 5.0  # times as far from the median as nearly all other values, and as the site's own before and after
_WILD_SHARE = 0.002


def stuck(panel: Panel) -> np.ndarray:
    """Whether each row is in a run of one value, longer than the repeats at the usual site can explain.

    A value at which half of the sites linger is a detection limit or a steady air, not a fault.
    """
    site, value = panel.site[panel.by_site], panel.value[panel.by_site]
    repeats = np.append(False, (site[1:] == site[:-1]) & (value[1:] == value[:-1]))
    watched = panel.counts >= _SHORTEST_RUN
    found = np.zeros(len(panel), bool)
    if watched.sum() < 3 or not repeats.any():
        return found
    shares = (np.bincount(site[repeats], minlength=len(watched)) + 0.1)[watched] / (panel.counts[watched] - 0.8)
    longest = max(np.log(_CHANCE) / np.log(np.median(shares)), _SHORTEST_RUN)
    first, last = np.flatnonzero(np.diff(repeats, append=False)).reshape(-1, 2).T
    runs = pd.DataFrame({"first": first, "length": last - first + 1, "site": site[first], "value": value[first]})
    runs = runs[runs["length"] >= _SHORTEST_RUN]
    shared = runs.groupby("value")["site"].transform("nunique") >= watched.sum() / 2
    whole = (runs["length"] == panel.counts[runs["site"]]) & (np.median(shares) < 0.5)
    for start, length in runs.loc[((runs["length"] >= longest) | whole) & ~shared, ["first", "length"]].to_numpy():
        found[panel.by_site[start : start + length]] = True
    return found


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
