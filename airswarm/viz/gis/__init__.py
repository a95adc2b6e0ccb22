"""Layers that open in place in QGIS and Google Earth."""
