"""The reader's options, declared once for every command that takes files of readings."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from airswarm.environment.readers.options import read_options

Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders or globs of readings.")]


def _option(name: str, kind: Any, text: str, *flags: str, metavar: str | None = None) -> inspect.Parameter:
    option = typer.Option(*flags, help=text, metavar=metavar, rich_help_panel="Reading files", show_default=False)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


_OPTIONS = [
    _option("stations", Path | None, "Table of station names with latitude and longitude.", metavar="FILE"),
    _option("columns", list[str] | None, "Which column holds what: pm25=PM2.5_CF1,time=Stamp.", metavar="NAME=COLUMN"),
    _option("units", list[str] | None, "Units that the file does not give: no2=ppb,co=mg/m3.", metavar="NAME=UNIT"),
    _option("tz", str | None, "Zone of times that name none: Asia/Shanghai or +08:00.", metavar="ZONE"),
    _option("day_first", bool | None, "How to read 01/02/2024.", "--day-first/--month-first"),
    _option("date", str | None, "Day of logs with clock times; with a time, start of elapsed ones.", metavar="DATE"),
    _option("clock_offset", list[str] | None, "Add to a file's times: sensor.csv=-12.", metavar="FILE=SECONDS"),
    _option("ground_m", str | None, "Ground level under an altitude: metres, or takeoff.", metavar="METRES"),
    _option("terrain", Path | None, "Elevation file, for heights over uneven ground.", metavar="DEM"),
    _option("position", str | None, "Place of files that give none; origin of x/y metres.", metavar="LAT,LON"),
    _option("valid", list[str] | None, "Range of values to keep: pm25=0:500.", metavar="NAME=LOW:HIGH"),
    _option("decimal", str | None, "Decimal mark, where 1,234 could be read both ways.", metavar="MARK"),
    _option("encoding", str | None, "Text encoding, where it is detected wrongly: gbk, cp1252.", metavar="NAME"),
    _option("sheet", str | None, "The one sheet of a workbook to read.", metavar="NAME"),
]


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's parameter `options: ReadOptions` by the reader's options. Goes below `@app.command()`."""
    signature = inspect.signature(command, eval_str=True)
    own = [p.replace(kind=p.KEYWORD_ONLY) for p in signature.parameters.values() if p.name != "options"]

    @functools.wraps(command)
    def call(**given: Any) -> None:
        options = read_options(**{option.name: given.pop(option.name) for option in _OPTIONS})
        command(options=options, **given)

    call.__signature__ = signature.replace(parameters=[*own, *_OPTIONS])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *_OPTIONS]}
    return call
