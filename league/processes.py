"""Child processes that cannot outlive their parent, and the CPUs and memory that a process may use."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

WORKER_ENVIRONMENT = {
    # Idle library threads spin, and take CPU time from the other workers.
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
    # Otherwise glibc hands each batch's memory back to the system, and the page faults cost the learner 10%.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


class ProcessGroup:
    """Child processes that are killed, with their descendants, on `close` or when this process dies in any way.

    The group's leader is a shell that waits for a pipe from this process to close, and then kills the group. This is
    plain POSIX and needs no help from the children, so it also works on a frozen child or a third-party program. A
    separate group also keeps the terminal's Ctrl-C away from the children, so the parent decides when they stop.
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
        """Start a child in the group. `options` are passed to `subprocess.Popen`."""
        child = subprocess.Popen(command, process_group=self._leader.pid, **options)
        self._children = [*(each for each in self._children if each.returncode is None), child]
        return child

    def close(self) -> None:
        """Kill every process in the group, and wait for the children."""
        self._leader.communicate()
        for child in self._children:
            child.kill()  # in case the child left the group
            child.wait()


def available_cpus() -> int:
    """Return how many CPUs this process may use, given its affinity and its container's cgroup quota."""
    import joblib  # imported late, so that workers and `league --help` do not pay for it

    return int(joblib.cpu_count())


def available_memory(root: Path = Path("/")) -> int:
    """Return the machine's memory in bytes, or a lower cgroup limit, as in a container or a Slurm job."""
    files = (folder / name for folder in _memory_cgroups(root) for name in ("memory.max", "memory.limit_in_bytes"))
    limits = [int(word) for file in files for word in _words(file) if word.isdigit()]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def _memory_cgroups(root: Path) -> Iterator[Path]:
    """Yield the folders of this process's memory cgroup and its ancestors, for cgroups v2 and v1."""
    for line in _words(root / "proc/self/cgroup"):
        _, _, controllers_and_path = line.partition(":")
        controllers, _, path = controllers_and_path.partition(":")
        if not controllers or "memory" in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / ancestor for ancestor in (group, *group.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
