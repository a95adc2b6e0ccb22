"""What never moves: the city and its light."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pyvista as pv
from vtkmodules.vtkRenderingCore import vtkActor2D, vtkCoordinate, vtkPolyDataMapper2D, vtkTextActor, vtkTextRenderer

from airswarm.viz.charts import MUTED
from airswarm.viz.marks import MARKS
from airswarm.viz.shapes import building_mesh, polylines

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"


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

    def on_top(self, name: str, paths: Any, colour: str, width: float) -> None:
        """Like `lines`, but never hidden by buildings or air, and edged in white. A path of one point is a square."""
        for part, shade, pixels in ((f"{name} edge", "white", width + 2.5), (name, colour, width)):
            self.add(part, None)
            if not len(paths):
                continue
            points, cells = polylines(paths)
            mesh = pv.PolyData(self.lift(points), **{"verts" if len(points) == len(paths) else "lines": cells})  # type: ignore[arg-type]
            world = vtkCoordinate()
            world.SetCoordinateSystemToWorld()
            mapper = vtkPolyDataMapper2D(
                input_data=mesh, transform_coordinate=world, transform_coordinate_use_double=True
            )
            actor = vtkActor2D(mapper=mapper)
            look = actor.GetProperty()
            look.SetColor(pv.Color(shade).float_rgb)
            look.SetLineWidth(pixels * self.text_px / 20)
            look.SetPointSize(pixels * self.text_px / 20)
            self.plotter.add_actor(actor, name=part, reset_camera=False, render=False)

    def clear(self, prefix: str) -> None:
        """Remove everything whose name starts so."""
        for name in [name for name in self.plotter.actors if name.startswith(prefix)]:
            self.add(name, None)

    def label(
        self,
        name: str,
        words: str,
        at: Any,
        colour: str = MUTED,
        align: str = "Centered",
        scale: float = 0.9,
        backed: bool = False,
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
        style.SetBackgroundColor(1, 1, 1)
        style.SetBackgroundOpacity(0.75 * backed)
        style.SetVerticalJustificationToCentered()
        getattr(style, f"SetJustificationTo{align}")()
        self.plotter.add_actor(actor, name=name, reset_camera=False, render=False)


def set_stage(stage: Stage, scene: dict[str, Any]) -> None:
    # Otherwise VTK reads "$" and "|" in a device's name as a formula.
    vtkTextRenderer.GetInstance().SetDefaultBackend(vtkTextRenderer.FreeType)
    stage.plotter.set_background("white")
    stage.plotter.add_light(pv.Light(position=(-0.45, 1, 0.35), light_type="camera light"))
    roads = np.reshape(scene.get("roads", []), (-1, 2, 2))
    stage.lines(
        "roads", np.pad(roads, ((0, 0), (0, 0), (0, 1))), "#ffffff", 2, clear=0.0005, opacity=0.4 if stage.flat else 1
    )
    if scene.get("buildings") and not stage.flat:
        points, triangles = building_mesh(scene["buildings"])
        mesh = pv.PolyData.from_regular_faces(stage.lift(points), triangles)
        stage.add("buildings", mesh, color="#e9eef5", ambient=0.8, diffuse=0.25)
    zones = [np.pad([*ring, ring[0]], ((0, 0), (0, 1))) for ring in scene.get("no_fly", [])]
    stage.on_top("no-fly", zones, MARKS["no_fly"].colour, 2)
