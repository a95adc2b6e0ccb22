"""KML 2.2 (OGC 07-147r2), with heights above the ground."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring
from zipfile import ZipFile

import numpy as np
import pandas as pd
from PIL import Image

from airswarm.viz.gis.features import OUTLINE, PATH

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DOT = "https://maps.google.com/mapfiles/kml/shapes/shaded_dot.png"  # one of Google Earth's stock icons


def write_kml(features: pd.DataFrame, path: Path, name: str, colours: Sequence[str], legend: str = "") -> None:
    """`name` is the column that names the features, and `colours` holds each one's #rrggbb."""
    root, document = _document(path.stem, legend)
    table = features.drop(columns=[PATH, OUTLINE], errors="ignore")
    few = OUTLINE in features
    for colour in dict.fromkeys(colours):
        style, abgr = SubElement(document, "Style", id=f"c{colour[1:]}"), "ff" + bytes.fromhex(colour[1:])[::-1].hex()
        _tag(_tag(style, "IconStyle", color=abgr, scale=1.2 if few else 0.5), "Icon", href=_DOT)
        _tag(style, "LabelStyle", scale=int(few))
        _tag(style, "LineStyle", color=abgr, width=2)
    # With a schema, GDAL and QGIS read the values as typed fields.
    schema = SubElement(document, "Schema", name=path.stem, id="fields")
    for column, values in table.items():
        kind = "double" if values.dtype.kind in "fiu" else "string"
        SubElement(schema, "SimpleField", name=str(column), type=kind)
    folder = _tag(document, "Folder", name=path.stem)
    for row, points, colour in zip(table.to_dict("records"), features[PATH], colours, strict=True):
        mark = _tag(folder, "Placemark", name=row[name], styleUrl=f"#c{colour[1:]}")
        data = SubElement(SubElement(mark, "ExtendedData"), "SchemaData", schemaUrl="#fields")
        for column, value in row.items():
            if not pd.isna(value):
                SubElement(data, "SimpleData", name=str(column)).text = _text(value)
        _geometry(mark, points)
    if few:
        folder = _tag(document, "Folder", name="90% outlines")
        for label, ring, colour in zip(table[name], features[OUTLINE], colours, strict=True):
            _geometry(_tag(folder, "Placemark", name=label, styleUrl=f"#c{colour[1:]}"), ring)
    path.write_bytes(tostring(root, "utf-8", xml_declaration=True))


def write_overlays(
    images: Mapping[str, np.ndarray], corners: np.ndarray, path: Path, title: str, legend: str, shown: int
) -> None:
    """A KMZ of RGBA `images` draped on the ground, one visible at a time, starting with number `shown`.

    `corners` is (4, 2) longitude and latitude, anticlockwise from the south-west.
    """
    root, document = _document(title, legend)
    root.set("xmlns:gx", "http://www.google.com/kml/ext/2.2")
    folder = _tag(document, "Folder", name="Heights", open=1)
    _tag(SubElement(folder, "Style"), "ListStyle", listItemType="radioFolder")
    for number, label in enumerate(images):
        overlay = _tag(folder, "GroundOverlay", name=label, visibility=int(number == shown))
        _tag(overlay, "Icon", href=f"{number}.png")
        _tag(overlay, "gx:LatLonQuad", coordinates=_coordinates(corners))
    with ZipFile(path, "w") as archive:
        with archive.open(
            "doc.kml", "w"
        ) as file:  # opened by name, an entry has no date, so equal maps are equal files
            file.write(tostring(root, "utf-8", xml_declaration=True))
        for number, rgba in enumerate(images.values()):
            Image.fromarray(rgba).save(content := io.BytesIO(), "PNG")
            with archive.open(f"{number}.png", "w") as file:
                file.write(content.getvalue())


def _document(name: str, description: str) -> tuple[Element, Element]:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    return root, _tag(root, "Document", name=name, description=description)


def _geometry(mark: Element, points: np.ndarray) -> None:
    kind = "Point" if len(points) == 1 else "LineString"
    _tag(mark, kind, altitudeMode="relativeToGround", coordinates=_coordinates(points))


def _coordinates(points: np.ndarray) -> str:
    # KML's longitudes stay within ±180°, and Google Earth joins them the short way.
    wrapped = np.column_stack([(points[:, 0] + 180) % 360 - 180, points[:, 1:]])
    return " ".join(",".join(f"{value:.7f}".rstrip("0").rstrip(".") for value in point) for point in wrapped.tolist())


def _tag(parent: Element, tag: str, /, **children: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = _text(value)
    return element


def _text(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else _NOT_IN_XML.sub(" ", str(value))
