"""The command, as a user starts it, stays on the machine and leaves nothing behind."""

import ipaddress
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil
import pytest

from airswarm.scenarios.loader import dump_scenario

ONLY_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
TRACE = ["strace", "--follow-forks", "--seccomp-bpf", "--signal=none", "--trace=connect,bind,sendto,sendmsg,sendmmsg"]
RUN = [sys.executable, "-m", "airswarm", "run", "small.yaml", "--actors", "1", "--no-render", "--out", "out"]


@pytest.fixture
def bare():
    """An environment with nothing in it to help, and empty home and temporary folders."""
    with TemporaryDirectory() as home, TemporaryDirectory() as temporary:
        yield {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": temporary}


def left_by_ray(folder):
    return [name for name in os.listdir(folder) if "ray" in name]  # noqa: PTH208


def test_a_run_binds_and_connects_to_loopback_only(small, tmp_path, bare):
    if not all(map(shutil.which, ("unshare", "ip", "strace"))):
        pytest.skip("needs unshare, ip and strace")
    if subprocess.run([*ONLY_LOOPBACK, *TRACE, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system does not allow network namespaces or tracing")
    (tmp_path / "small.yaml").write_text(dump_scenario(small()))
    subprocess.run([*ONLY_LOOPBACK, *TRACE, "--output=trace", *RUN], cwd=tmp_path, env=bare, check=True)

    calls = [line for line in (tmp_path / "trace").read_text().splitlines() if "sa_family=AF_INET" in line]
    assert sum(" bind(" in call for call in calls) >= 4  # Ray's own servers, so the trace did follow it
    assert any(" connect(" in call for call in calls)
    for call in calls:
        address = ipaddress.ip_address(re.search(r'(?:inet_addr\(|AF_INET6, )"(.+?)"', call)[1])
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback, call
        assert "htons(53)" not in call  # a local resolver would pass the question on
    assert left_by_ray(bare["HOME"]) == left_by_ray(bare["TMPDIR"]) == []


@pytest.mark.parametrize(
    ("ending", "once_there_is"),
    [(signal.SIGINT, "raylet"), (signal.SIGINT, "ray::Worker"), (signal.SIGKILL, "ray::Worker")],
    ids=["Ctrl-C while Ray starts", "Ctrl-C", "kill -9"],
)
def test_no_process_outlives_a_run_that_is_cut_short(small, tmp_path, bare, ending, once_there_is):
    (tmp_path / "small.yaml").write_text(dump_scenario(small({"duration_min": 600, "learning.pollutants.rounds": 500})))
    command = psutil.Popen(
        RUN,
        cwd=tmp_path,
        env=bare,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell would pass on SIG_IGN
    )
    started = {}
    while not any(name.startswith(once_there_is) for name in started.values()):
        assert command.poll() is None, command.stderr.read()
        time.sleep(0.1)
        with suppress(psutil.NoSuchProcess):
            started |= {child: child.name() for child in command.children(recursive=True)}
    os.killpg(command.pid, ending)
    _, messages = command.communicate(timeout=120)

    # After Ctrl-C all is gone by the time the command returns. Killed, it leaves the clearing up to its Ray node.
    _, alive = psutil.wait_procs(started, timeout=60 if ending == signal.SIGKILL else 0)
    assert [started[process] for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert left_by_ray(bare["TMPDIR"]) == []
    assert command.returncode in (130, -signal.SIGKILL)
    assert "Traceback" not in messages
