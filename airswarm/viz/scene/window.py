"""The interactive window."""

import dataclasses
from collections.abc import Callable
from typing import Any, get_args

import pyvista as pv

from airswarm.environment.aqi import STANDARDS
from airswarm.environment.pollutants import LABELS
from airswarm.simulator.results import Results
from airswarm.viz.choices import Choices, Palette
from airswarm.viz.layers import pollutants_in, shows_in
from airswarm.viz.raster import AXES
from airswarm.viz.scene.panel import BUTTON_LINES, LEGEND_LINES, Panel
from airswarm.viz.scene.view import View

_SIZE = 1400, 880
_PLAY_STEPS = 120
_SLIDER_LINES = {"time": 5.4, "slice": 1.6}  # above the legend


class Window:
    """Every control does one thing: change `choices` and redraw."""

    def __init__(self, results: Results, choices: Choices, name: str) -> None:
        self.choices = dataclasses.replace(choices, standard=choices.standard or results.field.attrs["aqi_standard"])
        self.plotter = pv.Plotter(window_size=list(_SIZE), lighting="none", title=f"airswarm: {name}", off_screen=False)
        self.plotter.enable_anti_aliasing("msaa", multi_samples=4)
        self.view = View(results, self.plotter, text_px=16)
        self._minutes = self.view.devices.duration_s / 60
        self._playing = False
        self._sliders = {"time": self._slider(self._scrub)}
        if not self.view.stage.flat:
            self._sliders["slice"] = self._slider(self._move_slice)
        self._size = tuple(self.plotter.window_size)
        self.panel = self._redraw()
        self._aim()

        assert self.plotter.iren
        self.plotter.enable_terrain_style(mouse_wheel_zooms=1.1)
        self._events = self.plotter.iren.interactor
        self._clicks = self._events.AddObserver("LeftButtonPressEvent", self._click, 1.0)
        self._events.AddObserver("ConfigureEvent", self._resized)
        self._events.AddObserver("TimerEvent", self._tick)
        self.plotter.add_key_event("space", lambda: self.press("time", "play"))  # type: ignore[arg-type]
        self.plotter.add_key_event("h", self._aim)  # type: ignore[arg-type]

    def open(self) -> None:
        """Returns when the user closes the window."""
        self._events.Initialize()
        self._events.CreateRepeatingTimer(80)
        self.plotter.show()

    def press(self, choice: str, value: Any) -> None:
        """What a click on a button does."""
        if choice == "time":
            self._playing = value == "play" and not self._playing
            self._change(minute=None if value == "map" else self.choices.minute or 0.0)
        elif choice == "slices":
            low, high = self.view.stage.box[AXES.index(value)] if value else (0, 0)
            self._change(slices=((value, low + (high - low) * (0.2 if value == "height" else 0.5)),) if value else ())
        else:
            self._change(**{choice: value})

    def _change(self, **changes: Any) -> None:
        self.choices = dataclasses.replace(self.choices, **changes)
        self.panel = self._redraw()
        self.plotter.render()

    def _redraw(self) -> Panel:
        choices, field = self.choices, self.view.results.field
        panel = self.view.draw(choices)
        time = "play" if self._playing else "map" if choices.minute is None else None
        axis, at_m = choices.slices[-1] if choices.slices else (None, 0)
        groups: dict[str, Any] = {
            "show": ("Show", {show: show for show in shows_in(field)}, choices.show),
            "pollutant": (
                "Pollutant",
                {"aqi": "AQI"} | {p: LABELS[p] for p in pollutants_in(field)},
                choices.pollutant,
            ),
            "standard": ("AQI standard", {name: name for name in STANDARDS}, choices.standard),
            "palette": ("Colours", {name: name for name in get_args(Palette)}, choices.palette),
            "time": ("Time", {"map": "whole map", "play": "pause" if self._playing else "play"}, time),
        }
        if "slice" in self._sliders:
            groups["slices"] = "Slice", {None: "none"} | {name: name for name in AXES}, axis
        panel.choices(groups)
        minute = self._minutes if choices.minute is None else choices.minute
        self._place("time", panel, f"Minute {minute:.0f} of {self._minutes:.0f}", minute / (self._minutes or 1))
        if "slice" in self._sliders:
            self._sliders["slice"].SetEnabled(axis is not None)
        if axis and "slice" in self._sliders:
            low, high = self.view.stage.box[AXES.index(axis)]
            self._place("slice", panel, f"Slice at {axis} = {at_m:,.0f} m", (at_m - low) / (high - low))
        self.view.letter(panel)
        return panel

    def _slider(self, moved: Callable[[float], None]) -> Any:
        """A slider from 0 to 1."""
        slider = self.plotter.add_slider_widget(
            lambda _: None, (0, 1), color="#0b6bb3", slider_width=0.09, tube_width=0.02
        )
        slider.AddObserver("InteractionEvent", lambda *_: moved(slider.GetRepresentation().GetValue()))
        slider.SetAnimationModeToJump()
        look = slider.GetRepresentation()
        look.ShowSliderLabelOff()
        look.SetSliderWidth(0.022)
        look.SetSliderLength(0.01)
        look.SetTubeWidth(0.004)
        look.SetEndCapLength(0)
        return slider

    def _place(self, name: str, panel: Panel, words: str, share: float) -> None:
        look, y = self._sliders[name].GetRepresentation(), (LEGEND_LINES + _SLIDER_LINES[name]) / panel.height
        look.GetPoint1Coordinate().SetValue(1 - (BUTTON_LINES - 1) / panel.width, y)
        look.GetPoint2Coordinate().SetValue(1 - 1 / panel.width, y)
        look.SetValue(share)
        panel.hint(_SLIDER_LINES[name] + 1.5, words)

    def _scrub(self, share: float) -> None:
        self._playing = False
        self._change(minute=share * self._minutes)

    def _move_slice(self, share: float) -> None:
        *others, (axis, _) = self.choices.slices
        low, high = self.view.stage.box[AXES.index(axis)]
        self._change(slices=(*others, (axis, low + share * (high - low))))

    def _click(self, *_: Any) -> None:
        x, up = self._events.GetEventPosition()
        y = self.plotter.window_size[1] - up
        for button, (left, top, right, bottom) in self.panel.buttons.items():
            if left <= x <= right and top <= y <= bottom:
                self._events.GetCommand(self._clicks).SetAbortFlag(1)  # or the click would also start a rotation
                self.press(*button)
                return

    def _tick(self, *_: Any) -> None:
        if self._playing:
            following = (self.choices.minute or 0) + self._minutes / _PLAY_STEPS
            self._change(minute=following if following <= self._minutes else 0.0)

    def _resized(self, *_: Any) -> None:
        if (size := tuple(self.plotter.window_size)) != self._size:
            self._size = size
            self.panel = self._redraw()
            self._aim()

    def _aim(self) -> None:
        self.view.aim(self.panel, BUTTON_LINES)
        self.plotter.render()
