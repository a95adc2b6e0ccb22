"""The page that a field team reads before flying a plan."""

import numpy as np
import pandas as pd
import shapely
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from airswarm.agents.missions.survey import Survey
from airswarm.viz import page
from airswarm.viz.charts import BASELINE, INK, SERIES, chart

_PLUME_LEVELS = (5, 15, 50, 150, 500)
_DASHES = ("-", "--", ":", "-.")
_ZONE = "#c62828"


def briefing_page(survey: Survey) -> str:
    settings, wind, sorties = survey.settings, survey.wind, survey.sorties()
    by_uav = sorties.groupby("uav")
    pads = by_uav.agg({"pad_lat": "first", "pad_lon": "first", "lowest_m": "min", "highest_m": "max"}).reset_index()
    flights = {
        "uav": "Aircraft",
        "sortie": "Sortie",
        "file": "File",
        "duration_min": "Minutes",
        "length_km": "km",
        "farthest_m": "Farthest, m",
        "waypoints": "Waypoints",
        "energy_wh": "Energy, Wh",
        "landing_charge": "Charge on landing",
    }
    places = {
        "uav": "Aircraft",
        "pad_lat": "Latitude",
        "pad_lon": "Longitude",
        "lowest_m": "From, m",
        "highest_m": "To, m",
    }
    rounds = {f"Sortie {number}": _routes_block(survey, number) for number in sorted(set(sorties["sortie"]))}
    return page.render_page(
        "Flight briefing",
        page.headlines(
            page.Headline("Sorties", str(len(sorties)), note=f"{len(pads)} aircraft"),
            page.Headline("Longest sortie", f"{sorties['duration_min'].max():.0f}", "min"),
            page.Headline(
                "Distance", f"{sorties['length_km'].sum():.1f}", "km", f"{sorties['energy_wh'].sum():.0f} Wh"
            ),
            page.Headline(
                "Lowest charge on landing",
                f"{sorties['landing_charge'].min():.0%}",
                note=f"reserve {settings.reserve:.0%}",
            ),
        ),
        *map(page.notice, survey.warnings()),
        page.section("Routes", page.tabs(rounds)),
        page.section(
            "Sorties",
            page.table(
                sorties[list(flights)].rename(columns=flights),
                caption="Each starts on a full battery. Energy is estimated for a healthy battery in mild air.",
                formats={"Charge on landing": ".0%", "Minutes": ".1f", "km": ".1f"},
            ),
            page.table(
                pads.rename(columns=places),
                "Pads and heights",
                "Each aircraft has its own pad and its own layer of air. Heights are above the pad.",
                {"Latitude": ".6f", "Longitude": ".6f", "From, m": ".0f", "To, m": ".0f"},
            ),
        ),
        page.section("Which file to load", page.table(_FILES)),
        page.section("Before take-off", page.bullets(_checks(survey))),
        subtitle=(
            f"{settings.airframe.title} with {settings.payload_kg * 1000:.0f} g of payload, "
            f"in {wind.speed_m_s:g} m/s of wind from {wind.from_deg:g}°"
        ),
    )


_FILES = pd.DataFrame(
    [
        ("DJI, such as the Mavic 2", ".csv", "Litchi Mission Hub, then the Litchi app that supports your model"),
        ("PX4 or ArduPilot", ".plan", "QGroundControl; it holds the no-fly zones as fences"),
        ("ArduPilot", ".waypoints", "Mission Planner; it holds no fences"),
        ("None: to look at", ".kml", "Google Earth"),
    ],
    columns=["Aircraft", "File", "Open it in"],
)


