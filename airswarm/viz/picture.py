"""Drawing with OpenGL, in a child process: VTK crashes, beyond catching, on a machine that has none."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from airswarm.progress import Progress, silent
from airswarm.viz.choices import Choices

NO_OPENGL = (
    "this machine has no working OpenGL. Install libosmesa6 (Debian, Ubuntu: `sudo apt install libosmesa6`) "
    "or mesa-libOSMesa (Fedora)."
)
NO_SCREEN = "there is no screen to open a window on. Pass --png FILE or --movie FILE, or open report.html in a browser."


@dataclass(frozen=True)
class Job:
    folder: Path
    choices: Choices
    out: Path | None
    """None opens the window."""
    frames: int = 0
    """Makes `out` a film of this many frames."""


@contextmanager
def drawing(job: Job, progress: Progress = silent) -> Iterator[Callable[[], str | None]]:
    """Start the job, and yield a function that waits for it and returns None or why it failed."""
    command = [sys.executable, "-P", "-m", "airswarm.viz.scene"]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as child,
    ):
        assert child.stdin and child.stdout
        shares = child.stdout
        with child.stdin:
            pickle.dump(job, child.stdin)

        def finish() -> str | None:
            for share in shares:
                progress("Drawing", float(share))
            if child.wait() == 0:
                return None
            errors.seek(0)
            said = errors.read().decode(errors="replace")
            # Python ends with status 1 and says why; VTK without OpenGL just dies.
            return said.strip().rpartition("\n")[2] if child.returncode == 1 else NO_OPENGL

        try:
            yield finish
        finally:
            child.kill()
