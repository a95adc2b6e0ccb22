"""A Ray node for one run, in a process of its own: `python -m airswarm.simulator.hosts.node CPUS [MODULE]...`.

It prints its address, and lasts until its standard input closes or it is terminated. Then it ends everything it
started and removes its files, so nothing is left even if the run was killed outright.

It uses Ray's private `Node`, as `ray.init()` and `ray start` cannot be kept on loopback: both start the dashboard's
process, which asks cloud metadata addresses what it runs on, even with the dashboard and usage statistics off.
"""

import ctypes
import logging
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

OBJECT_STORE_BYTES = 1 << 30  # only pages in use count as memory; Ray spills to disk beyond this
PR_SET_CHILD_SUBREAPER = 36


def serve(cpus: int, preload: list[str], join: str | None = None) -> None:
    """Be a head node, or `join` one. `cpus` workers start at once and import the modules `preload`."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform == "linux":  # orphans become this process's children, so none can slip away
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with TemporaryDirectory(prefix="airswarm-ray-", ignore_cleanup_errors=True) as folder:
        try:
            print(_start(Path(folder), cpus, preload, join).gcs_address, flush=True)
            sys.stdin.read()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            _end_descendants()


def _start(folder: Path, cpus: int, preload: list[str], join: str | None) -> Any:
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class QuietNode(Node):
        def start_api_server(self, **_: Any) -> None:
            """Never: even with no dashboard and no usage statistics, it calls cloud metadata addresses."""

    logging.getLogger("ray").setLevel(logging.ERROR)
    tuning = {"enable_worker_prestart": True, "preload_python_modules": preload, "enable_metrics_collection": False}
    # Ray's own names pass the length limit of socket paths. On Windows it takes loopback ports instead.
    store, raylet = (None, None) if sys.platform == "win32" else (str(folder / "store"), str(folder / "raylet"))
    parameters = RayParams(
        gcs_address=join,
        node_ip_address="127.0.0.1",
        num_cpus=cpus,
        num_gpus=0,
        resources={"TPU": 0},  # describing a TPU would ask the cloud's metadata address too
        object_store_memory=OBJECT_STORE_BYTES,
        temp_dir=str(folder),
        plasma_store_socket_name=store,
        raylet_socket_name=raylet,
        no_monitor=True,
        include_log_monitor=False,  # type: ignore[arg-type]
        _system_config={} if join else tuning,  # type: ignore[arg-type]
    )
    return QuietNode(parameters, head=join is None, shutdown_at_exit=False)


def _end_descendants() -> None:
    while processes := psutil.Process().children(recursive=True):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=1)


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2:])
