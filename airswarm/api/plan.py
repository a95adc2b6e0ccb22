"""Flights for real aircraft, planned from a map."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from airswarm.agents.missions.kml import kml_text
from airswarm.agents.missions.litchi import litchi_table
from airswarm.agents.missions.mavlink import plan_text, waypoints_text
from airswarm.agents.missions.request import fleet_settings, read_aircraft, read_home, read_wind
from airswarm.agents.missions.settings import CEILING_M, FLOOR_M
from airswarm.agents.missions.site import ground_for, moved_to
from airswarm.agents.missions.survey import Survey, plan_survey
from airswarm.environment.fieldfile import field_grid
from airswarm.progress import Progress, silent
from airswarm.results.folders import result_folder, write_summary
from airswarm.results.run import Results, load_results
from airswarm.results.tables import write_csv

FORMAT = 1


class Plan(NamedTuple):
    sorties: pd.DataFrame
    """A row for each: its pad, heights, length, duration, energy and the charge left on landing."""
    waypoints: pd.DataFrame
    """uav, sortie, lat, lon, height_m above the pad, and the speed_m_s on leaving."""
    warnings: list[str]
    """What the team must know before flying."""


def plan(
    map_dir: str | Path | Results,
    home: str | tuple[float, float],
    wind: str | tuple[float, float],
    uavs: int = 1,
    *,
    no_fly: str | Path | None = None,
    aircraft: str | Path | Mapping[str, Any] = "mavic2",
    payload_kg: float = 0.1,
    batteries: int = 1,
    battery_wh: float | None = None,
    reserve: float = 0.2,
    floor_m: float = FLOOR_M,
    ceiling_m: float = CEILING_M,
    range_m: float = 6000,
    planner: str = "informative",
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Plan:
    """Plan a sortie for each of the `batteries` of each UAV, over a map from `airswarm.map` or `airswarm.run`.

    `home` is (latitude, longitude). `wind` is the speed at 10 m and the degrees that it comes from. With `out`,
    that folder gets each sortie's mission files and `briefing.html`.
    """
    settings = fleet_settings(
        count=uavs,
        aircraft=read_aircraft(aircraft),
        planner=planner,
        payload_kg=payload_kg,
        max_sorties=batteries,
        battery_wh=battery_wh,
        reserve=reserve,
        floor_m=floor_m,
        ceiling_m=ceiling_m,
        range_m=range_m,
        no_fly=no_fly,
    )
    home, steady = read_home(home), read_wind(wind)
    mapped = map_dir if isinstance(map_dir, Results) else load_results(map_dir)
    grid, projection = field_grid(mapped.field)
    settings, area = ground_for(settings, home, grid, projection)
    prior, city = moved_to(area, home, projection, mapped.sources, mapped.readings, mapped.scene.get("buildings", []))
    with nullcontext() if out is None else result_folder(out, overwrite) as folder:
        progress("Planning", 0)
        survey = plan_survey(settings, area, city, steady, prior, seed)
        if folder is not None:
            progress("Writing", 0.8)
            _write(survey, folder)
    return Plan(survey.sorties(), survey.waypoints(), survey.warnings())


def _write(survey: Survey, folder: Path) -> None:
    from airswarm.viz.briefing import briefing_page

    fences = survey.fences()
    for mission in survey.missions:
        (folder / f"{mission.name}.plan").write_text(plan_text(mission, fences), encoding="utf-8")
        (folder / f"{mission.name}.waypoints").write_text(waypoints_text(mission), encoding="utf-8")
        (folder / f"{mission.name}.kml").write_text(kml_text(mission, fences), encoding="utf-8")
        write_csv(litchi_table(mission), folder / f"{mission.name}.csv")
    summary = {
        "kind": "plan",
        "aircraft": survey.settings.airframe.title,
        "wind": {"speed_m_s": survey.wind.speed_m_s, "from_deg": survey.wind.from_deg},
        "sorties": survey.sorties().to_dict("records"),
        "warnings": survey.warnings(),
    }
    write_summary(folder, FORMAT, summary)
    (folder / "briefing.html").write_text(briefing_page(survey), encoding="utf-8")
