import numpy as np
import pytest
import rasterio

from airswarm import InputError

HEIGHTS = np.array([0, 40, 80, 40, 0])


def flight(name, levels):
    """Due north over ground that rises by 10 m in each row, from 300 m."""
    rows = (f"2024-01-01 09:00:0{row},{50 + row / 1000},20,{level},1\n" for row, level in enumerate(levels))
    return f"time,lat,lon,{name},pm25\n{''.join(rows)}"


@pytest.fixture
def slope(tmp_path):
    lat = 50.0105 - (np.arange(20) + 0.5) / 1000
    grid = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.001, 0, 19.99, 0, -0.001, 50.0105), "dtype": "float32"}
    with rasterio.open(tmp_path / "dem.tif", "w", "GTiff", 20, 20, 1, **grid) as file:
        file.write(np.tile(300 + (lat - 50) * 1e4, (20, 1)).T, 1)
    return tmp_path / "dem.tif"


@pytest.mark.parametrize(
    ("name", "levels", "options"),
    [
        ("height above takeoff", HEIGHTS, {"terrain": "flat"}),
        ("baro_alt", HEIGHTS + 417, {}),
        ("altitude", HEIGHTS + 300, {"ground_m": "takeoff"}),
        # At 15 °C the pressure falls by a factor of e in 8,434 m.
        ("pressure", 97_000 * np.exp(-HEIGHTS / 8434), {"ground_m": "takeoff"}),
        ("pressure (hPa)", 970 * np.exp(-HEIGHTS / 8434), {"columns": "height_m=pressure"}),
    ],
)
def test_heights_over_level_ground(read, name, levels, options):
    assert read(flight(name, levels), **options).table["height_m"].tolist() == pytest.approx(HEIGHTS, abs=0.1)


@pytest.mark.parametrize(("name", "pad"), [("altitude MSL", 300), ("relative_alt", 0), ("baro_alt", 417)])
def test_heights_over_a_slope(read, slope, name, pad):
    table = read(flight(name, pad + HEIGHTS + 10 * np.arange(5)), terrain=slope).table
    assert table["height_m"].tolist() == pytest.approx(HEIGHTS, abs=0.1)


def test_a_height_above_ground_is_not_changed_by_the_terrain(read, slope):
    assert read(flight("agl", HEIGHTS), terrain=slope).table["height_m"].tolist() == HEIGHTS.tolist()


def test_a_flight_that_leaves_the_elevation_file_is_refused(read, slope):
    with pytest.raises(InputError, match=r"line 4 lies outside .*dem\.tif"):
        read(flight("altitude", HEIGHTS + 400).replace("50.002", "51"), terrain=slope)


def test_a_log_that_starts_in_the_air_counts_from_its_landing(read):
    assert read(flight("baro_alt", [497, 457, 417])).table["height_m"].tolist() == [80, 40, 0]


def test_one_bad_fix_does_not_make_a_stations_elevation_a_flight(read):
    rows = "".join(f"{1_700_000_000 + 60 * row},{50 + (row == 7)},20,230,1\n" for row in range(100))
    assert read(f"time,lat,lon,elevation,pm25\n{rows}").table["height_m"].isna().all()
