"""Running one tool on the job in a process of its own, and tabulating several."""

import json
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from watch import watch

QUIET = {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class Measured(NamedTuple):
    rate: float
    """Over the median round after the first."""
    startup_s: float
    """From launch to the end of the first round, less a later round's time."""
    memory_mb: float
    """The peak over all its processes, with shared pages counted once."""
    loss: float


def measure(python, script, variant, clients, rounds, setting):
    command = [python, Path(__file__).with_name(script), variant, clients, rounds, setting]
    with TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or a peer's Ray asks cloud metadata addresses
        launched = time.time()
        _, memory_mb, text = watch(command, env={**os.environ, **QUIET, "HOME": home})
    result = json.loads(text.split("RESULT ")[1].splitlines()[0])
    round_s = np.median(np.diff(result["round_ends"]))
    return Measured(clients / round_s, result["round_ends"][0] - launched - round_s, memory_mb, result["loss"])


def print_heading(*ours):
    """Each of `ours` gets a column of its speed over each row's."""
    ratios = [f"{name} is faster by" for name in ours]
    columns = ["Updates a second", *ratios, "Start-up, s", "Memory, MB", "Loss after two rounds"]
    print(f"| Job | Tool | {' | '.join(columns)} |\n|---|---|{'--:|' * len(columns)}")


def print_rows(title, results, *ours):
    """`results` maps a tool's name to what was measured; `ours` name those that the others are set against."""
    for name, result in results.items():
        ratios = " | ".join(f"{results[one].rate / result.rate:.1f}" for one in ours)
        figures = f"{result.rate:,.0f} | {ratios} | {result.startup_s:.1f}"
        print(f"| {title} | {name} | {figures} | {result.memory_mb:,.0f} | {result.loss:.4f} |", flush=True)
