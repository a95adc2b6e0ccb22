import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pyproj import CRS, Transformer

from airswarm.environment.area import Area
from airswarm.environment.fieldfile import field_dataset
from airswarm.errors import InputError

AREA = Area()
POINTS = np.random.default_rng(0).uniform([-1400, -1400, 20], [1400, 1400, 280], (50, 3))


def slope(x, y, z):
    return 100 + 0.01 * x - 0.02 * y + 0.1 * z


@pytest.fixture
def truth(world, tmp_path):
    def build(dataset, **keys):
        dataset.to_netcdf(tmp_path / "model.nc", **keys)
        return world(truth=tmp_path / "model.nc")

    return build


@pytest.fixture
def box():
    """A CFD result: metres from the centre, with no georeference."""
    dataset = xr.Dataset(coords={"x": np.linspace(-1500, 1500, 7), "y": np.linspace(-1500, 1500, 5), "z": [0.0, 300]})
    return dataset.assign(pm25=slope(dataset.x, dataset.y, dataset.z).assign_attrs(units="ug/m3"))


def test_a_runs_own_file_gives_its_truth_and_not_its_estimate(truth):
    grid = AREA.grid(2)
    values = slope(*grid.points().T).reshape(grid.shape)
    built = truth(field_dataset({"pm25": 0 * values, "pm25_true": values}, grid, AREA.projection))
    air = pickle.loads(pickle.dumps(built)).air.sample(100, POINTS)
    np.testing.assert_allclose(air[:, 0], slope(*POINTS.T), rtol=1e-5)
    np.testing.assert_allclose(built.air.mean(0, 60, grid)[0], values, rtol=1e-5)
    assert (air[:, 1] > air[:, 0]).all()
    assert (air[:, 2:] > 0).all()
    assert built.sources.empty


def test_a_chemistry_model_on_latitudes_with_times_and_ppb(truth):
    lat, lon = np.linspace(30.3, 30.24, 7), np.linspace(120.1, 120.2, 9)
    x, y = AREA.projection.to_xy(*np.meshgrid(lat, lon, indexing="ij"))
    ppb = np.array([[slope(x, y, z) * scale for z in (0, 500)] for scale in (1, 3)])
    attrs = {"standard_name": "mole_fraction_of_ozone_in_air", "units": "mol mol-1"}
    times = pd.to_datetime(["2025-04-15 09:00", "2025-04-15 10:00"])
    coords = {"time": times, "lev": ("lev", [0, 0.5], {"units": "km"}), "latitude": lat, "longitude": lon}
    built = truth(xr.Dataset({"spc_17": (list(coords), ppb * 1e-9, attrs)}, coords), engine="scipy")
    np.testing.assert_allclose(built.air.sample(1800, POINTS)[:, 4], 2 * slope(*POINTS.T) * 1.9619, rtol=1e-4)


def test_a_utm_grid_in_kilograms(truth):
    utm = CRS("EPSG:32651")
    to_area = Transformer.from_crs(utm, AREA.projection.crs, always_xy=True)
    east, north = (centre + np.linspace(-2000, 2000, 9) for centre in to_area.transform(0, 0, direction="INVERSE"))
    values = slope(*to_area.transform(*np.meshgrid(east, north)), 0) * 1e-9
    variables = {"PM2_5": (("y", "x"), values, {"units": "kg m-3", "grid_mapping": "utm"}), "utm": ((), 0, utm.to_cf())}
    built = truth(xr.Dataset(variables, {"x": east, "y": north}))
    np.testing.assert_allclose(built.air.sample(0, POINTS)[:, 0], slope(*POINTS.T[:2], 0), rtol=1e-4)


def test_cells_inside_buildings_are_filled(truth, box):
    np.testing.assert_allclose(truth(box).air.sample(0, POINTS)[:, 0], slope(*POINTS.T), rtol=1e-5)
    box["pm25"][3, 2, 0] = np.nan
    np.testing.assert_allclose(truth(box).air.sample(0, POINTS)[:, 0], slope(*POINTS.T), rtol=0.3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda box: box.rename(pm25="smoke"), r"\(smoke\) is a pollutant"),
        (lambda box: box.assign(pm25=box.pm25.drop_attrs()), "pm25 has no units"),
        (lambda box: box.assign(pm25=box.pm25.assign_attrs(units="ppb")), "unknown units 'ppb'"),
        (lambda box: box.assign_coords(x=box.x + 1500), "runs from 0 to 3000, but the area"),
        (lambda box: box.assign_coords(z=box.z.assign_attrs(units="hPa")), "must be in m or km"),
        (lambda box: box.expand_dims(member=[1, 2]), "dimension 'member'"),
        (lambda box: box.expand_dims(time=pd.date_range("2020-01-01", periods=2)), "runs from 2020-01-01"),
    ],
)
def test_an_unusable_file_names_the_cause(truth, box, spoil, message):
    with pytest.raises(InputError, match=rf"model\.nc: .*{message}"):
        truth(spoil(box))


def test_other_files_are_refused(world, box, tmp_path):
    box.to_netcdf(tmp_path / "whole.nc")
    for content in b"", b"x,y\n1,2\n", (tmp_path / "whole.nc").read_bytes()[:2000]:
        (tmp_path / "bad.nc").write_bytes(content)
        with pytest.raises(InputError, match="not a whole NetCDF file"):
            world(truth=tmp_path / "bad.nc")
    with pytest.raises(InputError, match="there is no file"):
        world(truth=tmp_path / "absent.nc")
