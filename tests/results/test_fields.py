import numpy as np
import pandas as pd
import rasterio
import xarray as xr

from airswarm import load_results
from airswarm.environment.area import Area
from airswarm.environment.fieldfile import field_dataset
from airswarm.results.run import Results


def test_files_hold_utc_and_no_unknown_values_and_load_as_they_were_saved(tmp_path):
    area, start = (
        Area(width_m=400, length_m=300, height_m=100, cell_m=100, layer_m=50),
        pd.Timestamp("2025-04-15 03:00"),
    )
    grid = area.grid()
    air = np.random.default_rng(0).uniform(5, 50, grid.shape)
    variables = {"pm25": air, "pm25_sd": air / 9, "aqi": 2 * air, "pm25_true": air + 1, "known": air > 20}
    window, later = (start, start + pd.Timedelta(hours=1)), {name: values[None] for name, values in variables.items()}
    frames = field_dataset(later, grid, area.projection, times=window[1:], utc_offset_h=5.5)
    field = field_dataset(variables, grid, area.projection, window, utc_offset_h=5.5)
    Results({}, field, frames, outlook=frames.drop_vars("known")).save(tmp_path)

    for name in ("field", "frames", "outlook"):
        stored = xr.load_dataset(tmp_path / f"{name}.nc").squeeze()
        assert all((stored[key].isnull() == (air <= 20)).all() for key in ("pm25", "pm25_sd", "aqi"))
        assert stored["pm25_true"].notnull().all()
        assert name == "field" or stored["time"] == np.datetime64("2025-04-14T22:30")
    with rasterio.open(f'NETCDF:"{tmp_path / "field.nc"}":pm25') as file:
        assert (file.read(masked=True).mask[:, ::-1] == (air <= 20)).all()

    loaded = load_results(tmp_path)
    xr.testing.assert_identical(loaded.field, field)
    for later in (loaded.frames, loaded.outlook):
        xr.testing.assert_equal(later["pm25"], frames["pm25"])


def test_a_large_record_is_thinned_evenly_over_devices_and_alike_from_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("airswarm.results.run.MOST_DRAWN", 10_000)
    area, hours = Area(cell_m=1000), pd.date_range("2025-01-01", periods=1000, freq="h", tz="UTC")
    readings = pd.MultiIndex.from_product([hours, list(map(str, range(100)))], names=["time", "device"]).to_frame(False)
    results = Results({}, field_dataset({}, area.grid(), area.projection), readings=readings)
    results.save(tmp_path)

    thinned = results.thinned().readings
    assert len(thinned) <= 10_000
    assert thinned["device"].value_counts().between(90, 110).sum() == 100
    pd.testing.assert_frame_equal(load_results(tmp_path, thinned=True).readings, thinned)
