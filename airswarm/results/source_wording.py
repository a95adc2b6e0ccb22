"""Found sources as people read them: in sentences, and in `sources.csv`. Any limit may be missing."""

import math

import numpy as np
import pandas as pd

_KG_H_PER_G_S = 3.6
_RADIUS_90 = 2.146  # of a circular normal distribution, in standard deviations along one axis
_Z_90 = 1.6449


def figure(value: float, digits: int = 3) -> str:
    """To at least `digits` significant digits, without an exponent: 0.00312, 41.3 and 1,318."""
    if value == 0 or not math.isfinite(value):
        return f"{value:.0f}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def described(sources: pd.DataFrame, start: pd.Timestamp | None = None) -> pd.DataFrame:
    """Each source's `place`, `height`, `rate` and `period` as text with 90% limits, or "" for what is not known.

    `start` is that of the map's window. Without it there are no periods.
    """
    rows = [_Known(row.dropna()) for _, row in sources.iterrows()]
    texts = [(_place(row), _height(row), _rate(row), _period(row, start)) for row in rows]
    return pd.DataFrame(texts, sources.index, ["place", "height", "rate", "period"], dtype=object)


def source_file(sources: pd.DataFrame, start: pd.Timestamp) -> pd.DataFrame:
    """The table for `sources.csv`: rates to four digits, lengths to a centimetre, and clock times."""
    table = sources.round({name: 7 if name.endswith(("lat", "lon")) else 2 for name in sources})
    for name in sources.filter(like="rate"):
        table[name] = [float(f"{rate:.4g}") for rate in sources[name]]
    for name in ("start", "stop"):
        if f"{name}_s" in table:
            table[f"{name}_s"] = (start + pd.to_timedelta(sources[f"{name}_s"], unit="s")).dt.round("s")
    return table.rename(columns={"start_s": "start", "stop_s": "stop"})


_Known = dict[str, float]
"""The values of one source that are not missing."""


def _metres(length_m: float) -> str:
    return f"{length_m:,.0f}" if abs(length_m) >= 10 else f"{round(length_m, 1) + 0.0:g}"


def _place(source: _Known) -> str:
    if "bearing_deg" in source:
        bearing = f"only its bearing is known: {round(source['bearing_deg']) % 360}°"
        if "seen_lat" in source:
            return f"{bearing} from {source['seen_lat']:.5f}, {source['seen_lon']:.5f}"
        return f"{bearing} from {_local(source, 'seen_')}" if "seen_x_m" in source else bearing
    place = f"{source['lat']:.5f}, {source['lon']:.5f}" if "lat" in source else _local(source, "")
    sd_m = math.hypot(source.get("x_sd_m", math.nan), source.get("y_sd_m", math.nan)) / math.sqrt(2)
    within_m = source.get("within_m", _RADIUS_90 * sd_m)
    return place if math.isnan(within_m) else f"within {_metres(max(within_m, 0.1))} m of {place}"


def _local(source: _Known, prefix: str) -> str:
    return f"x {_metres(source[f'{prefix}x_m'])} m, y {_metres(source[f'{prefix}y_m'])} m"


def _height(source: _Known) -> str:
    if "bearing_deg" in source or "height_m" not in source:
        return ""
    if source.get("radius_m"):
        return f"an area {_metres(2 * source['radius_m'])} m across"
    low, high = (_metres(limit) for limit in _limits(source, "height_m", "height_lo_m", "height_hi_m", "height_sd_m"))
    return f"{low} m up" if low == high else f"{low} to {high} m up"


def _rate(source: _Known) -> str:
    if "rate_g_s" not in source:
        return ""
    rates = np.array([source["rate_g_s"], *_limits(source, "rate_g_s", "rate_lo", "rate_hi", "rate_sd_g_s")])
    texts = []
    for unit, (rate, low, high) in (("g/s", rates), ("kg/h", _KG_H_PER_G_S * rates)):
        limits = f" ({figure(low, 2)} to {figure(high, 2)})" if low < high else ""
        texts.append(f"{figure(rate)} {unit}{limits}")
    return " or ".join(texts)


def _limits(source: _Known, value: str, low: str, high: str, sd: str) -> tuple[float, float]:
    """As stored or, in folders that hold only a standard deviation, those of a normal distribution."""
    half = _Z_90 * source.get(sd, 0)
    return source.get(low, max(source[value] - half, 0)), source.get(high, source[value] + half)


def _period(source: _Known, start: pd.Timestamp | None) -> str:
    if start is None:
        return ""
    changes = [(word, source[key]) for word, key in (("from", "start_s"), ("until", "stop_s")) if key in source]
    clock = [f"{word} {(start + pd.Timedelta(seconds=at_s)).round('min'):%H:%M}" for word, at_s in changes]
    return " ".join(["on", *clock]) if clock else ""
