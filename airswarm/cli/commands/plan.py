"""`airswarm plan`"""

from pathlib import Path
from typing import Annotated

import typer

from airswarm.agents.missions.settings import CEILING_M, FLOOR_M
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
    no_fly: Annotated[Path | None, typer.Option(metavar="F.geojson", help="Zones to keep out of.")] = None,
    aircraft: Annotated[
        str, typer.Option(metavar="NAME|F.yaml", help="mavic2, matrice350, or your own figures.")
    ] = "mavic2",
    payload: Annotated[float, typer.Option(metavar="KG", help="Mass of the sensors.")] = 0.1,
    batteries: Annotated[int, typer.Option(metavar="N", help="Full batteries, and so sorties, for each aircraft.")] = 1,
    battery_wh: Annotated[float | None, typer.Option(metavar="WH", help="Capacity, if not as when new.")] = None,
    reserve: Annotated[float, typer.Option(metavar="SHARE", help="Charge to be left on landing.")] = 0.2,
    floor: Annotated[float, typer.Option(metavar="M", help="Lowest flying height.")] = FLOOR_M,
    ceiling: Annotated[float, typer.Option(metavar="M", help="Highest flying height.")] = CEILING_M,
    range_m: Annotated[float, typer.Option("--range", metavar="M", help="Greatest distance from the pad.")] = 6000,
    planner: Annotated[
        str, typer.Option(metavar="NAME", help="informative, lawnmower, profile, or module:Class.")
    ] = "informative",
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
            seed=seed,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    for row in planned.sorties.to_dict("records"):
        print(
            f"{row['file']:<15}{row['length_km']:5.1f} km in {row['duration_min']:.0f} min, "
            f"{row['lowest_m']:.0f} to {row['highest_m']:.0f} m up, lands with {row['landing_charge']:.0%}"
        )
    for warning in planned.warnings:
        print(f"{'Note':<15}{warning}")
    print(f"{'Briefing':<15}{out / 'briefing.html'}")
