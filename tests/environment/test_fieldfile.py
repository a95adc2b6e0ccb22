import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from airswarm.environment.area import Area
from airswarm.environment.fieldfile import field_dataset, field_grid, grid_of, in_utc, on_local_clock
from airswarm.environment.species import BUILT_IN, Species, SpeciesSet, species_in
from airswarm.errors import InputError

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


def test_a_field_in_local_metres_claims_no_place():
    field = field_dataset({"pm25": np.ones(AREA.grid().shape)}, AREA.grid(), None)
    assert set(field.variables) == {"pm25", "x", "y", "height"}
    assert "grid_mapping" not in field["pm25"].attrs
    assert grid_of(field).shape == AREA.grid().shape
    with pytest.raises(InputError, match="--position"):
        field_grid(field)


def test_times_with_a_zone_are_stored_in_utc():
    times = pd.DatetimeIndex(["2024-01-01 08:00"], tz="Asia/Shanghai")
    frames = field_dataset({"pm25": np.ones((1, *AREA.grid().shape))}, AREA.grid(), AREA.projection, times=times)
    assert frames["time"].to_numpy()[0] == np.datetime64("2024-01-01T00:00")


@pytest.mark.parametrize(("offset_h", "utc"), [(8, "2023-12-31T23:30"), (-3.5, "2024-01-01T11:00")])
def test_local_times_are_utc_in_a_file_and_local_again_when_opened(tmp_path, offset_h, utc):
    local, grid = pd.Timestamp("2024-01-01 07:30"), AREA.grid()
    frames = field_dataset(
        {"co": np.ones((1, *grid.shape))}, grid, AREA.projection, times=[local], utc_offset_h=offset_h
    )
    in_utc(frames).to_netcdf(tmp_path / "f.nc", engine="h5netcdf")
    with h5py.File(tmp_path / "f.nc") as file:
        assert file["time"].attrs["units"].startswith("seconds since 1970-01-01")
        assert file["time"][0] == pd.Timestamp(utc, tz="UTC").timestamp()
    xr.testing.assert_identical(on_local_clock(xr.load_dataset(tmp_path / "f.nc"))["time"], frames["time"])

    field = field_dataset({}, grid, AREA.projection, (local, local), utc_offset_h=offset_h)
    assert pd.Timestamp(in_utc(field).attrs["time_coverage_end"]) == pd.Timestamp(utc, tz="UTC")
    assert on_local_clock(in_utc(field)).attrs == field.attrs


def test_a_file_carries_the_label_and_unit_of_a_declared_species(tmp_path):
    own = [Species("benzene", "C₆H₆ <b>", "ppb", 78.11), Species("ufp", "Ultrafine", "1/cm³")]
    variables = dict.fromkeys(("ufp", "ufp_sd", "benzene", "benzene_true", "ch4"), np.ones(AREA.grid().shape))
    field_dataset(variables, AREA.grid(), AREA.projection, species=BUILT_IN | SpeciesSet(own)).to_netcdf(
        tmp_path / "f.nc"
    )
    field = xr.load_dataset(tmp_path / "f.nc")
    assert list(species_in(field).values()) == [BUILT_IN["ch4"], *own[::-1]]
    assert (
        species_in(field.assign(ch4=field["ch4"] + field["ufp"].drop_attrs().assign_attrs(units="1")))["ch4"]
        == BUILT_IN["ch4"]
    )
    assert field["ufp_sd"].attrs["units"] == "cm-3"
    assert field["ch4"].attrs["standard_name"] == "mass_concentration_of_methane_in_air"
