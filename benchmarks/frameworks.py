"""airswarm's two paths beside pfl and Flower: its built-in MLP, and the same torch module that the peers train.

Each peer is installed into an environment of its own on the first run. It borrows this environment's packages, so all
tools run the same torch.
"""

import argparse
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from peers.job import OTHER_MODELS, VARIANTS
from peers.measure import measure, print_heading, print_rows

OURS = {"airswarm, built-in model": "auto", "airswarm, own module": "auto,module"}
PEERS = {  # requirement, rounds, settings
    "pfl": ("pfl==0.6.0", 3, ("distributed", "single")),
    "flower": ("flwr[simulation]==1.42.0", 2, ("direct", "apps")),
}
SLOW_SETTINGS = {"apps"}  # a third of the speed of Flower's other one, so minutes at full size


def install(folder, requirement):
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([python, "-m", "pip", "install", "--quiet", requirement], check=True)
        (folder / "ready").touch()
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environments", type=Path, default=Path.home() / ".cache" / "airswarm-peers")
    parser.add_argument("--clients", type=int, default=2000)
    parser.add_argument("--jobs", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--every-setting", action="store_true", help="also run Flower's slower setting")
    parser.add_argument("--install-only", action="store_true")
    options = parser.parse_args()
    pythons = {name: install(options.environments.resolve() / name, PEERS[name][0]) for name in options.peers}
    if options.install_only:
        return
    for variant in options.jobs:
        ours = {name: setting for name, setting in OURS.items() if "module" in setting or variant not in OTHER_MODELS}
        print_heading(*ours)
        results = {
            name: measure(sys.executable, "run_airswarm.py", variant, options.clients, 20, setting)
            for name, setting in ours.items()
        }
        for name in (peer for peer in options.peers if peer == "pfl" or variant not in OTHER_MODELS):
            _, rounds, settings = PEERS[name]
            for setting in (each for each in settings if options.every_setting or each not in SLOW_SETTINGS):
                script = f"run_{name}.py"
                results[f"{name}, {setting}"] = measure(
                    pythons[name], script, variant, options.clients, rounds, setting
                )
        print_rows(VARIANTS[variant], results, *ours)
        print()


if __name__ == "__main__":
    main()
