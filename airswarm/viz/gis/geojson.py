"""GeoJSON (RFC 7946). Its third coordinate is above the ellipsoid, so heights above ground are properties instead."""

import json
from pathlib import Path

import pandas as pd

from airswarm.viz.gis.features import OUTLINE, PATH


def write_geojson(features: pd.DataFrame, path: Path) -> None:
    table = features.drop(columns=[PATH, OUTLINE], errors="ignore")
    rows = table.to_json(orient="records", lines=True, date_format="iso").splitlines()
    lines = []
    for properties, points in zip(rows, features[PATH], strict=True):
        places = points[:, :2].tolist()
        kind, coordinates = ("Point", places[0]) if len(places) == 1 else ("LineString", places)
        geometry = json.dumps({"type": kind, "coordinates": coordinates})
        lines.append(f'{{"type": "Feature", "geometry": {geometry}, "properties": {properties}}}')
    listed = ",\n".join(lines)
    path.write_text(f'{{"type": "FeatureCollection", "features": [\n{listed}\n]}}\n', encoding="utf-8")
