import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ImageGrab

from airswarm.results.run import load_results
from airswarm.viz.choices import Choices
from airswarm.viz.scene.controls import draw_controls
from airswarm.viz.scene.panel import Panel

CHOSEN, SLID = (27, 36, 48), (11, 107, 179)


@pytest.fixture
def display(program):
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x880x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_the_window_answers_the_mouse_and_quits(run_folder, display, program):
    xdotool, environment = program("xdotool"), os.environ | {"DISPLAY": display}
    panel = Panel((1400, 880), 16)
    draw_controls(panel, load_results(run_folder).field, Choices(), 60, playing=False)

    def do(*words):
        subprocess.run([xdotool, *map(str, words)], env=environment, check=True)

    def place(control, share=0.08):
        left, top, right, bottom = panel.controls[control]
        return round(left + share * (right - left)), (top + bottom) // 2

    def scene_once(point, colour, showing=True):
        """The 3D part of the screen, as soon as a pixel of the controls has, or has lost, a colour."""
        deadline = time.monotonic() + 180
        while ((screen := ImageGrab.grab(xdisplay=display)).getpixel(point) == colour) != showing:
            assert viewer.poll() is None and time.monotonic() < deadline
            time.sleep(0.4)
        return np.asarray(screen, int)[90:740, :1150]

    def press(control):
        do("mousemove", *place(control), "click", 1)
        return scene_once(place(control, 0.05), CHOSEN)

    def share(scene, warmth):
        return ((scene[..., 0] - scene[..., 2]) * np.sign(warmth) > abs(warmth)).mean()

    command = [sys.executable, "-m", "airswarm", "view", run_folder]
    with subprocess.Popen(command, env=environment, start_new_session=True) as viewer:
        try:
            estimate = scene_once(place(("show", "estimate"), 0.05), CHOSEN)
            assert share(estimate, 60) > 0.02
            assert share(press(("show", "error")), -60) > 0.01 + share(estimate, -60)
            press(("show", "estimate"))

            do("mousemove", *place(("time", "slider"), 0.35), "click", 1)
            earlier = scene_once(place(("time", "slider"), 0.5), SLID, showing=False)
            assert (np.abs(earlier - estimate).max(axis=2) > 40).mean() > 0.02
            assert (np.abs(earlier - [20, 163, 82]).max(axis=2) < 12).sum() > 100  # radio links

            assert share(press(("slice", "height")), 60) > 2 * share(earlier, 60)
            do("mousemove", 500, 400, "key", "q")
            assert viewer.wait(60) == 0
        finally:
            if viewer.poll() is None:
                os.killpg(viewer.pid, signal.SIGTERM)
