"""Air-quality indices of five standards, on single values and on whole fields."""

from airswarm.environment.aqi.index import aqi_index, category_of, covers, nowcast, sub_indices
from airswarm.environment.aqi.standards import STANDARDS, Category, Standard, StandardName

__all__ = [
    "STANDARDS",
    "Category",
    "Standard",
    "StandardName",
    "aqi_index",
    "category_of",
    "covers",
    "nowcast",
    "sub_indices",
]
