"""What is unusual about a plan, in sentences for the team."""

from collections.abc import Iterator

import numpy as np
import shapely

from airswarm.agents.missions.mission import Mission, along
from airswarm.agents.missions.settings import CURTAIN, LEGAL_CEILING_M
from airswarm.agents.missions.survey import Survey
from airswarm.learning.mapping.samples import column

_SMALL_SITE_M = 400.0
_SHUT_SHARE, _CROSSED_SHARE = 0.1, 0.8


def cautions(survey: Survey) -> list[str]:
    settings, site, corridor = survey.settings, survey.site, survey.corridor
    top_m = max(swarm.ceiling_m for swarm in settings.swarms.values())
    wanted, found = settings.count * (settings.max_sorties or 1), site.prior.sources
    xy, mapped = found[["x_m", "y_m"]].dropna().to_numpy(float), shapely.box(*-site.area.half_m, *site.area.half_m)
    beyond = (shapely.distance(corridor.free, shapely.points(xy)) > 500).sum()
    shut = 1 - mapped.intersection(corridor.free).area / mapped.area
    routes = shapely.multilinestrings([shapely.linestrings(mission.xy) for mission in survey.missions])
    zones = [zone.outline for ours in corridor.zones.values() for zone in ours]
    pad = survey.pads[0]
    said = {
        f"The routes go above {LEGAL_CEILING_M:g} m, which needs a permit in most countries.": (
            max(survey.track(mission)[:, 3].max() for mission in survey.missions) > LEGAL_CEILING_M
        ),
        f"Above {top_m:.0f} m the wind is over the aircraft's limit, so the routes stay below.": (
            top_m < settings.ceiling_m - 0.5
        ),
        "The map holds no sources, so the routes search the area instead of closing in on any.": found.empty,
        f"{beyond} of the map's {len(found)} sources lie outside the ground that can be reached.": beyond,
        f"{shut:.0%} of the map cannot be flown over: zones, tall buildings, steep or high ground, the elevation "
        "file's edge or --range leave no room there.": shut > _SHUT_SHARE,
        f"Only {len(survey.missions)} of the {wanted} sorties were worth flying.": len(survey.missions) < wanted,
        "No zone of the no-fly file lies near these routes. Check that it is the right file.": (
            survey.request.no_fly and not shapely.dwithin(routes, np.array(zones, object), site.map_m + 500).any()
        ),
        "Home lies within a building's outline, so heights allow for a take-off from its roof or from its foot.": (
            corridor.surface.roof_at(pad.xy) > pad.elevation_m
        ),
        f"The site is only {site.map_m:.0f} m across. To measure its source's rate, plan again with --planner "
        f"{CURTAIN} and the lowest --floor that is safe there.": (
            site.map_m < _SMALL_SITE_M and len(xy) and not survey.curtains
        ),
    }
    own = [f"{mission.name}: {text}" for mission in survey.missions for text in _of_mission(survey, mission)]
    return [text for text, applies in said.items() if applies] + own


def _of_mission(survey: Survey, mission: Mission) -> Iterator[str]:
    escape = mission.escape
    if mission.name in survey.curtains and (coverage := survey.coverage(mission)) < _CROSSED_SHARE:
        curtain = survey.curtains[mission.name]
        cause = "Zones, buildings, the ceiling, the range or the battery keep it from the rest."
        uncut = curtain.coverage(along(curtain.waypoints(1, mission.xy[0])[:, :3], curtain.spacing_m / 2)[0])
        if uncut < _CROSSED_SHARE and curtain.rows_m[0] <= survey.settings.floor_m + 0.1:
            cause = (
                f"Some passes under its lowest row, at {curtain.rows_m[0]:g} m: lower --floor if the ground is clear."
            )
        yield f"its curtain crosses about {coverage:.0%} of the plume. {cause}"
    bearings_deg = column(survey.site.prior.sources, "bearing_deg")
    if mission.name in survey.curtains and np.isfinite(bearings_deg[survey.curtains[mission.name].source - 1]):
        yield "the map knows only the bearing of its source. Check on site that the curtain is downwind of it."
    if escape.clear_home < 1:
        rallied = f" With the .plan's rally points, {_share(escape.clear_rally)} would." * bool(len(escape.rally))
        yield (
            f"from {_share(escape.clear_home)} of the route, a straight return to the pad would cross a zone or "
            f"high ground.{rallied} The .kmz carries on along the route if the link is lost."
        )
    if escape.height_m > max(LEGAL_CEILING_M, survey.settings.ceiling_m):
        lower = f" With the .plan's rally points, {escape.rally_height_m:.0f} m is enough."
        yield (
            f"an emergency return must climb to {escape.height_m:.0f} m above the pad, over the legal height, to clear "
            f"what lies between.{lower * (escape.rally_height_m < escape.height_m)}"
        )
    if mission.fence.left_out:
        yield "an autopilot has no room for all the zones near this route, so its fence leaves some out."


def _share(clear: float) -> str:
    return "none" if clear == 1 else f"{max(1 - clear, 0.01):.0%}"
