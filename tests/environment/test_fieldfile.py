import numpy as np
import pandas as pd
import pytest
import xarray as xr

from airswarm.environment.area import Area
from airswarm.environment.fieldfile import field_dataset, field_grid

AREA = Area(lat=60, lon=10, cell_m=1000, layer_m=150)


def test_a_saved_field_keeps_its_place_and_its_cf_names(tmp_path):
    window = pd.Timestamp("2024-01-01 10:00"), pd.Timestamp("2024-01-01 10:30")
    variables = dict.fromkeys(("no2", "no2_sd", "aqi", "known"), np.ones(AREA.grid().shape))
    field_dataset(variables, AREA.grid(), AREA.projection, window, "china").to_netcdf(tmp_path / "f.nc")
    field = xr.load_dataset(tmp_path / "f.nc")
    assert field["no2_sd"].attrs["standard_name"] == "mass_concentration_of_nitrogen_dioxide_in_air standard_error"
    assert field["crs"].attrs["grid_mapping_name"] == "azimuthal_equidistant"
    assert "30-minute" in field["aqi"].attrs["long_name"]
    assert field["lon"][1, 2] - 10 == pytest.approx(1000 / 55_800, rel=1e-3)  # a degree of longitude at 60° is 55.8 km
    assert field_grid(field)[1] == AREA.projection


def test_times_with_a_zone_are_stored_in_utc():
    times = pd.DatetimeIndex(["2024-01-01 08:00"], tz="Asia/Shanghai")
    frames = field_dataset({"pm25": np.ones((1, *AREA.grid().shape))}, AREA.grid(), AREA.projection, times=times)
    assert frames["time"].to_numpy()[0] == np.datetime64("2024-01-01T00:00")
