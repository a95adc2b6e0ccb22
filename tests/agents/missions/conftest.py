"""Maps to plan from, and a reader of written missions that shares no code with the product."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

from airswarm.environment.area import Area
from airswarm.environment.fieldfile import field_dataset
from airswarm.results.run import Results


@pytest.fixture(scope="session")
def map_at():
    """`map_at(lat, lon, side_m, x_m=[...], ...)` is a map of real readings with those sources."""

    def make(lat, lon, side_m, **sources):
        area = Area(lat=lat, lon=lon, width_m=max(side_m, 100), length_m=max(side_m, 100), cell_m=side_m / 10)
        grid = area.grid()
        field = field_dataset({"pm25": np.ones(grid.shape)}, grid, area.projection)
        return Results({"kind": "map"}, field, sources=pd.DataFrame(sources, dtype=float))

    return make


@pytest.fixture(scope="session")
def sampled():
    """Rows of latitude, longitude and height, as (n, 3) every 5 m along the geodesics between them."""

    def sample(rows):
        rows = np.asarray(rows, float)
        lengths_m = Geod(ellps="WGS84").line_lengths(rows[:, 1], rows[:, 0])
        counts = np.ceil(np.hypot(lengths_m, np.diff(rows[:, 2])) / 5).astype(int) + 1
        return np.vstack([np.linspace(*leg) for leg in zip(rows[:-1], rows[1:], counts, strict=True)])

    return sample


@pytest.fixture(scope="session")
def read_plan(sampled):
    def read(path, projection):
        plan = json.loads(path.read_text())

        def metres(places):
            return np.column_stack(projection.to_xy(*np.reshape(places, (len(places), -1))[:, :2].T))

        track = sampled([item["params"][4:] for item in plan["mission"]["items"] if item["frame"] == 3])
        fence, allowed = plan["geoFence"], shapely.box(-2e4, -2e4, 2e4, 2e4)
        for ring in fence["polygons"]:
            polygon = shapely.Polygon(metres(ring["polygon"]))
            assert polygon.is_valid
            assert not polygon.exterior.is_ccw
            allowed = allowed.intersection(polygon) if ring["inclusion"] else allowed.difference(polygon)
        for circle in (entry["circle"] for entry in fence["circles"]):
            allowed = allowed.difference(shapely.Point(metres([circle["center"]])[0]).buffer(circle["radius"], 256))
        rally = plan["rallyPoints"]["points"]
        return SimpleNamespace(
            track=track,
            xy=metres(track),
            allowed=allowed,
            fence=fence,
            fence_points=sum(len(ring["polygon"]) for ring in fence["polygons"]) + 2 * len(fence["circles"]),
            rally=metres(rally) if rally else np.empty((0, 2)),
        )

    return read
