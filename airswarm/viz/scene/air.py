"""The air: a see-through volume, and planes cut through it."""

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonDataModel import vtkPiecewiseFunction
from vtkmodules.vtkRenderingCore import vtkVolume
from vtkmodules.vtkRenderingVolumeOpenGL2 import vtkOpenGLGPUVolumeRayCastMapper

from airswarm.viz.layers import Layer
from airswarm.viz.raster import AXES, hatched, resample, slice_rgb
from airswarm.viz.scales import UNKNOWN_RGB
from airswarm.viz.scene.stage import Stage

_VOXELS_ACROSS = 180
_GROUND_RGB = (200, 207, 217)
# Each wall, with the face that is left out so that the near walls never hide the scene.
_WALLS = ("x", 0, "back"), ("x", 1, "front"), ("y", 0, "front"), ("y", 1, "back")
_COVER = {0: 0, 0.12: 0.34, 0.45: 0.72, 1: 0.94}  # opacity by prominence


def draw_air(stage: Stage, layer: Layer, slices: tuple[tuple[str, float], ...]) -> None:
    """The ground stays plain under plumes, so that every colour is air. With none to show, it carries the map."""
    ground = slice_rgb(layer, stage.box, "height", 0, 900) if stage.flat or layer.even else _shadow(stage, layer)
    _draw_plane(stage, "ground", "height", 0, ground)
    stage.clear("slice")
    if stage.flat:
        return
    for axis, side, outside in _WALLS if layer.even else ():
        at_m = stage.box[AXES.index(axis), side]
        _draw_plane(stage, f"slice {axis} {side}", axis, at_m, slice_rgb(layer, stage.box, axis, at_m, 600), outside)
    for number, (axis, at_m) in enumerate(slices):
        pixels = slice_rgb(layer, stage.box, axis, at_m, 600)
        _draw_plane(stage, f"slice {number}", axis, max(at_m, 1) if axis == "height" else at_m, pixels)
    stage.clear("volume")
    if volume := _volume(stage, layer):
        stage.plotter.add_actor(volume, name="volume", reset_camera=False, render=False)


def _shadow(stage: Stage, layer: Layer) -> np.ndarray:
    """Darker under the plumes, which tells the eye where they stand, and hatched where no air above is known."""
    x, y = (np.linspace(low, high, 480) for low, high in stage.box[:2])
    cover, known = (
        resample(above.max(axis=0, keepdims=True), layer, x, y[::-1], layer.grid.z[:1])[0]
        for above in (np.clip(layer.prominence, 0, 1), layer.known)
    )
    return hatched(np.array(_GROUND_RGB) * (1 - 0.35 * cover[..., None]), known < 0.5)


def _draw_plane(
    stage: Stage, name: str, axis: str, at_m: float, pixels: np.ndarray, culling: str | None = None
) -> None:
    fixed = AXES.index(axis)
    across, up = (other for other in range(3) if other != fixed)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = np.full((4, 3), float(at_m))
    corners[:, across], corners[:, up] = stage.box[across, square[:, 0]], stage.box[up, square[:, 1]]
    plane = pv.PolyData.from_regular_faces(stage.lift(corners), [[0, 1, 2, 3]])
    plane.active_texture_coordinates = square.astype(np.float32)
    texture = pv.Texture(pixels)
    texture.interpolate, texture.repeat = True, False
    stage.add(name, plane, texture=texture, lighting=False, culling=culling)


def _volume(stage: Stage, layer: Layer) -> vtkVolume | None:
    """Each pixel shows the most prominent air along its line of sight; None if all is see-through.

    Blending along the ray instead would hide a plume's core behind its fringe, and mix two categories' colours into a
    third's. Colour and opacity come from different quantities, so each voxel carries red, green, blue and alpha.
    """
    low, high = stage.lift(stage.box.T)
    counts = np.maximum((high - low) / stage.size * _VOXELS_ACROSS, 4).astype(int)
    along = [np.linspace(first, last, count) for (first, last), count in zip(stage.box, counts, strict=True)]
    prominence = resample(layer.prominence, layer, *along)
    shown = np.argwhere(prominence > 0)
    if not len(shown):
        return None
    # Casting rays takes most of a picture's time, so they cross only the box around what shows.
    first = np.maximum(shown.min(axis=0) - 1, 0)
    crop = tuple(map(slice, first, shown.max(axis=0) + 2))
    along = [places[part] for places, part in zip(along, crop[::-1], strict=True)]
    prominence, values, known = prominence[crop], *(resample(a, layer, *along) for a in (layer.values, layer.known))
    rgba = np.empty((*values.shape, 4), np.uint8)
    rgba[..., :3] = layer.scale.rgb(values)
    rgba[known < 0.5, :3] = UNKNOWN_RGB
    top = max(prominence.max(), 1)
    rgba[..., 3] = 255 * np.maximum(prominence / top, 0)
    spacing = (high - low) / (counts - 1)
    image = pv.ImageData(dimensions=values.shape[::-1], origin=low + first[::-1] * spacing, spacing=spacing)
    image["rgba"] = rgba.reshape(-1, 4)

    mapper = vtkOpenGLGPUVolumeRayCastMapper(input_data=image, auto_adjust_sample_distances=False, use_jittering=False)
    mapper.SetSampleDistance(0.7 * stage.size / _VOXELS_ACROSS)
    mapper.SetImageSampleDistance(2)  # a ray for four pixels, as a voxel is wider still
    opacity = vtkPiecewiseFunction()
    for level, cover in _COVER.items():
        opacity.AddPoint(255 * level / top, cover)
    mapper.SetBlendModeToMaximumIntensity()
    volume = vtkVolume(mapper=mapper)
    look = volume.GetProperty()
    look.SetIndependentComponents(False)
    look.SetScalarOpacity(opacity)
    look.SetInterpolationTypeToLinear()
    return volume
