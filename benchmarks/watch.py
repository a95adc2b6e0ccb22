"""The time and peak memory of a command."""

import subprocess
import time
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil


class Watched(NamedTuple):
    seconds: float
    memory_mb: float
    """The peak over all its processes, with shared pages counted once."""
    output: str


def watch(command, **options):
    """Run `command`, with the options of `subprocess.Popen`, and stop the benchmark if it fails."""
    with TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, **options)
        while process.poll() is None:
            peak = max(peak, _memory(process.pid))
            with suppress(subprocess.TimeoutExpired):  # measuring is costly, so long runs are looked at less often
                process.wait(min(0.5, 0.02 + (time.perf_counter() - started) / 20))
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{text[-3000:]}")
    return Watched(seconds, peak / 1e6, text)


def _memory(pid):
    total = 0
    with suppress(psutil.Error):
        for member in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(psutil.Error):
                memory = member.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
    return total
