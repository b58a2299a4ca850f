import os
import subprocess
import sys

import psutil
import pytest

from league.processes import available_cpus, available_memory
from tests.commands import is_gone, wait_until

PARENT = """
import sys
from league.processes import ProcessGroup
group = ProcessGroup()
group.start(["sh", "-c", "trap '' TERM HUP; sleep 999 & echo started; wait"])
sys.stdin.read()
"""


def test_children_and_grandchildren_die_with_a_killed_parent_even_if_frozen():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        family = psutil.Process(parent.pid).children(recursive=True)
        assert len(family) == 3
        family[-1].suspend()
        parent.kill()
    wait_until(lambda: all(map(is_gone, family)))


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({}, 8),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "max 100000"}, 8),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        ({"proc/self/cgroup": "0::/job/step", "sys/fs/cgroup/job/cpu.max": "250000 100000"}, 3),
        (
            {
                "proc/self/cgroup": "3:memory:/\n2:cpu,cpuacct:/",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "200000",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
            2,
        ),
    ],
)
def test_cpus_follow_affinity_and_quota(tmp_path, monkeypatch, files, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert available_cpus(tmp_path) == cpus


@pytest.mark.parametrize(
    ("line", "file"), [("0::/job/step", "job/memory.max"), ("3:memory:/job", "memory/job/memory.limit_in_bytes")]
)
def test_memory_follows_a_cgroups_limit(tmp_path, line, file):
    assert available_memory(tmp_path) == psutil.virtual_memory().total
    for name, text in {"proc/self/cgroup": line, f"sys/fs/cgroup/{file}": "1000000"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text + "\n")
    assert available_memory(tmp_path) == 1_000_000


def test_without_affinity_as_on_a_mac_every_cpu_counts(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    assert available_cpus(tmp_path) == 10
