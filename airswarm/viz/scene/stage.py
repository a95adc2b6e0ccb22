"""What never moves: the ground, the city, the axes, the light and the camera."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pyvista as pv
from matplotlib.ticker import MaxNLocator
from vtkmodules.vtkRenderingCore import vtkTextActor, vtkTextRenderer

from airswarm.viz.marks import MARKS
from airswarm.viz.shapes import building_mesh, polylines

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
INK, MUTED = "#1b2430", "#5d6877"


@dataclass(frozen=True, eq=False)
class Stage:
    """A plotter whose coordinates are metres, with heights multiplied by `stretch`."""

    plotter: pv.Plotter
    box: np.ndarray
    """(3, 2) in true metres."""
    stretch: int
    flat: bool
    text_px: int

    @property
    def size(self) -> float:
        return float(np.ptp(self.box[:2], axis=1).max())

    def lift(self, points: Any, clear: float = 0.0) -> np.ndarray:
        """(..., 3) true positions on stage, raised by the share `clear` of its size to keep them off the ground."""
        return np.asarray(points, float) * [1, 1, 0 if self.flat else self.stretch] + [0, 0, clear * self.size]

    def add(self, name: str, mesh: pv.DataSet | None, **style: Any) -> None:
        """Put a mesh on stage in place of the last one of that name."""
        if mesh is None or not mesh.n_points:
            self.plotter.remove_actor(name, reset_camera=False, render=False)
        else:
            self.plotter.add_mesh(mesh, name=name, reset_camera=False, render=False, show_scalar_bar=False, **style)

    def lines(self, name: str, paths: Any, colour: str, width: float, clear: float = 0.001, opacity: float = 1) -> None:
        """Draw (n, 3) paths in true metres."""
        mesh = None
        if len(paths):
            points, cells = polylines(paths)
            mesh = pv.PolyData(self.lift(points, clear), lines=cells)
        self.add(
            name, mesh, color=colour, line_width=max(1, width * self.text_px / 20), lighting=False, opacity=opacity
        )

    def label(
        self, name: str, words: str, at: Any, colour: str = MUTED, align: str = "Centered", scale: float = 0.9
    ) -> None:
        """Text that follows a point on stage."""
        actor = vtkTextActor(input=words)
        actor.GetPositionCoordinate().SetCoordinateSystemToWorld()
        actor.GetPositionCoordinate().SetValue(*at)
        style = actor.GetTextProperty()
        style.SetFontFamilyAsString("File")
        style.SetFontFile(str(FONTS / "DejaVuSans.ttf"))
        style.SetFontSize(round(self.text_px * scale))
        style.SetColor(pv.Color(colour).float_rgb)
        style.SetVerticalJustificationToCentered()
        getattr(style, f"SetJustificationTo{align}")()
        self.plotter.add_actor(actor, name=name, reset_camera=False, render=False)


def set_stage(stage: Stage, scene: dict[str, Any]) -> None:
    # Otherwise VTK reads "$" and "|" in a device's name as a formula.
    vtkTextRenderer.GetInstance().SetDefaultBackend(vtkTextRenderer.FreeType)
    stage.plotter.set_background("white")
    stage.plotter.add_light(pv.Light(position=(-0.5, -0.8, 1.2), intensity=0.75, light_type="scene light"))
    stage.plotter.add_light(pv.Light(intensity=0.3, light_type="headlight"))
    roads = np.reshape(scene.get("roads", []), (-1, 2, 2))
    stage.lines("roads", np.pad(roads, ((0, 0), (0, 0), (0, 1))), "#ffffff", 2, clear=0.0005)
    if scene.get("buildings"):
        points, triangles = building_mesh(scene["buildings"])
        mesh = pv.PolyData.from_regular_faces(stage.lift(points), triangles)
        stage.add("buildings", mesh, color="#dfe4eb", ambient=0.42, diffuse=0.62)
    zones = [np.pad([*ring, ring[0]], ((0, 0), (0, 1))) for ring in scene.get("no_fly", [])]
    stage.lines("no-fly", zones, MARKS["no_fly"].colour, 3, clear=0.002)
    _draw_axes(stage)


def aim_camera(stage: Stage, free: tuple[float, float, float, float]) -> None:
    """Fit the box into the part of the window that no text covers: left, bottom, right and top, as shares of it."""
    corners = stage.lift(np.stack(np.meshgrid(*stage.box), axis=-1).reshape(-1, 3))
    centre = corners.mean(axis=0)
    camera, (width, height) = stage.plotter.camera, stage.plotter.window_size
    camera.focal_point, camera.up = centre, (0, 1, 0) if stage.flat else (0, 0, 1)
    camera.position = centre + stage.size * np.array((0, 0, 3) if stage.flat else (0.85, -2.6, 1.45))
    camera.view_angle, camera.window_center = 30, (0, 0)
    stage.plotter.camera_set = True
    project = pv.array_from_vtkmatrix(camera.GetCompositeProjectionTransformMatrix(width / height, 0, 1))
    seen = np.column_stack([corners, np.ones(8)]) @ project.T
    seen = seen[:, :2] / seen[:, 3:]
    room = 2 * np.reshape(free, (2, 2)) - 1
    zoom = (np.ptp(room, axis=0) / np.ptp(seen, axis=0)).min()
    camera.view_angle = np.degrees(2 * np.arctan(np.tan(np.radians(15)) / zoom))
    camera.SetWindowCenter(*(zoom * (seen.min(axis=0) + seen.max(axis=0)) / 2 - room.mean(axis=0)))
    stage.plotter.reset_camera_clipping_range()


def _draw_axes(stage: Stage) -> None:
    (west, east), (south, north), (_, top) = stage.box
    gap = 0.012 * stage.size
    ticks = []
    for x in _ticks(west, east, 6):
        ticks.append([(x, south, 0), (x, south - gap, 0)])
        stage.label(f"x {x}", _metres(x), (x, south - (3 if stage.flat else 4.5) * gap, 0))
    for y in _ticks(south, north, 6):
        ticks.append([(east, y, 0), (east + gap, y, 0)])
        stage.label(f"y {y}", _metres(y), (east + 2 * gap, y, 0), align="Left")
    stage.label("x", "metres east", ((west + east) / 2, south - (7 if stage.flat else 10) * gap, 0), INK)
    stage.label("y", "metres north", (east + (15 if stage.flat else 12) * gap, (south + north) / 2, 0), INK, "Left")
    ground = [(west, south, 0), (east, south, 0), (east, north, 0), (west, north, 0), (west, south, 0)]
    stage.lines("axes", [ground, *ticks], "#8f99a6", 1.5)
    if stage.flat:
        return
    walls = [[(x, y, 0), (x, y, top)] for x, y in ((west, south), (west, north), (east, north))]
    for z in _ticks(1e-6, top, 3):
        walls.append([(west, south, z), (west, north, z), (east, north, z)])
        stage.label(f"z {z}", _metres(z), stage.lift((west - gap, south, z)), align="Right")
    stage.label("z", "metres up", stage.lift((west, south, top), 0.05), INK, "Right")
    stage.lines("walls", walls, "#d5dae1", 1)


def _ticks(low: float, high: float, count: int) -> list[float]:
    return [at for at in MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= at <= high + 1e-6]


def _metres(value: float) -> str:
    return f"{value + 0:,.0f}".replace("-", "−")
