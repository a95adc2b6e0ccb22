import zipfile

import numpy as np
import pytest
import rasterio
from pyproj import Transformer
from rasterio.transform import Affine

from airswarm.environment.projection import Projection
from airswarm.environment.terrain import read_terrain
from airswarm.errors import InputError

HERE = Projection(46.5, 8.5)
LAT, LON = HERE.to_lat_lon(*np.random.default_rng(0).uniform(-800, 800, (2, 50)))


def slope_m(lat, lon):
    x, y = HERE.to_xy(lat, lon)
    return 900 + 0.2 * x - 0.1 * y


def write(path, crs="EPSG:4326", cell=0.0005, edit=lambda cells: cells, columns=(0, 120), unit=None, **profile):
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(HERE.lon, HERE.lat)
    grid = Affine(cell, 0, x + (columns[0] - 60) * cell, 0, -cell, y + 60 * cell)
    column, row = np.meshgrid(np.arange(columns[1] - columns[0]) + 0.5, np.arange(120) + 0.5)
    lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(grid.c + cell * column, grid.f - cell * row)
    cells = edit(slope_m(lat, lon))
    profile = {"count": 1, "dtype": "float32", "crs": crs, "transform": grid, **profile}
    with rasterio.open(path, "w", "GTiff", cells.shape[1], cells.shape[0], **profile) as file:
        file.write(cells.astype(profile["dtype"]), 1)
        if unit:
            file.set_band_unit(1, unit)
    return path


def with_void(value):
    def edit(cells):
        cells[58:62, 58:62] = value
        return cells

    return edit


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"crs": "EPSG:32632", "cell": 30},
        {"crs": "EPSG:2056", "cell": 25},
        {"crs": "EPSG:3857", "cell": 40},
        {"edit": lambda cells: cells / 0.3048, "unit": "ft"},
    ],
)
def test_every_coordinate_system_and_unit_gives_the_same_ground(tmp_path, how):
    terrain = read_terrain(write(tmp_path / "dem.tif", **how), LAT, LON)
    assert terrain.at(LAT, LON) == pytest.approx(slope_m(LAT, LON), abs=0.02)
    assert np.isnan(terrain.at([47.5, np.nan], [8.5, 8.5])).all()


@pytest.mark.parametrize(("value", "declared"), [(-32768, -32768), (-9999, None), (np.nan, None), (3e38, None), (0, 0)])
def test_voids_are_filled_and_the_limits_still_hold_the_ground(tmp_path, value, declared):
    terrain = read_terrain(write(tmp_path / "dem.tif", edit=with_void(value), nodata=declared), 46.5, 8.5, 300)
    x, y = np.meshgrid(np.arange(-195, 200, 10), np.arange(195, -200, -10))
    true_m = slope_m(*HERE.to_lat_lon(x, y))
    assert terrain.at(*HERE.to_lat_lon(x, y)) == pytest.approx(true_m, abs=2)
    lowest_m, _, highest_m = terrain.resampled(HERE, Affine(10, 0, -200, 0, -10, 200), x.shape)
    assert ((lowest_m - 0.05 <= true_m) & (true_m <= highest_m + 0.05)).all()


def test_land_that_was_clipped_away_may_be_any_height(tmp_path):
    clipped = write(tmp_path / "dem.tif", edit=lambda cells: np.where(np.arange(120) < 60, cells, np.nan))
    lowest_m, _, highest_m = read_terrain(clipped, 46.5, 8.499).resampled(
        HERE, Affine(100, 0, -200, 0, -100, 0), (1, 4)
    )
    assert ((highest_m - lowest_m)[0, [0, 3]] > 1000).tolist() == [False, True]


def test_a_folder_of_tiles_is_one_ground(tmp_path):
    write(tmp_path / "west.tif", columns=(0, 60))
    write(tmp_path / "east.TIF", columns=(60, 120))
    assert read_terrain(tmp_path, LAT, LON).at(LAT, LON) == pytest.approx(slope_m(LAT, LON), abs=0.02)


def test_an_srtm_tile_is_read_zipped_or_not(tmp_path):
    np.add.outer(np.arange(1201), 2 * np.arange(1201)).astype(">i2").tofile(tmp_path / "S34W071.hgt")
    with zipfile.ZipFile(tmp_path / "download (1).zip", "w") as archive:
        archive.write(tmp_path / "S34W071.hgt", "S34W071.hgt")
    for name in ("S34W071.hgt", "download (1).zip"):
        assert read_terrain(tmp_path / name, -33.25, -70.5).at(-33.25, -70.5) == pytest.approx(300 + 2 * 600)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "there is no elevation file"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("<html>Please log in</html>"), "cannot be read as an elevation file"),
        (lambda path: path.write_bytes(write(path).read_bytes()[:9000]), "cannot be read as an elevation file"),
        (lambda path: write(path, transform=Affine(0.01, 0, 20, 0, -0.01, 50)), "48.800 to 50.000 .* include 46.5"),
        (lambda path: write(path, edit=lambda cells: cells * np.nan), "only voids"),
        (lambda path: write(path, count=3, dtype="uint8"), "colour picture"),
    ],
)
def test_a_file_that_gives_no_ground_is_refused_with_the_cause(tmp_path, make, message):
    make(tmp_path / "dem.tif")
    with pytest.raises(InputError, match=message):
        read_terrain(tmp_path / "dem.tif", 46.5, 8.5)
