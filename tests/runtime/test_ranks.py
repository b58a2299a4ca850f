"""torchrun's later ranks and the Slurm script, with no training. `test_cluster.py` has a whole job."""

import contextlib
import os
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from torch import distributed

from league.config.loading import merged, validated
from league.errors import InputError
from league.runtime.cluster import node, ranks
from league.runtime.cluster.listening import place_to_listen
from league.runtime.cluster.torchrun import Invitation, Job
from league.runtime.messages import Finish, Hello, Weights
from league.runtime.supervision.supervisor import Supervisor
from league.transport.sockets import Server
from tests.commands import wait_until
from tests.runtime.loopback import gateway_of
from tests.runtime.samples import SETTINGS, SPEC

SBATCH = Path(__file__).parents[2] / "scripts/slurm.sbatch"


@pytest.mark.parametrize(
    ("gpus", "backend"),
    [
        (["a", "b", "c"], "nccl"),
        (["a", "a"], "gloo"),
        (["a", "b", "b"], "gloo"),
        (["a", ""], "gloo"),
        (["", ""], "gloo"),
    ],
)
def test_all_ranks_choose_nccl_only_if_each_has_a_gpu_to_itself(gpus, backend):
    store, size = distributed.HashStore(), len(gpus)
    with ThreadPoolExecutor(size) as threads:
        chosen = threads.map(lambda rank: ranks.agreed_backend(store, rank, size, gpus[rank]), range(size))
        assert list(chosen) == [backend] * size


@pytest.fixture
def later_rank(monkeypatch):
    """Joins a rank to a run, in a thread. Its workers are noted, and not started."""
    assignments, stop = {}, threading.Event()
    monkeypatch.setattr(Supervisor, "start", lambda _, role, name, assignment: assignments.update({role: assignment}))
    monkeypatch.setattr(node, "_TURN_SECONDS", 0.01)
    with ThreadPoolExecutor() as threads, contextlib.ExitStack() as stack:

        def join(rank_0, given):
            endpoint, servers, _ = stack.enter_context(
                gateway_of(validated(merged(SETTINGS.model_dump(), rank_0)), SPEC)
            )
            invitation = SimpleNamespace(read=lambda *_: endpoint)
            ending = threads.submit(node.Node("rank", given, 3, stop.is_set).follow, invitation, 60)
            wait_until(lambda: ending.done() or "inference" in assignments)
            return SimpleNamespace(
                ending=ending, assignments=assignments, stop=stop, coordinator=servers["coordinator"]
            )

        yield join


ON_A_GPU = {"run.device": "cuda", "learner.threads": 1, "learner.batch_size": 2048}


@pytest.mark.parametrize(("has_gpu", "device", "threads"), [(False, "cpu", 3), (True, "cuda", 1)])
def test_a_rank_takes_rank_0s_device_only_if_it_has_one(later_rank, monkeypatch, has_gpu, device, threads):
    monkeypatch.setattr(node, "why_no_gpu", lambda: None if has_gpu else "it has none")
    rank = later_rank(ON_A_GPU, given={})
    rank.coordinator.send(rank.coordinator.receive()[0], Finish())
    rank.ending.result(60)
    for role in ("learner", "inference"):
        settings = rank.assignments[role].settings
        assert (settings.run.device, settings.learner.threads, settings.learner.batch_size) == (device, threads, 2048)


def test_a_rank_with_no_gpu_refuses_a_command_that_asks_for_one(later_rank, monkeypatch):
    monkeypatch.setattr(node, "why_no_gpu", lambda: "it has none")
    with pytest.raises(InputError, match=r"no CUDA GPU on .*--device auto"):
        later_rank(ON_A_GPU, given={"run.device": "cuda"}).ending.result(5)


def test_a_rank_that_is_told_to_stop_helps_rank_0_to_save_and_leaves_only_if_training_goes_on(later_rank, monkeypatch):
    monkeypatch.setattr(node, "_SIGNAL_SKEW_SECONDS", 0)
    rank = later_rank({}, given={})
    with Server(rank.assignments["learner"].addresses + "learner") as learner:
        rank.stop.set()
        subscriber, hello = wait_until(lambda: learner.poll() or rank.ending.done())
        for version in (7, 8, 9, 9):  # the updates that were already ordered, in a league of many members
            for member in range(20):
                learner.send(subscriber, Weights(f"main_{member}", version if member == 0 else 0, {}))
        with pytest.raises(TimeoutError):
            rank.ending.result(0.3)
        for version in range(10, 30):
            learner.send(subscriber, Weights("main_0", version, {}))
        assert (hello, rank.ending.result(60)) == (Hello("node"), None)


def test_a_rank_that_is_told_to_stop_does_not_wait_to_be_invited():
    job = Job(
        rank=0, size=2, neighbours=2, restarts=0, host="127.0.0.1", port=place_to_listen("127.0.0.1:0", None).port
    )
    assert Invitation(job).read(should_stop=lambda: True) is None


def test_torchrun_needs_a_run_dir():
    job = Job(rank=0, size=1, neighbours=1, restarts=0, host="127.0.0.1", port=1)
    job.check_run_dir("runs/big")
    with pytest.raises(InputError, match="Under torchrun, give --run-dir"):
        job.check_run_dir(None)


def test_the_slurm_job_asks_for_what_it_needs_and_is_requeued_only_after_torchrun_has_had_time_to_save(tmp_path):
    """Slurm's commands are stand-ins, and the one for srun announces the time limit."""
    commands = {
        "scontrol": 'echo "scontrol $*" >> log; echo node1',
        "scancel": 'echo "scancel $*" >> log; touch cancelled',
        "srun": 'echo "srun $* within $TORCH_ELASTIC_SHUTDOWN_TIMEOUT" >> log\n'
        "until [ -e cancelled ]; do sleep 0.2; kill -USR1 $PPID; sleep 0.1; done; echo saved >> log",
    }
    for name, body in commands.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {f"SLURM_{name}": "7" for name in ("JOB_ID", "JOB_NODELIST", "JOB_NUM_NODES", "CPUS_ON_NODE")}
    environment = slurm | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(["bash", SBATCH, "--game", "go9"], cwd=tmp_path, env=environment, check=True, capture_output=True)
    _, srun, *rest = (tmp_path / "log").read_text().splitlines()
    assert (rest[0], rest[-2:]) == ("scancel --signal=TERM 7", ["saved", "scontrol requeue 7"])

    options = dict(re.findall(r"^#SBATCH --([\w-]+)=(.*)$", SBATCH.read_text(), re.MULTILINE))
    assert (options.get("gres"), options.get("mem")) == ("gpu:1", "0")
    seconds = re.search(r"-m league train --run-dir runs/slurm-7 --game go9 within (\d+)", srun)[1]
    assert 60 <= int(seconds) < int(options["signal"].partition("@")[2])
