"""airswarm beside pfl and Flower. Each peer is installed into an environment of its own on the first run."""

import argparse
import subprocess
import sys
import venv
from pathlib import Path

from peers.job import VARIANTS
from peers.measure import HEADING, measure, print_rows

TORCH = "torch==2.13.0"
PEERS = {  # requirement, rounds, settings
    "pfl": ("pfl==0.6.0", 3, ("distributed", "single")),
    "flower": ("flwr[simulation]==1.42.0", 2, ("direct", "apps")),
}
SLOW_SETTINGS = {"apps"}  # a third of the speed of Flower's other one, so minutes at full size


def install(folder, requirement):
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        for package in (TORCH, requirement):
            subprocess.run([python, "-m", "pip", "install", "--quiet", package], check=True)
        (folder / "ready").touch()
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environments", type=Path, default=Path.home() / ".cache" / "airswarm-peers")
    parser.add_argument("--clients", type=int, default=2000)
    parser.add_argument("--jobs", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--every-setting", action="store_true", help="also run Flower's slower setting")
    parser.add_argument("--install-only", action="store_true")
    options = parser.parse_args()
    pythons = {name: install(options.environments.resolve() / name, peer[0]) for name, peer in PEERS.items()}
    if options.install_only:
        return
    print(HEADING)
    for variant in options.jobs:
        results = {"airswarm": measure(sys.executable, "run_airswarm.py", variant, options.clients, 20, "auto")}
        for name, (_, rounds, settings) in PEERS.items():
            for setting in (each for each in settings if options.every_setting or each not in SLOW_SETTINGS):
                script = f"run_{name}.py"
                results[f"{name}, {setting}"] = measure(
                    pythons[name], script, variant, options.clients, rounds, setting
                )
        print_rows(VARIANTS[variant], results)


if __name__ == "__main__":
    main()
