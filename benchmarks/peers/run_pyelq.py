"""One release on pyELQ: `python run_pyelq.py CASE.csv [--seed N]`, in pyELQ's own environment.

Prints the sources found, strongest first, and the CPU seconds of the fit, as JSON. CASE.csv has fixed sensors' `time`,
`device`, `lat`, `lon`, `height_m`, `ch4_ppm`, `wind_speed`, `wind_dir`, `temperature_c` and `pressure_hpa`.

Priors, iterations, burn-in and the summary are those of pyELQ 1.2.7's basic example. Where that example describes its
own made-up site, this takes the real one: the limits are the sensors' box, the background is their median, and the
plume's horizontal spread is pyELQ's own measure of the wind's within a bin (`--turbulence 5` is the example's).
Readings are reduced to the example's ten-minute medians, unless `--bin-min` says otherwise. pyELQ is told nothing of
the true source.
"""

import argparse
import contextlib
import json
import sys
import time

import numpy as np
import pandas as pd
from pyelq.component.background import SpatioTemporalBackground
from pyelq.component.error_model import BySensor
from pyelq.component.offset import PerSensor
from pyelq.component.source_model import Normal
from pyelq.coordinate_system import ENU, LLA
from pyelq.dispersion_model.gaussian_plume import GaussianPlume
from pyelq.gas_species import CH4
from pyelq.meteorology.meteorology import Meteorology
from pyelq.model import ELQModel
from pyelq.preprocessing import Preprocessor
from pyelq.sensor.sensor import Sensor, SensorGroup
from pyelq.source_map import SourceMap
from pyelq.support_functions.post_processing import calculate_rectangular_statistics

ITERATIONS, KEPT = 5000, 1000
HIGHEST_SOURCE_M = 3
EXAMPLE_TURBULENCE_DEG = 5.0


def clock(times):
    return pd.array(times, dtype="datetime64[ns]")


def configured(thing, **settings):
    for name, value in settings.items():
        setattr(thing, name, value)
    return thing


def sensors_of(table):
    group = SensorGroup()
    for name, rows in table.groupby("device"):
        lat, lon, height_m = rows[["lat", "lon", "height_m"]].to_numpy(float)[:1].T
        place = LLA(latitude=lat, longitude=lon, altitude=height_m)
        ppm = rows["ch4_ppm"].to_numpy(float, copy=True)
        group.add_sensor(configured(Sensor(), label=name, location=place, time=clock(rows["time"]), concentration=ppm))
    return group


def weather_of(table, bin_min, turbulence_deg):
    rows = table.drop_duplicates("time")
    weather = configured(
        Meteorology(),
        time=clock(rows["time"]),
        wind_speed=rows["wind_speed"].to_numpy(float, copy=True),
        wind_direction=rows["wind_dir"].to_numpy(float, copy=True),
        temperature=rows["temperature_c"].to_numpy(float) + 273.15,
        pressure=rows["pressure_hpa"].to_numpy(float) / 10,
        wind_turbulence_vertical=np.full(len(rows), EXAMPLE_TURBULENCE_DEG),
    )
    weather.calculate_uv_from_wind_speed_direction()
    weather.calculate_wind_turbulence_horizontal(window=f"{max(bin_min, 5) * 60:.0f}s")
    measured = np.fmax(weather.wind_turbulence_horizontal, EXAMPLE_TURBULENCE_DEG)
    weather.wind_turbulence_horizontal = np.full(len(rows), turbulence_deg) if turbulence_deg else measured
    return weather


