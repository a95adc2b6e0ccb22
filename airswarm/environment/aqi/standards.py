"""Breakpoints, rounding rules and colours, as each authority publishes them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

StandardName = Literal["us", "china", "china-2012", "india", "eu"]
Rounding = Literal["down", "up", "half-up", "half-even", "none"]
Rgb = tuple[int, int, int]


@dataclass(frozen=True)
class Category:
    name: str
    upper: int
    """The highest index inside. The last category also takes everything above."""
    rgb: Rgb
    colour_blind_rgb: Rgb


@dataclass(frozen=True)
class Scale:
    """The bands of one pollutant at one averaging time. Band i runs from edges[i] to edges[i + 1]."""

    edges: tuple[float, ...]
    indices: tuple[int, ...]
    unit: str = "µg/m³"
    decimals: int = 0
    extends: bool = False
    """Whether the last band's line continues; otherwise the index stops at its top."""
    handover: str | None = None
    """The scale that takes over above the last edge."""


@dataclass(frozen=True)
class Standard:
    title: str
    averaging: str
    """The averaging times that plain pollutant names stand for."""
    categories: tuple[Category, ...]
    scales: Mapping[str, Scale] = field(repr=False)
    """By names such as `o3_8h`. A plain `o3` means the first of its scales."""
    concentration_rounding: Rounding
    index_rounding: Rounding
    gaps: bool = False
    """Whether a band starts one step above the last one's end, in concentration and in index."""
    limits: tuple[float, float] = (0, 500)
    temperature_c: float = 25.0
    """At which gases convert between mass and volume."""


def _categories(names: str, uppers: tuple[int, ...], *colours: Rgb) -> tuple[Category, ...]:
    colour_blind = (158, 255, 145), (255, 201, 5), (255, 130, 5), (240, 34, 0), (137, 9, 151), (100, 0, 21)
    return tuple(Category(*row) for row in zip(names.split(", "), uppers, colours, colour_blind, strict=True))


_EPA = 0, 50, 100, 150, 200, 300, 500
_GREEN_TO_RED = (0, 228, 0), (255, 255, 0), (255, 126, 0), (255, 0, 0)
_US = Standard(
    "US EPA AQI (2024)",
    "24 h for PM, 8 h for O₃ and CO, 1 h for NO₂ and SO₂",
    _categories(
        "Good, Moderate, Unhealthy for Sensitive Groups, Unhealthy, Very Unhealthy, Hazardous",
        _EPA[1:],
        *_GREEN_TO_RED,
        (143, 63, 151),
        (126, 0, 35),
    ),
    {
        "pm25_24h": Scale((0, 9.0, 35.4, 55.4, 125.4, 225.4, 325.4), _EPA, decimals=1, extends=True),
        "pm10_24h": Scale((0, 54, 154, 254, 354, 424, 604), _EPA, extends=True),
        "no2_1h": Scale((0, 53, 100, 360, 649, 1249, 2049), _EPA, "ppb", extends=True),
        "so2_1h": Scale((0, 35, 75, 185, 304), _EPA[:5], "ppb"),
        "so2_24h": Scale((304, 604, 1004), _EPA[4:], "ppb", extends=True),
        "o3_8h": Scale((0, 0.054, 0.070, 0.085, 0.105, 0.200), _EPA[:6], "ppm", 3),
        "o3_1h": Scale((0.124, 0.164, 0.204, 0.404, 0.604), _EPA[2:], "ppm", 3, extends=True),
        "co_8h": Scale((0, 4.4, 9.4, 12.4, 15.4, 30.4, 50.4), _EPA, "ppm", 1, extends=True),
    },
    "down",
    "half-up",
    gaps=True,
    limits=(0, math.inf),
)

