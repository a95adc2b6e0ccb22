"""What the user can tell the reader when a file does not say."""

import datetime
import re
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator

from airswarm.settings import Settings

Position = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


class ReadOptions(Settings):
    """What the files leave unsaid."""

    stations: Path | None = None
    """A table of station names with their latitude and longitude. One found among the files is used by itself."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Which column holds what, as `pm25: PM2.5_CF1`. An empty name leaves the quantity out."""
    units: dict[str, str] = Field(default_factory=dict)
    """The unit of a quantity, as `no2: ppb`."""
    tz: str | None = None
    """The zone of times that name none, as `Asia/Shanghai` or `+08:00`. All times are then given in it."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February. Needed only where the dates do not show it."""
    date: datetime.datetime | datetime.date | None = None
    """The day of logs that have only clock times; with a time, the start of logs that have only elapsed seconds."""
    clock_offset: dict[str, Annotated[float, Field(ge=-4e9, le=4e9)]] = Field(default_factory=dict)
    """Seconds to add to the times of a file, as `sensor.csv: -12` for a clock that is 12 s fast."""
    ground_m: Annotated[float, Field(ge=-500, le=9000)] | Literal["takeoff"] | None = None
    """Height of the ground above sea level, taken off an altitude; 0 if that is above ground already, or `takeoff`."""
    terrain: Path | None = None
    """An elevation file, from which altitudes and heights above take-off become heights above ground."""
    position: Position | None = None
    """Latitude and longitude of files that give none. Columns of x and y metres are counted from here."""
    valid: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The lowest and highest value to keep, in the tidy table's unit, as `pm25: [0, 500]`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where every number could be read both ways, as 1,234 can."""
    encoding: str | None = None
    """The text encoding, as `gbk` or `cp1252`, where it is detected wrongly."""
    sheet: str | None = None
    """The one sheet of a workbook to read, instead of all that hold readings."""

    @field_validator("columns", "units", mode="before")
    @classmethod
    def _pairs(cls, value: Any) -> Any:
        return _split_pairs(value)

    @field_validator("clock_offset", mode="before")
    @classmethod
    def _offsets(cls, value: Any) -> Any:
        return _split_pairs(value, r"(?<=\d),(?=[^,]*[^\d,][^,]*=)")

    @field_validator("date", mode="before")
    @classmethod
    def _day_or_moment(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = re.sub(r"^(\d{4})[/.](\d\d)[/.]", r"\1-\2-", value.strip())
        try:
            return (datetime.datetime if len(text) > 10 else datetime.date).fromisoformat(text)
        except ValueError:
            raise ValueError(f"'{value}' is not a date with its year first") from None

    @field_validator("terrain", mode="before")
    @classmethod
    def _level(cls, value: Any) -> Any:
        return None if str(value).lower() == "flat" else value

    @field_validator("valid", mode="before")
    @classmethod
    def _ranges(cls, value: Any) -> Any:
        if not isinstance(value := _split_pairs(value), dict):
            return value
        return {name: re.split(r":|\.\.", span) if isinstance(span, str) else span for name, span in value.items()}

    @field_validator("valid")
    @classmethod
    def _ordered(cls, value: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        for name, (low, high) in value.items():
            if low >= high:
                raise ValueError(f"{name} runs from {low:g} to {high:g}; give the lowest value first")
        return value

    @field_validator("position", mode="before")
    @classmethod
    def _lat_lon(cls, value: Any) -> Any:
        return value.split(",") if isinstance(value, str) else value

    @field_validator("tz")
    @classmethod
    def _known_zone(cls, value: str | None) -> str | None:
        if value is not None:
            time_zone(value)
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "utf-8")
        except LookupError:
            raise ValueError(f"'{value}' is not an encoding; try utf-8, cp1252, gbk or utf-16") from None
        return value


_EXAMPLES = {
    "position": "30.27,120.15",
    "valid": "pm25=0:500",
    "decimal": ",",
    "date": "2025-05-14, or --date '2025-05-14 10:02:10'",
    "clock_offset": "sensor.csv=-12",
    "ground_m": "85, or --ground-m takeoff",
}


def read_options(**given: Any) -> ReadOptions:
    """`ReadOptions` from keywords, which may be written as on the command line; a bad one raises `InputError`."""
    return ReadOptions.from_options(given, _EXAMPLES)


def time_zone(name: str) -> tzinfo:
    """The zone called `Asia/Kolkata`, `UTC`, `+05:30` or `UTC-5`."""
    name = name.strip()
    if offset := re.fullmatch(r"(?:UTC|GMT)?\s*([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", name, re.IGNORECASE):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(span if offset[1] == "+" else -span)
    zones = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() not in zones:
        raise ValueError(f"'{name}' is not a time zone; give a name such as Asia/Shanghai or an offset such as +08:00")
    return ZoneInfo(zones[name.lower()])


def _split_pairs(value: Any, between: str = r",(?=\s*[A-Za-z][\w.]*\s*=)") -> Any:
    """`a=1,b=2`, or a list of such, as a mapping. A comma that no `name=` follows belongs to the value."""
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, list | tuple):
        return value
    pairs = {}
    for text in value:
        for pair in re.split(between, str(text)):
            name, equals, setting = pair.partition("=")
            if not equals:
                raise ValueError(f"{pair!r} is not NAME=VALUE")
            pairs[name.strip()] = setting.strip()
    return pairs