def source_model_of(table):
    origin = {"ref_latitude": table["lat"].mean(), "ref_longitude": table["lon"].mean(), "ref_altitude": 0}
    lat, lon, height_m = table[["lat", "lon", "height_m"]].drop_duplicates().to_numpy(float).T
    sensors = LLA(latitude=lat, longitude=lon, altitude=height_m).to_enu(**origin)
    limits = np.array([*([axis.min(), axis.max()] for axis in (sensors.east, sensors.north)), [0, HIGHEST_SOURCE_M]])
    starts = SourceMap()
    starts.generate_sources(ENU(**origin), sourcemap_limits=limits, sourcemap_type="hypercube", nof_sources=2)
    starts.location.from_array(np.random.uniform(*limits.T, (2, 3)))  # noqa: NPY002 - its own draw takes no seed
    return configured(
        Normal(),
        emission_rate_mean=np.zeros(1),
        initial_precision=np.array([2.5**-2]),
        reversible_jump=True,
        rate_num_sources=1.0,
        dispersion_model=GaussianPlume(source_map=starts),
        update_precision=False,
        site_limits=limits,
        coverage_detection=0.1,
        coverage_test_source=3.0,
    )


def fit(table, bin_min, turbulence_deg):
    step = pd.Timedelta(minutes=bin_min)
    first = table["time"].min() - pd.Timedelta(seconds=30)
    binned = Preprocessor(
        time_bin_edges=clock(pd.date_range(first, table["time"].max() + step, freq=step)),
        sensor_object=sensors_of(table),
        met_object=weather_of(table, bin_min, turbulence_deg),
        aggregate_function="median",
    )
    binned.filter_on_met(filter_variable=["wind_speed"], lower_limit=[0.05], upper_limit=[np.inf])
    background = configured(
        SpatioTemporalBackground(),
        n_time=None,
        mean_bg=float(table["ch4_ppm"].median()),
        spatial_dependence=True,
        initial_precision=3e-4**-2,
        precision_time_0=0.1**-2,
        spatial_correlation_param=25.0,
        update_precision=False,
    )
    errors = configured(BySensor(), initial_precision=0.1**-2, prior_precision_shape=1e-2, prior_precision_rate=1e-2)
    model = ELQModel(
        sensor_object=binned.sensor_object,
        meteorology=binned.met_object,
        gas_species=CH4(),
        background=background,
        source_model=source_model_of(table),
        error_model=errors,
        offset_model=configured(PerSensor(), update_precision=False, initial_precision=0.001**-2),
    )
    model.n_iter = ITERATIONS
    model.initialise()
    model.to_mcmc()
    model.run_mcmc()
    model.from_mcmc()
    return model.components["source"]


def sources_of(source_model):
    """pyELQ's blobs: joined 1 m pixels that each hold a source in a tenth of the iterations, or else in 0.5%."""
    for least_share in 0.1, 0.005:  # the example's, and the function's default
        *_, blobs = calculate_rectangular_statistics(
            source_model.emission_rate, source_model.all_source_locations, 1, 1, ITERATIONS - KEPT, least_share
        )
        blobs = blobs.dropna(subset="latitude").astype(float)
        if len(blobs):
            break
    blobs = blobs.loc[(blobs["median_estimate"] * blobs["blob_likelihood"]).sort_values(ascending=False).index]
    rates = {"rate_g_s": "median_estimate", "rate_q025_g_s": "quantile_025", "rate_q975_g_s": "quantile_975"}
    return [
        {"lat": blob["latitude"], "lon": blob["longitude"], "height_m": blob["height"]}
        | {name: blob[theirs] / 3.6 for name, theirs in rates.items()}  # from kg/h
        | {"likelihood": blob["blob_likelihood"]}
        for _, blob in blobs.iterrows()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bin-min", type=float, default=10)
    parser.add_argument("--turbulence", type=float)
    asked = parser.parse_args()
    np.random.seed(asked.seed)  # noqa: NPY002 - pyELQ draws from the global generator
    readings = pd.read_csv(asked.case, parse_dates=["time"]).dropna().sort_values("time", kind="stable")
    started = time.process_time()
    with contextlib.redirect_stdout(sys.stderr):
        sources = sources_of(fit(readings, asked.bin_min, asked.turbulence))
    strongest = sources[0] if sources else dict.fromkeys(["lat", "lon", "rate_g_s"])
    print(json.dumps(strongest | {"cpu_s": time.process_time() - started, "sources": sources}))
