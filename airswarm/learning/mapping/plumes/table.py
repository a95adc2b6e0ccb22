"""The table of sources, with 90% limits that add the model's own error to the posterior's spread."""

import numpy as np
import pandas as pd

from airswarm.environment.species import ATMOSPHERE_KPA, ZERO_CELSIUS_K
from airswarm.learning.mapping.estimate import SOURCE_COLUMNS, Z_90, Job
from airswarm.learning.mapping.plumes import gaussian as g
from airswarm.learning.mapping.plumes.ensemble import Ensemble
from airswarm.learning.mapping.plumes.evidence import Support
from airswarm.learning.mapping.plumes.priors import kinds_of
from airswarm.learning.mapping.samples import column

# What all members assume, such as a Gaussian shape and one wind everywhere, moves a source by these shares of the
# distance from which it was seen, along and across that line. It also errs in the logarithms of rate and height.
_ALONG, _ACROSS, _RATE_ERROR, _HEIGHT_ERROR = 0.08, 0.03, 0.25, 0.15
_ORIGIN, _SPREAD, _LEAST_M = 0.3, 0.12, 0.5
_RADIUS_90 = 2.146, 1.645  # in the longer standard deviation, of a round and of a flat normal distribution
_BEARING_ONLY = 0.6  # when the place is no surer than this share of the distance


def grams_per_unit(job: Job) -> float:
    """g/s for a rate of one of the species' units times m³/s; missing for a count. Readings of a gas stand for its
    mole fraction at 25 °C and one atmosphere, so its mass goes with the density of the air in which it was measured."""
    species, density = job.species, 1.0
    if species.molar_mass_g is not None:
        celsius, hpa = column(job.readings, "temperature_c"), column(job.readings, "pressure_hpa")
        if np.isfinite(celsius).any():
            density *= (25 + ZERO_CELSIUS_K) / (np.nanmedian(celsius) + ZERO_CELSIUS_K)
        if np.isfinite(hpa).any():
            density *= np.nanmedian(hpa) / (10 * ATMOSPHERE_KPA)
    return float(density * (species.ug_m3 or np.nan) / 1e6)


def source_table(ensemble: Ensemble, support: Support, grams: float) -> pd.DataFrame:
    """The sure sources, strongest first. `grams` turns the model's rates into g/s."""
    rows = [_row(ensemble, k, support, grams) for k in np.flatnonzero(support.sure).tolist()]
    return pd.DataFrame(sorted(rows, key=lambda row: -row["rate"]), columns=SOURCE_COLUMNS, dtype=float)


def _row(ensemble: Ensemble, k: int, support: Support, grams: float) -> dict[str, float]:
    model, copies = ensemble.model, ensemble.copies(k)
    sources, values = np.vstack([copy.sources for copy in copies]), np.vstack([model.placed(copy) for copy in copies])
    place, (height_m, rate) = values[:, :2].mean(axis=0), np.exp(values[:, 2:].mean(axis=0))
    seen = model.flow.unbend(support.seen_from[[k]], ensemble.best.bends)[0]
    radius_m = 2 * np.exp(np.median(sources[:, g.RADIUS])) * (np.mean(kinds_of(sources) == g.AREA) > 0.5)  # of a disc

    # The members are few, but know of rival fits and curved valleys; Laplace's approximation is steady, but does not.
    scatter, along = np.cov(values.T, bias=True), place - seen
    covariance = max(scatter[:2, :2], (scatter + support.covariance[k])[:2, :2] / 2, key=np.trace)
    # A plume that is wide at first looks like a narrow one from further upwind.
    origin_m = min(g.first_width(ensemble.best.air, sources[0]) / _SPREAD, np.hypot(*along))
    covariance = covariance + np.outer(along, along) * (_ALONG**2 + (_ORIGIN * origin_m) ** 2 / (along @ along + 1e-9))
    covariance += np.eye(2) * (_ACROSS**2 * along @ along + (radius_m / 3) ** 2 + _LEAST_M**2)
    narrow_m, wide_m = np.sqrt(np.linalg.eigvalsh(covariance))
    within_m = wide_m * (_RADIUS_90[1] + (_RADIUS_90[0] - _RADIUS_90[1]) * (narrow_m / wide_m) ** 2.5)

    variances = np.maximum(scatter.diagonal(), (scatter + support.covariance[k]).diagonal() / 2)[2:]
    height_sd, rate_sd = np.hypot(np.sqrt(variances), [_HEIGHT_ERROR, _RATE_ERROR])
    rate_g_s = rate * grams
    row = {"x_m": place[0], "y_m": place[1], "height_m": height_m, "radius_m": radius_m, "within_m": within_m}
    row |= {"x_sd_m": covariance[0, 0] ** 0.5, "y_sd_m": covariance[1, 1] ** 0.5, "height_sd_m": height_m * height_sd}
    row |= {"height_lo_m": height_m * np.exp(-Z_90 * height_sd), "height_hi_m": height_m * np.exp(Z_90 * height_sd)}
    row |= {"rate_g_s": rate_g_s, "rate_sd_g_s": rate_g_s * rate_sd, "rate_kg_h": 3.6 * rate_g_s, "rate": rate}
    row |= {"rate_lo": rate_g_s * np.exp(-Z_90 * rate_sd), "rate_hi": rate_g_s * np.exp(Z_90 * rate_sd)}
    for name, edge in ("start_s", g.START), ("stop_s", g.STOP):
        row[name] = moment_s if abs(moment_s := sources[0, edge]) < g.ALWAYS / 2 else np.nan
    if within_m > _BEARING_ONLY * np.hypot(*along) + radius_m and wide_m > 2 * narrow_m:
        row |= {"bearing_deg": np.degrees(np.arctan2(*along)) % 360, "seen_x_m": seen[0], "seen_y_m": seen[1]}
    return row
