"""How many actors `--actors` means, and which blocks go on each."""

import heapq
from typing import Literal

import psutil

from airswarm.errors import InputError

Actors = Literal["auto", "per-agent"] | int | str
ACTOR_BYTES = 300e6  # Python, Ray, torch and a Paillier table


def parse_actors(actors: Actors, address: str | None = None) -> Actors:
    """ "auto", "per-agent" or a number, from what was typed."""
    if actors in ("auto", "per-agent"):
        return actors
    if not str(actors).isdecimal():
        raise InputError(f"--actors is '{actors}'. Give auto, per-agent or a whole number, 0 for this process alone.")
    if int(actors) == 0 and address:
        raise InputError("--actors 0 stays in this process, so it cannot use --address. Leave one of them out.")
    return int(actors)


def count_actors(actors: Actors, blocks: int, cpus: int, free_bytes: float) -> int:
    if actors == "auto":
        return max(1, min(blocks, cpus, int(free_bytes / 2 / ACTOR_BYTES)))
    return blocks if actors == "per-agent" else min(blocks, int(actors))


def check_memory(actors: Actors, blocks: int, free_bytes: float | None = None) -> None:
    """Refuse more actors than `free_bytes` can hold, by default this machine's."""
    if actors in ("auto", 0):
        return
    free_bytes = psutil.virtual_memory().available if free_bytes is None else free_bytes
    wanted = count_actors(actors, blocks, blocks, free_bytes)
    if wanted * ACTOR_BYTES > free_bytes:
        raise InputError(
            f"--actors {actors} means {wanted:,} actors, which need about {wanted * ACTOR_BYTES / 1e9:,.1f} GB, and "
            f"{free_bytes / 1e9:,.1f} GB is free. Use --actors auto: the results are the same."
        )


def place(block_sizes: list[int], actors: int) -> list[int]:
    """The actor of each block: largest first, each to the actor with the fewest agents so far."""
    loads = [(0, actor) for actor in range(actors)]
    homes = [0] * len(block_sizes)
    for block in sorted(range(len(block_sizes)), key=lambda block: -block_sizes[block]):
        load, homes[block] = loads[0]
        heapq.heapreplace(loads, (load + block_sizes[block], homes[block]))
    return homes
