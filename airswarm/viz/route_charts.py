"""A sortie from above, and its profile over the terrain."""

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from airswarm.agents.missions.mission import Mission, along, flown_m
from airswarm.agents.missions.survey import Survey
from airswarm.environment.dispersion import briggs_sigmas, downwind
from airswarm.viz.charts import ACCENT, BASELINE, INK, MUTED, SERIES, chart

_ZONE, _LIMIT, _EARTH, _BUILDING, _RALLY = "#c62828", "#c98200", "#a58b68", "#8b95a1", SERIES[2]
_PLUME = LinearSegmentedColormap.from_list("plume", ["#5b4b9e10", "#5b4b9e80"])
_PLUME_SHARES = (0.003, 0.01, 0.03, 0.1, 0.3)
_HALO = [withStroke(linewidth=2.5, foreground="white")]
_SIZE = (5.2, 5.4)
_PIXELS = 400


def route_map(survey: Survey, mission: Mission) -> Figure:
    """In metres from the sortie's pad."""
    corridor, pad = survey.corridor, mission.xy[0]
    sources = survey.site.prior.sources[["x_m", "y_m"]].to_numpy(float)
    centre, half_m = (mission.xy.min(0) + mission.xy.max(0)) / 2 - pad, 0.56 * np.ptp(mission.xy, axis=0).max() + 10
    (west, south), (east, north) = centre - half_m, centre + half_m
    x, y = np.meshgrid(np.linspace(west, east, _PIXELS), np.linspace(south, north, _PIXELS))
    with chart(size=_SIZE) as (figure, axes):
        _backdrop(axes, survey, x, y, pad)
        window = shapely.box(*(centre + pad - 1.1 * half_m), *(centre + pad + 1.1 * half_m))
        for how, zones in corridor.zones.items():
            colour, opacity, label = (_ZONE, "55", "No-fly") if how == "round" else (_LIMIT, "1c", "Height limit")
            outlines = shapely.union_all([zone.outline.intersection(window) for zone in zones])
            _patch(axes, outlines, pad, fc=colour + opacity, ec=colour, lw=1, label=label)
        for other in survey.missions:
            if other.sortie == mission.sortie and other is not mission:
                axes.plot(*(other.xy - pad).T, color=BASELINE, lw=0.8, label="Other aircraft")
        route = mission.xy - pad
        axes.plot(*route.T, color=ACCENT, lw=1.3, marker="o", ms=2.5)
        step = np.diff(route, axis=0)
        long = np.hypot(*step.T) > half_m / 10
        if long.any():
            arrows = (route[:-1] + 0.45 * step)[long].T, (step[long] / np.hypot(*step[long].T)[:, None]).T
            head = {"headwidth": 7, "headlength": 9, "headaxislength": 8, "scale": 33, "width": 0.003, "pivot": "mid"}
            axes.quiver(*arrows[0], *arrows[1], color=ACCENT, **head)
        _numbers(axes, route, route / (2 * half_m))
        axes.plot(*(sources - pad).T, "^", color=INK, mec="white", ms=8, label="Source" * bool(len(sources)))
        if len(rally := mission.escape.rally[1:]):
            xy = np.column_stack(survey.site.area.projection.to_xy(rally[:, 0], rally[:, 1])) - pad
            axes.plot(*xy.T, "s", color=_RALLY, mec="white", ms=8, label="Rally point")
            for number, place in enumerate(xy, 1):
                _label(axes, f"R{number}", place, (5, -11), _RALLY)
        axes.plot(0, 0, "*", color=INK, mec="white", ms=15, label="Pad")
        if survey.request.wind.speed_m_s:
            blowing = 0.05 * downwind(survey.request.wind.from_deg)
            ends = {"xy": 0.92 + blowing, "xytext": 0.92 - blowing, "xycoords": "axes fraction"}
            axes.annotate(
                "wind", **ends, path_effects=_HALO, ha="center", va="center", size=9, arrowprops={"arrowstyle": "->"}
            )
        axes.set(xlim=(west, east), ylim=(south, north), aspect="equal", xlabel="m east of the pad", ylabel="m north")
        axes.grid(False)
        _legend(figure, axes)
    return figure


