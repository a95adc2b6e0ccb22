"""The air: a see-through volume, and planes cut through it."""

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonDataModel import vtkPiecewiseFunction
from vtkmodules.vtkRenderingCore import vtkVolume
from vtkmodules.vtkRenderingVolumeOpenGL2 import vtkOpenGLGPUVolumeRayCastMapper

from airswarm.viz.layers import Layer
from airswarm.viz.raster import AXES, resample, slice_rgb
from airswarm.viz.scales import UNKNOWN_RGB
from airswarm.viz.scene.stage import Stage

_VOXELS_ACROSS = 180
_GROUND_RGB = (208, 214, 222)


def draw_air(stage: Stage, layer: Layer, slices: tuple[tuple[str, float], ...]) -> None:
    """A flat map is painted on the ground. Otherwise the ground stays plain, so that every colour is air."""
    ground = slice_rgb(layer, stage.box, "height", 0, 720) if stage.flat else np.full((2, 2, 3), _GROUND_RGB, np.uint8)
    _draw_plane(stage, "ground", "height", 0, ground)
    for name in [name for name in stage.plotter.actors if name.startswith("slice")]:
        stage.add(name, None)
    if stage.flat:
        return
    for number, (axis, at_m) in enumerate(slices):
        pixels = slice_rgb(layer, stage.box, axis, at_m, 600)
        _draw_plane(stage, f"slice {number}", axis, max(at_m, 1) if axis == "height" else at_m, pixels)
    stage.plotter.add_actor(_volume(stage, layer), name="volume", reset_camera=False, render=False)


def _draw_plane(stage: Stage, name: str, axis: str, at_m: float, pixels: np.ndarray) -> None:
    fixed = AXES.index(axis)
    across, up = (other for other in range(3) if other != fixed)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = np.full((4, 3), float(at_m))
    corners[:, across], corners[:, up] = stage.box[across, square[:, 0]], stage.box[up, square[:, 1]]
    plane = pv.PolyData.from_regular_faces(stage.lift(corners), [[0, 1, 2, 3]])
    plane.active_texture_coordinates = square.astype(np.float32)
    texture = pv.Texture(pixels)
    texture.interpolate, texture.repeat = True, False
    stage.add(name, plane, texture=texture, lighting=False)


def _volume(stage: Stage, layer: Layer) -> vtkVolume:
    """Colour and opacity come from different quantities, so each voxel carries its own red, green, blue and alpha."""
    low, high = stage.lift(stage.box.T)
    counts = np.maximum((high - low) / stage.size * _VOXELS_ACROSS, 4).astype(int)
    along = [np.linspace(*ends, count) for ends, count in zip(stage.box, counts, strict=True)]
    values, prominence, known = (
        resample(array, layer, *along) for array in (layer.values, layer.prominence, layer.known)
    )
    rgba = np.empty((*values.shape, 4), np.uint8)
    rgba[..., :3] = layer.scale.rgb(values)
    rgba[known < 0.5, :3] = UNKNOWN_RGB
    rgba[..., 3] = 255 * np.clip(prominence, 0, 1)
    image = pv.ImageData(dimensions=counts, origin=low, spacing=(high - low) / (counts - 1))
    image.point_data.set_scalars(rgba.reshape(-1, 4), "rgba")

    mapper = vtkOpenGLGPUVolumeRayCastMapper(input_data=image, auto_adjust_sample_distances=False, use_jittering=False)
    mapper.SetSampleDistance(stage.size / _VOXELS_ACROSS)
    opacity = vtkPiecewiseFunction()
    for share, absorbed in ((0, 0), (0.04, 0.03), (0.3, 0.1), (0.6, 0.4), (1, 0.95)):
        opacity.AddPoint(255 * share, absorbed)
    volume = vtkVolume(mapper=mapper)
    look = volume.GetProperty()
    look.SetIndependentComponents(False)
    look.SetScalarOpacity(opacity)
    look.SetScalarOpacityUnitDistance(stage.size / 100)
    look.SetInterpolationTypeToLinear()
    return volume
