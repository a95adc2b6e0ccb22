"""A GeoTIFF for each quantity and height, on the map's own grid so that no value is resampled."""

from pathlib import Path

import numpy as np
import rasterio
import xarray as xr

from airswarm.environment.fieldfile import field_grid
from airswarm.environment.species import species_in
from airswarm.results.fields import masked
from airswarm.viz.layers import box_of, quantities_in


def write_geotiffs(field: xr.Dataset, folder: Path) -> None:
    """Named as `pm25_25m.tif`. Unknown cells are nodata, and a height with nothing known has a file of only those."""
    (grid, projection), ((west, east), (south, north), _) = field_grid(field), box_of(field)
    known, species = masked(field), species_in(field)
    layout = {
        "driver": "GTiff",
        "width": len(grid.x),
        "height": len(grid.y),
        "count": 1,
        "dtype": "float32",
        "nodata": np.nan,
        "crs": rasterio.CRS.from_wkt(projection.crs.to_wkt()),
        "transform": rasterio.Affine((east - west) / len(grid.x), 0, west, 0, (south - north) / len(grid.y), north),
        "compress": "deflate",
    }
    period = {key: field.attrs[key] for key in ("time_coverage_start", "time_coverage_end") if key in field.attrs}
    for name, label in quantities_in(field).items():
        for height_m, values in zip(grid.z, known[name].to_numpy(), strict=True):
            with rasterio.open(folder / f"{name}_{round(height_m, 2):g}m.tif", "w", **layout) as file:
                file.write(values[::-1].astype(np.float32), 1)
                file.set_band_description(1, f"{label} at {height_m:.4g} m above ground")
                file.set_band_unit(1, species[name].unit if name in species else field.attrs["aqi_standard"] + " AQI")
                file.update_tags(height_m=f"{height_m:g}", **period)