def route_profile(survey: Survey, mission: Mission) -> Figure:
    """Altitudes along the route, over the ground and the roofs, and under the ceiling."""
    corridor, surface = survey.corridor, survey.corridor.surface
    points, corners = along(mission.points, surface.raster.cell_m)
    cells, along_km = surface.raster.cells(points), flown_m(points) / 1000
    ground_m = surface.ground_at(points)
    roofs_m = np.maximum(corridor.roofs_m[cells], ground_m)
    ceiling_m = np.minimum(ground_m + survey.settings.ceiling_m, corridor.capped_m[cells])
    # A low curtain is shown at its own scale.
    top_m = min(ceiling_m.max(), points[:, 2].max() + 0.6 * (points[:, 2].max() - ground_m.min()))
    bottom_m = ground_m.min() - 0.04 * (top_m - ground_m.min())
    with chart(size=_SIZE) as (figure, axes):
        axes.fill_between(along_km, bottom_m, ground_m, color=_EARTH, alpha=0.6, lw=0, label="Ground")
        if (roofs_m > ground_m).any():
            axes.fill_between(along_km, ground_m, roofs_m, color=_BUILDING, lw=0, label="Structures within 10 m")
        floor_m = ground_m + survey.settings.floor_m
        axes.plot(along_km, floor_m, color=MUTED, lw=0.8, ls=":", label="Floor")
        axes.plot(along_km, ceiling_m, color=_ZONE, lw=0.8, ls="--", label="Ceiling")
        route = np.column_stack([along_km, points[:, 2]])[corners]
        grounded = np.vstack([[0, mission.pad_m], route, [along_km[-1], mission.pad_m]])
        axes.plot(*grounded.T, color=ACCENT, lw=1.4, marker="o", ms=2.5, label="Route")
        _numbers(axes, route, route / [max(along_km[-1], 1e-3), top_m - bottom_m])
        axes.set(
            xlabel="km flown",
            ylabel="m above sea level" if surface.above_sea else "m above the ground",
            ylim=(bottom_m, top_m + 0.04 * (top_m - bottom_m)),
        )
        _legend(figure, axes)
    return figure


def _backdrop(axes: Axes, survey: Survey, x: np.ndarray, y: np.ndarray, pad: np.ndarray) -> None:
    """Contours, buildings and plumes, on the positions `x` and `y` from the pad."""
    surface, xy = survey.corridor.surface, np.stack([x, y], -1) + pad
    known = shapely.intersects_xy(shapely.box(*surface.raster.bounds), xy[..., 0], xy[..., 1])
    cells = surface.raster.cells(xy)
    known &= np.isfinite(surface.highest_m[cells])
    ground_m = np.ma.array(surface.ground_at(xy[::3, ::3].reshape(-1, 2)), mask=~known[::3, ::3])
    if np.ptp(ground_m) > 2:
        lines = axes.contour(
            x[::3, ::3], y[::3, ::3], ground_m.reshape(x[::3, ::3].shape), 7, colors=_EARTH, linewidths=0.6
        )
        axes.clabel(lines, fontsize=7, fmt="%g")
    built = known & np.isfinite(surface.tops_m[cells])
    if built.any():
        shade = np.where(built[..., None], to_rgba(_BUILDING, 0.35), 0)
        axes.imshow(shade, origin="lower", extent=(x.min(), x.max(), y.min(), y.max()), interpolation="none")
    excess = _plumes(survey, xy[::2, ::2])
    if excess.max() > 0:
        shares = (excess / excess.max()).clip(min=1e-9)
        axes.contourf(x[::2, ::2], y[::2, ::2], shares, [*_PLUME_SHARES, 1], cmap=_PLUME, norm=LogNorm(0.003, 1))


def _plumes(survey: Survey, xy: np.ndarray) -> np.ndarray:
    """The found sources' Gaussian plumes, summed over height, in no unit: they show only where the plumes go."""
    along_wind, total = downwind(survey.request.wind.from_deg), np.zeros(xy.shape[:-1])
    blur_m = np.ptp(xy[..., 0]) / 100
    for x_m, y_m, rate in survey.site.prior.sources[["x_m", "y_m", "rate_g_s"]].dropna().to_numpy(float):
        down_m, across_m = ((xy - [x_m, y_m]) @ axis for axis in (along_wind, along_wind[::-1] * [-1, 1]))
        wide_m = np.hypot(briggs_sigmas(down_m.clip(min=0), "D", "urban")[0], blur_m)
        total += (down_m > 0) * rate / wide_m * np.exp(-((across_m / wide_m) ** 2) / 2)
    return total * (survey.request.wind.speed_m_s > 0)


def _patch(axes: Axes, ground: shapely.Geometry, pad: np.ndarray, **style: object) -> None:
    parts = shapely.get_parts(shapely.orient_polygons(ground))
    rings = [Path(shapely.get_coordinates(ring) - pad, closed=True) for ring in shapely.get_rings(parts)]
    if rings:
        axes.add_patch(PathPatch(Path.make_compound_path(*rings), **style))


def _numbers(axes: Axes, places: np.ndarray, shares: np.ndarray) -> None:
    """Number the waypoints, but for those that would cover an earlier one. `shares` are places on a unit square."""
    shown: list[np.ndarray] = []
    for number, (place, share) in enumerate(zip(places, shares, strict=True), 1):
        if all(np.abs(share - other).max() > 0.04 for other in shown):
            shown.append(share)
            _label(axes, str(number), place, (3, 3), INK)


def _label(axes: Axes, text: str, place: np.ndarray, offset: tuple[int, int], colour: str) -> None:
    axes.annotate(text, tuple(place), offset, textcoords="offset points", size=8, color=colour, path_effects=_HALO)


def _legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    named = dict(zip(labels, handles, strict=True))
    figure.legend(named.values(), named, loc="outside lower center", ncols=3, fontsize=9)
