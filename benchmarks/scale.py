"""`crowd` from 1,000 to 100,000 phones, with a UAV for every thousand; and its memory over 10 and 200 rounds."""

import sys
from tempfile import TemporaryDirectory

from watch import watch


def crowd(phones, rounds):
    changes = [f"phones.count={phones}", f"uavs.count={phones // 1000}", f"learning.pollutants.rounds={rounds}"]
    sets = [word for change in [*changes, "privacy.simulate_crypto=true"] for word in ("--set", change)]
    with TemporaryDirectory() as out:
        run = watch([sys.executable, "-m", "airswarm", "run", "crowd", *sets, "--no-render", "--out", out])
    per_phone_ms = 1000 * run.seconds / phones
    print(
        f"| {phones:,} | {phones // 1000} | {rounds} | {run.seconds:.0f} | {per_phone_ms:.1f} | {run.memory_mb:,.0f} |",
        flush=True,
    )


print("| Phones | UAVs | Rounds | Seconds | ms a phone | Peak MB |\n|--:|--:|--:|--:|--:|--:|")
for size in (1000, 10), (1000, 200), (10_000, 10), (100_000, 10):
    crowd(*size)
