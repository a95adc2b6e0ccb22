"""Sources as listed in a scenario or drawn from its seed."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from airswarm.environment.area import Area
from airswarm.environment.truth.drawn import Drawn, draw
from airswarm.environment.truth.settings import SourceSettings
from airswarm.errors import InputError
from airswarm.streams import stream

RATES = ["rate_g_s", "pm10_g_s", "nox_g_s", "so2_g_s", "co_g_s"]
"""What is emitted, in the order of every array of emissions."""
FARTHEST_M = 200_000

# Height, radius, and the other four rates as multiples of PM2.5.
_TYPICAL: dict[str, tuple[Drawn, float, tuple[float, ...]]] = {
    "stack": ((10, 80), 10, (1.4, 1.5, 1.2, 3.0)),
    "leak": (2, 10, (1.5, 0, 0, 0)),
    "area": (2, 250, (2.5, 0.5, 0.3, 10.0)),
}
_COLUMNS = ["name", "kind", "x_m", "y_m", "height_m", "radius_m", "start_s", "end_s", *RATES]


def draw_sources(listed: Sequence[SourceSettings], area: Area, seed: int) -> pd.DataFrame:
    """A row for each source. One that has always been on starts at -inf, and one that never stops ends at inf."""
    rows = []
    so_far: Counter[str] = Counter()
    for entry, settings in enumerate(listed):
        low, high = settings.count if isinstance(settings.count, tuple) else (settings.count, settings.count)
        count = stream(seed, "sources", entry).integers(low, high + 1)
        for number in range(count):
            stem = settings.name or settings.kind
            name = stem if settings.name and high == 1 and not so_far[stem] else f"{stem}-{so_far[stem]}"
            so_far[stem] += 1
            values = _draw_one(settings, area, stream(seed, "sources", entry, number))
            rows.append((name, settings.kind, *values))
            if (distance_m := math.hypot(*values[:2])) > FARTHEST_M * math.sqrt(2):
                raise InputError(
                    f"sources.{entry} lies {distance_m / 1000:,.0f} km from the area's centre at "
                    f"{area.lat:g}, {area.lon:g}. Check its lat and lon, or set area.lat and area.lon."
                )
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[2:], float))


def _draw_one(settings: SourceSettings, area: Area, rng: np.random.Generator) -> tuple[float, ...]:
    def drawn(value: Drawn | None, default: Drawn) -> float:
        return draw(default if value is None else value, rng)

    x_m, y_m = rng.uniform(-1, 1, 2) * area.half_m * settings.central
    if settings.x_m is not None and settings.y_m is not None:
        x_m, y_m = settings.x_m, settings.y_m
    if settings.lat is not None and settings.lon is not None:
        x_m, y_m = map(float, area.projection.to_xy(settings.lat, settings.lon))
    height_m, radius_m, multiples = _TYPICAL[settings.kind]
    height_m, radius_m = drawn(settings.height_m, height_m), drawn(settings.radius_m, radius_m)
    start_s, for_s = 60 * drawn(settings.start_min, 0), 60 * drawn(settings.for_min, 0)
    end_s = start_s + for_s if for_s else math.inf
    if settings.start_min is None and settings.kind != "leak":
        start_s = -math.inf
    pm25 = draw(settings.rate_g_s, rng)
    pm10, *gases = (drawn(getattr(settings, name), pm25 * k) for name, k in zip(RATES[1:], multiples, strict=True))
    return x_m, y_m, height_m, radius_m, start_s, end_s, pm25, max(pm10, pm25), *gases
