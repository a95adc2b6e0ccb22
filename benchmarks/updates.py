"""Client updates a second: airswarm's round code, on Ray and in one process, beside a sequential torch loop."""

import argparse
import sys

from peers.job import OTHER_MODELS, VARIANTS
from peers.measure import measure, print_heading, print_rows

TOOLS = {
    "airswarm": ("run_airswarm.py", 20, "auto"),
    "airswarm, one process": ("run_airswarm.py", 10, "0"),
    "torch loop": ("run_loop.py", 3, "-"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=2000)
    parser.add_argument("--jobs", nargs="+", choices=sorted(VARIANTS.keys() - OTHER_MODELS), default=["equal"])
    options = parser.parse_args()
    print_heading("airswarm")
    for variant in options.jobs:
        results = {
            name: measure(sys.executable, script, variant, options.clients, rounds, setting)
            for name, (script, rounds, setting) in TOOLS.items()
        }
        print_rows(VARIANTS[variant], results, "airswarm")


if __name__ == "__main__":
    main()
