"""Refusing a record that will not fit in memory, before any work is done on it."""

import psutil

from airswarm.errors import InputError

_KEPT_BYTES, _PASSING_BYTES = 95, 40  # a row: for each pollutant's map, and while one is fitted
_SURELY_FITS = 1_000_000  # rows


def require_memory(rows: int, pollutants: int) -> None:
    if rows <= _SURELY_FITS:
        return
    needed, free = rows * (_PASSING_BYTES + _KEPT_BYTES * pollutants), free_bytes()
    if needed > free:
        fewer = ", or one pollutant at a time with --pollutant" if pollutants > 1 else ""
        raise InputError(
            f"mapping {rows:,} rows takes about {needed / 1e9:.1f} GB more memory, and {free / 1e9:.1f} GB is free. "
            f"Map a shorter time with --from and --to{fewer}."
        )


def free_bytes() -> int:
    """Of the machine, or under this process's cap on its address space."""
    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free = min(free, max(cap - process.memory_info().vms, 0))
    return int(free)