_HJ = 0, 50, 100, 150, 200, 300, 400, 500
_CHINA = Standard(
    "China AQI (HJ 633-2026)",
    "1 h, with PM read against the 24 h bands",
    _categories(
        "Excellent, Good, Light pollution, Moderate pollution, Heavy pollution, Severe pollution",
        _EPA[1:],
        *_GREEN_TO_RED,
        (153, 0, 76),
        (126, 0, 35),
    ),
    {
        "pm25_1h": (_pm25 := Scale((0, 35, 60, 115, 150, 250, 350, 500), _HJ)),
        "pm25_24h": _pm25,
        "pm10_1h": (_pm10 := Scale((0, 50, 120, 250, 350, 420, 500, 600), _HJ)),
        "pm10_24h": _pm10,
        "no2_1h": Scale((0, 100, 200, 700, 1200, 2340, 3090, 3840), _HJ),
        "no2_24h": Scale((0, 40, 80, 180, 280, 565, 750, 940), _HJ),
        "so2_1h": Scale((0, 150, 500, 650, 800), _HJ[:5]),
        "so2_24h": Scale((0, 50, 150, 475, 800, 1600, 2100, 2620), _HJ),
        "o3_1h": Scale((0, 160, 200, 300, 400, 800, 1000, 1200), _HJ),
        "o3_8h": Scale((0, 100, 160, 215, 265, 800), _HJ[:6]),
        "co_1h": Scale((0, 5, 10, 35, 60, 90, 120, 150), _HJ, "mg/m³", 1),
        "co_24h": Scale((0, 2, 4, 14, 24, 36, 48, 60), _HJ, "mg/m³", 1),
    },
    "half-even",
    "up",
    limits=(1, 500),
)
_CHINA_2012 = replace(
    _CHINA,
    title="China AQI (HJ 633-2012)",
    scales={
        **_CHINA.scales,
        **dict.fromkeys(("pm25_1h", "pm25_24h"), Scale((0, 35, 75, 115, 150, 250, 350, 500), _HJ)),
        **dict.fromkeys(("pm10_1h", "pm10_24h"), Scale((0, 50, 150, 250, 350, 420, 500, 600), _HJ)),
        "so2_1h": replace(_CHINA.scales["so2_1h"], handover="so2_24h"),
        "o3_8h": replace(_CHINA.scales["o3_8h"], handover="o3_1h"),
    },
    concentration_rounding="none",
    limits=(0, 500),
)

# "Severe" has no published top, so the slope of "Very Poor" continues up to 500.
_NAQI = 0, 50, 100, 200, 300, 400
_INDIA = Standard(
    "India NAQI",
    "24 h, with 8 h for O₃ and CO",
    _categories(
        "Good, Satisfactory, Moderate, Poor, Very Poor, Severe",
        (*_NAQI[1:], 500),
        *((0, 176, 80), (146, 208, 80), (255, 255, 0), (255, 153, 0), (255, 0, 0), (192, 0, 0)),
    ),
    {
        "pm25_24h": Scale((0, 30, 60, 90, 120, 250), _NAQI, extends=True),
        "pm10_24h": Scale((0, 50, 100, 250, 350, 430), _NAQI, extends=True),
        "no2_24h": Scale((0, 40, 80, 180, 280, 400), _NAQI, extends=True),
        "so2_24h": Scale((0, 40, 80, 380, 800, 1600), _NAQI, extends=True),
        "o3_8h": Scale((0, 50, 100, 168, 208), _NAQI[:5], handover="o3_1h"),
        "o3_1h": Scale((208, 748), _NAQI[4:], extends=True),
        "co_8h": Scale((0, 1, 2, 10, 17, 34), _NAQI, "mg/m³", 1, extends=True),
        "nh3_24h": Scale((0, 200, 400, 800, 1200, 1800), _NAQI, extends=True),
    },
    "half-up",
    "half-up",
    gaps=True,
)

# Rounding up a line through the edges gives the level, with each edge inside the band below it.
_LEVELS = 0, 1, 2, 3, 4, 5
_EU = Standard(
    "European AQI (2024)",
    "1 h",
    _categories(
        "Good, Fair, Moderate, Poor, Very poor, Extremely poor",
        (*_LEVELS[1:], 6),
        *((80, 240, 230), (80, 204, 170), (240, 230, 65), (255, 80, 80), (150, 0, 50), (125, 33, 129)),
    ),
    {
        "pm25_1h": Scale((0, 5, 15, 50, 90, 140), _LEVELS, extends=True),
        "pm10_1h": Scale((0, 15, 45, 120, 195, 270), _LEVELS, extends=True),
        "no2_1h": Scale((0, 10, 25, 60, 100, 150), _LEVELS, extends=True),
        "so2_1h": Scale((0, 20, 40, 125, 190, 275), _LEVELS, extends=True),
        "o3_1h": Scale((0, 60, 100, 120, 160, 180), _LEVELS, extends=True),
    },
    "none",
    "up",
    limits=(1, 6),
    temperature_c=20.0,
)

STANDARDS: dict[str, Standard] = {"us": _US, "china": _CHINA, "china-2012": _CHINA_2012, "india": _INDIA, "eu": _EU}
