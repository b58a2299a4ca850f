"""Runs that lose workers, files or their disk, and runs that span commands. Other machines are played by loopback."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from league import InputError, LeagueError, evaluate, standings, train
from league.api.join import join
from league.runtime.cluster.listening import place_to_listen
from league.store.directory import RunDirectory
from league.store.state import load_state
from league.transport.keys import Key
from tests.commands import series

SCRIPTS = Path(__file__).parents[1] / "scripts"


def test_a_short_bout_of_chaos(tmp_path):
    command = [sys.executable, SCRIPTS / "chaos.py", tmp_path / "chaos", "--faults", "8", "--kills", "0", "--small"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    log = (tmp_path / "chaos/workers.log").read_text()
    assert (log.count("was frozen"), log.count("killed by signal 9"), log.count("learner goes back")) == (4, 4, 2)
    lags = [lag for _, lag in series(tmp_path / "chaos/workers", "policy/lag")]
    assert 0 <= min(lags) <= max(lags) < 1000  # so no game of a dead learner's weights was trained on


def test_remote_workers_train_and_evaluate_a_run_across_its_stop(start, tmp_path, monkeypatch):
    """The actor runs the first stage, of a game that it must be given by name."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    shutil.copy(SCRIPTS / "noughts.py", tmp_path)
    flags = ["train", "--game", "noughts.py:make", "--run-dir", "run", "--resume", "--actors", 0, "--league", "pfsp"]
    flags += ["--inference", "split:1", "--set", "evaluation.cpu_share=0", "--set", "evaluation.opponents=random"]
    flags += ["--set", "run.checkpoint_seconds=1", "--set", "run.log_seconds=0"]
    flags += ["--set", "network.version=1"]  # whose inputs' statistics do not move between a move and its update
    first, run = start(*flags, "--listen", "tcp://127.0.0.1:0"), tmp_path / "run"
    command = shlex.split(first.until(lambda: re.search("run: league (.*)\n", first.stderr))[1])
    for game, cause in [(None, "If you trust it, add --game noughts.py:make"), ("go5", "and not go5")]:
        with pytest.raises(InputError, match=cause):
            join("actor", command[2], run, {"game": game}, patience_minutes=2)

    actor, evaluator = start(*command, "--actors", 1), start("evaluator", *command[1:])
    first.until(lambda: series(run, "eval/random/score"))
    first.process.terminate()
    assert first.process.wait() == 0
    actor.until(lambda: "Cannot reach the run" in actor.stderr)
    evaluator.process.terminate()
    second = start(*flags, "--listen", command[2], "--steps", series(run, "loss/value")[-1][0] + 5)
    assert [each.process.wait() for each in (second, actor, evaluator)] == [0, 0, 0]
    # The learner recomputes each move's probability, which must agree exactly where the versions do.
    lags, ratios = (dict(series(run, f"policy/{key}")) for key in ("lag", "truncated_ratio"))
    fresh = [ratios[step] for step, lag in lags.items() if lag == 0]
    assert (min(fresh) > 1 - 1e-5, min(ratios.values()) < 1 - 1e-5) == (True, True)

    keys = [Path(command[4]).with_name(name) for name in ("server.key", "worker.key")]
    assert keys[0].is_relative_to(tmp_path / "state")
    secrets = [re.search('"secret": "(.*)"', each.read_text())[1].encode() for each in keys]
    files = [each for each in tmp_path.rglob("*") if each.is_file()]
    assert sorted(each for each in files if any(secret in each.read_bytes() for secret in secrets)) == keys
    assert [each.stat().st_mode & 0o777 for each in keys] == [0o600, 0o600]


def test_torchruns_ranks_keep_the_same_weights_through_resets_with_the_network_in_the_actors(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    flags = "-m league train --game go5 --run-dir run --steps 30 --league full --inference local"
    flags += " --set evaluation.cpu_share=0 --set league.exploiter_period=0.2 --set run.log_seconds=0"
    flags += " --set network.width=16 --set learner.batch_size=128"
    port = place_to_listen("127.0.0.1:0", None).port
    command = [*torchrun, f"--master-port={port}", *flags.split()]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert {gap for _, gap in series(tmp_path / "run", "ranks/weight_gap")} == {0}
    state = load_state(RunDirectory(tmp_path / "run")).state
    assert (state.progress.step, state.roster.live["main_exploiter"].incarnation > 0) == (30, True)


def test_damaged_files_and_a_full_disk_leave_a_run_that_resumes(tic_tac_toe_run, tmp_path, caplog):
    run = RunDirectory(shutil.copytree(tic_tac_toe_run.path, tmp_path / "run"))
    members, newest = standings(run.path)["members"], run.checkpoint("main-300")
    run.state.write_bytes(run.state.read_bytes()[:-100])
    newest.write_bytes(newest.read_bytes()[:-4] + b"\1\2\3\4")
    assert evaluate(run_dir=run.path, opponents=["random"], games=2)["step"] == members[-2]["step"]
    assert f"do not match their checksum. Using {members[-2]['name']}" in caplog.text

    if Path("/dev/full").exists():
        (run.path / "state.safetensors.partial").symlink_to("/dev/full")
        with pytest.raises(LeagueError, match=r"The disk is full.*whole as of step 300"):
            train(run_dir=run.path, resume=True, steps=302)
    assert train(run_dir=run.path, resume=True, steps=302, settings={"run.save_replay": True})["step"] == 302
    assert "Using the one before it, of step 300" in caplog.text
    assert {"main-0", members[-2]["name"], "main-302"} <= {each["name"] for each in standings(run.path)["members"]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inference": "split"}, "central, local or split:K"),
        ({"inference": "split:9"}, "goes up to split:3"),
        ({"listen": "5555"}, "takes tcp://HOST:PORT"),
        ({"actors": 0}, "nobody would play"),
        ({"device": "tpu"}, "'auto', 'cpu' or 'cuda'"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_made(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        train("go5", run_dir=tmp_path / "run", steps=1, **options)
    assert not (tmp_path / "run").exists()


def test_a_worker_that_cannot_connect_says_why(tmp_path):
    for key in Key.pair():
        key.write(tmp_path / f"{key.end}.key")
    address = str(place_to_listen("127.0.0.1:0", None))
    for end, kind, cause in [("worker", LeagueError, "connection refused"), ("server", InputError, "run's worker.key")]:
        with pytest.raises(kind, match=cause) as raised:
            join("actor", address, tmp_path / f"{end}.key", {}, patience_minutes=0)
        assert raised.type is kind  # which decides the exit status