def _checks(survey: Survey) -> list[str]:
    farthest_km = max(mission.farthest_m for mission in survey.missions) / 1000
    checks = [
        "The plan takes the ground to be flat and knows no masts, wires or cranes, nor any building that the map "
        "lacks. Look over each route in Google Earth.",
        "The routes keep clear of each found source, but its chimney may stand some way from where the map has it.",
        f"The routes go up to {farthest_km:.1f} km from their pads. Check your rules on line of sight and airspace.",
        f"Plan again if the wind is stronger than {survey.wind.speed_m_s:g} m/s at 10 m, or has turned by more than "
        "about 20°: the energy and the plumes both depend on it.",
        "In Litchi, set Path Mode to Straight Lines and Finish Action to RTH; its files cannot hold these.",
    ]
    if survey.settings.count > 1:
        checks.append(
            "Layers are crossed only above the pads. Launch the highest aircraft first, one at a time, and hold the "
            "others if they come near while one climbs or lands. Set each return-to-home height within its own layer."
        )
    if not survey.zones.is_empty:
        checks.append("The routes go round the no-fly zones, but an aircraft's own emergency return flies straight.")
    return checks


def _routes_block(survey: Survey, sortie: int) -> page.Block:
    plumes = "Grey: the PM2.5 that the found sources (▲) would add in this wind, at its worst flying height. "
    return page.columns(
        page.figure(_routes(survey, sortie), "From above", plumes * (not survey.prior.sources.empty) + "★ is home."),
        page.figure(_heights(survey, sortie), "Height along each route"),
    )


def _routes(survey: Survey, sortie: int) -> Figure:
    missions = [mission for mission in survey.missions if mission.sortie == sortie]
    home, half_m = survey.missions[0].xy[0], survey.area.half_m
    corners = (np.vstack([-half_m, half_m, *(mission.xy for mission in missions)]) - home) / 1000
    low, high = corners.min(0) - 0.03 * np.ptp(corners), corners.max(0) + 0.03 * np.ptp(corners)
    with chart(size=(5, 5.3)) as (figure, axes):
        x, y = np.meshgrid(*np.linspace(low, high, 160).T)
        excess = survey.plumes(np.column_stack([x.ravel(), y.ravel()]) * 1000 + home).reshape(x.shape)
        if excess.max() > _PLUME_LEVELS[0]:
            shading = axes.contourf(
                x, y, excess.clip(min=1), _PLUME_LEVELS, cmap="Greys", norm=LogNorm(3, 5000), extend="max"
            )
            figure.colorbar(shading, label="µg/m³", shrink=0.6, format="%g", pad=0.02, aspect=30)
        for zone in shapely.get_parts(shapely.orient_polygons(survey.zones)):
            if zone.is_empty:
                continue
            rings = [
                Path((shapely.get_coordinates(ring) - home) / 1000, closed=True) for ring in shapely.get_rings(zone)
            ]
            axes.add_patch(
                PathPatch(Path.make_compound_path(*rings), fc=_ZONE + "22", ec=_ZONE, hatch="///", lw=1, label="No-fly")
            )
        for mission in missions:
            axes.plot(*(mission.xy - home).T / 1000, lw=1.4, label=f"Aircraft {mission.uav}", **_style(mission.uav))
        axes.plot(
            *(survey.prior.sources[["x_m", "y_m"]].to_numpy(float) - home).T / 1000, "^", color=INK, mec="white", ms=8
        )
        axes.plot(0, 0, "*", color=INK, mec="white", ms=15)
        axes.set(
            xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xlabel="km east of home", ylabel="km north"
        )
        axes.grid(False)
        handles, labels = axes.get_legend_handles_labels()
        named = dict(zip(labels, handles, strict=True))
        figure.legend(named.values(), named, loc="outside lower center", ncols=3)
    return figure


def _heights(survey: Survey, sortie: int) -> Figure:
    with chart(size=(5, 5.3)) as (figure, axes):
        for mission in survey.missions:
            if mission.sortie == sortie:
                along_km = np.append(0, np.cumsum(np.linalg.norm(np.diff(mission.xy, axis=0), axis=1))) / 1000
                axes.plot([0, *along_km, along_km[-1]], [0, *mission.height_m, 0], lw=1.4, **_style(mission.uav))
        axes.axhline(survey.settings.ceiling_m, color=BASELINE, lw=1)
        axes.set(xlabel="km flown", ylabel="m above the pad", ylim=(0, 1.05 * survey.settings.ceiling_m))
    return figure


def _style(uav: int) -> dict[str, str]:
    turn, colour = divmod(uav - 1, len(SERIES))
    return {"color": SERIES[colour], "linestyle": _DASHES[turn % len(_DASHES)]}
