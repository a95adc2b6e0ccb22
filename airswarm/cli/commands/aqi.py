"""`airswarm aqi`."""

import json
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def aqi(
    concentrations: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=VALUE...",
            help="pm25, pm10, no2, so2, o3, co or, for india, nh3, in µg/m³ unless a unit follows: "
            "pm25=35.9 no2=40ppb co=1.2mg/m3. "
            "Name an averaging time as o3_1h or so2_24h, or list hours newest first as pm25_nowcast=80,40,20.",
        ),
    ],
    standard: Annotated[str, typer.Option(metavar="NAME", help="us, china, china-2012, india or eu.")] = "us",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON; the index is under `aqi`.")] = False,
) -> None:
    """The air-quality index of given concentrations."""
    from airswarm.api.aqi import aqi_statement
    from airswarm.environment.aqi.statement import label

    result = aqi_statement(concentrations, standard.lower())
    if as_json:
        typer.echo(json.dumps(result, indent=2))
        return
    typer.echo(f"AQI {result['aqi']}: {result['category']}")
    primary = f"; primary pollutant {', '.join(map(label, result['primary']))}" if result["primary"] else ""
    typer.echo(f"{result['title']}, {result['averaging']} mean{primary}\n")
    for key, row in result["pollutants"].items():
        index = "-" if row["aqi"] is None else row["aqi"]
        typer.echo(f"  {label(key):<6}{row['averaging']:>8}{row['ug_m3']:>10.1f} µg/m³{index:>6}")
    for note in result["notes"]:
        typer.echo(f"\n{note}")
