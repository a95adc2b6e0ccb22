"""`airswarm plan`"""

from pathlib import Path
from typing import Annotated

import typer

from airswarm.agents.missions.settings import CEILING_M, DJI_MODELS, FLOOR_M
from airswarm.cli.options import Out, Overwrite
from airswarm.cli.progress import progress_bar

app = typer.Typer()


@app.command()
def plan(
    map_dir: Annotated[Path, typer.Argument(metavar="MAP_DIR", help="A folder from `airswarm map` or `airswarm run`.")],
    home: Annotated[str, typer.Option(metavar="LAT,LON", help="Where the aircraft take off and land.")],
    wind: Annotated[str, typer.Option(metavar="SPEED@FROM_DEG", help="The wind at 10 m, in m/s, such as 3@270.")],
    out: Out,
    uavs: Annotated[int, typer.Option(metavar="N", help="Aircraft in the air at once.")] = 1,
    terrain: Annotated[
        str | None, typer.Option(metavar="DEM|flat", help="An elevation file, or flat. A real map needs one of them.")
    ] = None,
    ground_m: Annotated[float | None, typer.Option(metavar="M", help="Elevation of flat ground above the sea.")] = None,
    osm: Annotated[Path | None, typer.Option(metavar="FILE", help="Buildings: OpenStreetMap or GeoJSON.")] = None,
    no_fly: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Airspace: ED-269, ED-318, FAA, GeoJSON or KML. Repeatable."),
    ] = None,
    aircraft: Annotated[
        str, typer.Option(metavar="NAME|F.yaml", help="mavic2, mavic3e, matrice350, or your own figures.")
    ] = "mavic2",
    payload: Annotated[float, typer.Option(metavar="KG", help="Mass of the sensors.")] = 0.1,
    batteries: Annotated[int, typer.Option(metavar="N", help="Full batteries, and so sorties, for each aircraft.")] = 1,
    battery_wh: Annotated[float | None, typer.Option(metavar="WH", help="Capacity, if not as when new.")] = None,
    reserve: Annotated[float, typer.Option(metavar="SHARE", help="Charge to be left on landing.")] = 0.2,
    floor: Annotated[float, typer.Option(metavar="M", help="Lowest height above ground.")] = FLOOR_M,
    ceiling: Annotated[float, typer.Option(metavar="M", help="Greatest height above ground.")] = CEILING_M,
    range_m: Annotated[float, typer.Option("--range", metavar="M", help="Greatest distance from the pad.")] = 6000,
    planner: Annotated[
        str, typer.Option(metavar="NAME", help="informative, curtain, lawnmower, profile, or module:Class.")
    ] = "informative",
    downwind: Annotated[float | None, typer.Option(metavar="M", help="A curtain's distance from its source.")] = None,
    dwell: Annotated[float, typer.Option(metavar="S", help="Seconds to hover at each sampling waypoint.")] = 0,
    dji: Annotated[str | None, typer.Option(metavar="MODEL", help=f"For the .kmz: {', '.join(DJI_MODELS)}.")] = None,
    firmware: Annotated[str | None, typer.Option(metavar="NAME", help="For the .plan: px4 or ardupilot.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives other, equally good routes.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Plan flights over a map, as files that real drones load."""
    from airswarm.api.plan import plan as plan_flights

    with progress_bar() as progress:
        planned = plan_flights(
            map_dir,
            home,
            wind,
            uavs,
            terrain=terrain,
            ground_m=ground_m,
            osm=osm,
            no_fly=no_fly,
            aircraft=aircraft,
            payload_kg=payload,
            batteries=batteries,
            battery_wh=battery_wh,
            reserve=reserve,
            floor_m=floor,
            ceiling_m=ceiling,
            range_m=range_m,
            planner=planner,
            downwind_m=downwind,
            dwell_s=dwell,
            dji=dji,
            firmware=firmware,
            seed=seed,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    for row in planned.sorties.to_dict("records"):
        print(
            f"{row['file']:<15}{row['length_km']:5.1f} km in {row['duration_min']:.0f} min, "
            f"{row['lowest_above_ground_m']:.0f} to {row['highest_above_ground_m']:.0f} m above ground, "
            f"lands with {row['landing_charge']:.0%}, return height {row['return_m']:.0f} m"
        )
    for warning in planned.warnings:
        print(f"{'Note':<15}{warning}")
    print(f"{'Briefing':<15}{out / 'briefing.html'}")
