"""The flat lettering over the scene: title, legend, key and the window's buttons."""

import textwrap
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pyvista as pv
from PIL import Image, ImageDraw, ImageFont
from vtkmodules.vtkRenderingCore import vtkActor2D, vtkImageMapper

from airswarm.viz.marks import Mark
from airswarm.viz.scales import Scale
from airswarm.viz.scene.stage import FONTS, INK, MUTED

LEGEND_LINES = 8.2
"""The height of the legend, in lines of text."""
BUTTON_LINES = 15
"""The width of the buttons' column."""


class Panel:
    """A clear sheet the size of the window. Places are in lines of text from its top left corner."""

    def __init__(self, size: tuple[int, int], text_px: int) -> None:
        self._px = text_px
        self._image = Image.new("RGBA", size, (255, 255, 255, 0))
        self._draw = ImageDraw.Draw(self._image)
        self.width, self.height = size[0] / text_px, size[1] / text_px
        self.buttons: dict[tuple[str, Any], tuple[float, float, float, float]] = {}
        """The left, top, right and bottom pixel of the button for each (choice, value)."""

    def heading(self, title: str, subtitle: str) -> None:
        self._text(1.5, 2, title, 1.7, bold=True)
        self._text(1.5, 3.8, subtitle, 1, MUTED)

    def legend(self, scale: Scale, shaded: bool, note: str, marks: list[Mark]) -> None:
        top = self.height - LEGEND_LINES
        self._box(0, top, self.width, self.height, "#ffffff")
        after = self._text(1.5, top + 1, scale.title, 0.95, bold=True)
        self._text(after + 1, top + 1, note, 0.85, MUTED)
        step = (self.width - 3) / len(scale.ranges)
        for band, (colour, palest) in enumerate(zip(scale.colours, scale.palest(), strict=True)):
            left = 1.5 + band * step
            shades = np.linspace(palest if shaded else colour, colour, round((step - 0.2) * self._px)).astype(np.uint8)
            strip = Image.fromarray(np.repeat(shades[None], round(0.75 * self._px), axis=0))
            self._image.paste(strip, (round(left * self._px), round((top + 2) * self._px)))
            after = self._text(left, top + 3.5, scale.ranges[band], 0.85, bold=True)
            for row, words in enumerate(textwrap.wrap(scale.names[band], int(2.3 * step)) if scale.names else []):
                self._text(left, top + 4.6 + 0.95 * row, words, 0.8, MUTED)
        left = 1.5
        shrink = min(1, (self.width - 3) / sum(0.46 * len(mark.label[:30]) + 2.4 for mark in marks)) if marks else 1
        for mark in marks:
            left = self._text(left, top + 6.9, mark.glyph, shrink, mark.colour) + 0.35 * shrink
            left = self._text(left, top + 6.9, mark.label[:30], 0.85 * shrink, MUTED) + 1.2 * shrink

    def choices(self, groups: Mapping[str, tuple[str, Mapping[Any, str], Any]]) -> None:
        """Buttons down the right side. Each group is choice: (heading, label by value, the value now chosen)."""
        edge, top = self.width - BUTTON_LINES, 1.5
        self._box(edge, 0, self.width, self.height - LEGEND_LINES, "#f4f6f9")
        for choice, (heading, labels, chosen) in groups.items():
            self._text(edge + 1, top, heading, 0.85, MUTED, bold=True)
            left, top = edge + 1, top + 0.9
            for value, label in labels.items():
                width = _font(round(0.85 * self._px), False).getlength(label) / self._px + 1.2
                if left + width > self.width - 0.5:
                    left, top = edge + 1, top + 2
                corners = self._box(left, top, left + width, top + 1.7, INK if value == chosen else "#dfe4eb", 0.4)
                self._text(left + 0.6, top + 0.85, label, 0.85, "#ffffff" if value == chosen else INK)
                self.buttons[choice, value] = corners
                left += width + 0.3
            top += 3.1

    def hint(self, lines_from_legend: float, words: str) -> None:
        """A line in the buttons' column."""
        self._text(self.width - BUTTON_LINES + 1, self.height - LEGEND_LINES - lines_from_legend, words, 0.85, MUTED)

    def actor(self) -> vtkActor2D:
        image = pv.ImageData(dimensions=(*self._image.size, 1))
        image.point_data.set_scalars(np.asarray(self._image)[::-1].reshape(-1, 4), "rgba")
        actor = vtkActor2D(mapper=vtkImageMapper(input_data=image, color_window=255, color_level=127.5))
        return actor

    def _text(self, x: float, y: float, words: str, scale: float, colour: str = INK, bold: bool = False) -> float:
        """Write from x, centred on y, and return where the text ends."""
        font, words = _font(round(scale * self._px), bold), " ".join(words.split())
        self._draw.text((x * self._px, y * self._px), words, fill=colour, font=font, anchor="lm")
        return x + font.getlength(words) / self._px

    def _box(self, left: float, top: float, right: float, bottom: float, colour: str, radius: float = 0) -> Any:
        corners = tuple(round(side * self._px) for side in (left, top, right, bottom))
        self._draw.rounded_rectangle(corners, radius * self._px, fill=colour)
        return corners


@cache
def _font(size_px: int, bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONTS / f"DejaVuSans{'-Bold' if bold else ''}.ttf", max(size_px, 1))
