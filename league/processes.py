"""Child processes that cannot outlive their parent, the signals that stop a run, and the hardware that it has."""

import contextlib
import math
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any


class ProcessGroup:
    """Children that are killed, with their own children, on `close` or when this process dies in any way.

    The group's leader is a shell that waits for a pipe from this process to close and then kills the group. That needs
    no help from the children, so it works on one that is frozen or is not ours, and it is plain POSIX. Being a group
    of its own also keeps the terminal's Ctrl-C away from the children: the parent decides when they stop.
    """

    def __init__(self) -> None:
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._children: list[subprocess.Popen[bytes]] = []

    def start(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        child = subprocess.Popen(command, process_group=self._leader.pid, **options)
        self._children = [*(each for each in self._children if each.returncode is None), child]
        return child

    def close(self) -> None:
        self._leader.communicate()
        for child in self._children:
            child.kill()  # in case it left the group
            child.wait()


@contextlib.contextmanager
def stop_signals() -> Iterator[Callable[[], bool]]:
    """Turn Ctrl-C, SIGTERM and a closed terminal into a request that is read between two messages."""
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def has_gpu() -> bool:
    """torch takes seconds to ask, so it is asked only where NVIDIA's driver is."""
    if not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return False
    probe = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    return subprocess.run([sys.executable, "-P", "-c", probe], capture_output=True, check=False).returncode == 0


def available_cpus(root: Path = Path("/")) -> int:
    """The CPUs that this process may really use: its affinity, cut down to any cgroup quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([allowed, *(math.ceil(quota) for quota in _cgroup_quotas(root))]))


def _cgroup_quotas(root: Path) -> Iterator[float]:
    """The quotas, in CPUs, of this process's cgroup and of its ancestors, for cgroups v2 and v1."""
    for line in _words(root / "proc/self/cgroup"):
        _, _, controllers_and_path = line.partition(":")
        controllers, _, path = controllers_and_path.partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for ancestor in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / ancestor
            limit = _words(folder / "cpu.max") or _words(folder / "cpu.cfs_quota_us") + _words(
                folder / "cpu.cfs_period_us"
            )
            if len(limit) == 2 and limit[0].isdigit():
                yield int(limit[0]) / int(limit[1])


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
