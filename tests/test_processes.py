import builtins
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


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    """A folder that stands in for /sys/fs/cgroup, on a machine with 10 CPUs."""

    def redirected(function):
        def call(path, *arguments, **options):
            path = path.replace("/sys/fs/cgroup", str(tmp_path)) if isinstance(path, str) else path
            return function(path, *arguments, **options)

        return call

    monkeypatch.setattr(builtins, "open", redirected(open))
    monkeypatch.setattr(os.path, "exists", redirected(os.path.exists))
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
    ],
)
def test_cpus_follow_affinity_and_quota(cgroup, monkeypatch, files, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    for name, text in files.items():
        (cgroup / name).parent.mkdir(exist_ok=True)
        (cgroup / name).write_text(text + "\n")
    assert available_cpus() == cpus


@pytest.mark.parametrize(
    ("line", "file"), [("0::/job/step", "job/memory.max"), ("3:memory:/job", "memory/job/memory.limit_in_bytes")]
)
def test_memory_follows_a_cgroups_limit(tmp_path, line, file):
    assert available_memory(tmp_path) == psutil.virtual_memory().total
    for name, text in {"proc/self/cgroup": line, f"sys/fs/cgroup/{file}": "1000000"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text + "\n")
    assert available_memory(tmp_path) == 1_000_000


def test_without_affinity_as_on_a_mac_every_cpu_counts(cgroup, monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.delattr(psutil.Process, "cpu_affinity", raising=False)
    assert available_cpus() == 10


def test_an_actor_starts_without_importing_joblib_or_scipy():
    script = "import sys, league.runtime.workers.actor; assert not {'joblib', 'scipy'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
