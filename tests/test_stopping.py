"""Runs that are stopped, that hang, and that lose their learner. `scripts/stops.py` has every combination of stop."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from league import LeagueError, train
from league.store.directory import RunDirectory
from league.store.state import load_state
from tests.commands import is_gone, league, series

SCRIPTS = Path(__file__).parents[1] / "scripts"
ECHO = f"{SCRIPTS / 'gated.py'}:Echo"
STUBBORN = """
import ctypes, pathlib, time, gymnasium

class Deaf(gymnasium.Env):
    def __init__(self):
        pathlib.Path("deaf").touch()
        while True:
            try:
                time.sleep(600)
            except BaseException:
                pass

class Loud(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        ctypes.CDLL(None).puts(b"from C")
        return 0, 1.0, True, False, {}

class Stuck(Loud):
    def step(self, action):
        time.sleep(600)
"""


@pytest.mark.parametrize(
    ("case", "result"),
    [
        ("ctrl-c update command", "exit 0, interrupted, saved at step [1-9]"),
        ("terminal save command", "exit 0, interrupted, saved at step [1-9]"),
        ("sigterm start-up python", "exit -15, interrupted"),
        ("ctrl-c start-up python", "exit -2, interrupted"),
        ("pipe start-up command", "exit 0, interrupted"),
        ("sigterm constructor command", "exit 1, and no run was made"),
    ],
)
def test_a_stop_loses_nothing_leaves_no_process_and_shows_in_the_status(tmp_path, case, result):
    command = [sys.executable, SCRIPTS / "stops.py", tmp_path, "--only", *case.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert re.search(result, done.stdout), done.stderr


def test_a_command_ends_even_if_its_game_swallows_the_interrupt(start, tmp_path):
    (tmp_path / "stubborn.py").write_text(STUBBORN)
    command = start("train", "--game", "stubborn.py:Deaf")
    command.until((tmp_path / "deaf").exists)
    command.process.terminate()
    assert (command.process.wait(), command.stderr) == (1, "Error: Interrupted.\n")


def test_what_compiled_code_prints_stays_out_of_the_json(tmp_path):
    (tmp_path / "stubborn.py").write_text(STUBBORN)
    done = league("games", "check", "stubborn.py:Loud", "--json", cwd=tmp_path)
    assert (json.loads(done.stdout)["spec"]["actions"], "from C" in done.stderr) == (2, True)


def test_a_game_that_hangs_before_the_run_starts_is_named_by_its_own_line(tmp_path):
    (tmp_path / "stubborn.py").write_text(STUBBORN)
    with pytest.raises(LeagueError, match=r'(?s)has hung.*stubborn.py", line 23, in step'):
        train(f"{tmp_path}/stubborn.py:Stuck", run_dir=tmp_path / "run", settings={"run.stall_seconds": 5})
    assert not (tmp_path / "run").exists()


def test_a_hung_actor_is_named_and_replaced_and_a_lost_learners_steps_are_made_again(start, tmp_path):
    flags = "--set", "run.stall_seconds=40", "--set", "run.log_seconds=0", "--set", "evaluation.cpu_share=0"
    command, run = start("train", "--game", ECHO, "--run-dir", "run", *flags), RunDirectory(tmp_path / "run")

    def worker(role):
        return next(psutil.Process(each.pid) for each in run.read_status().workers if each.role == role)

    command.until(lambda: series(run.path, "loss/value"))
    actor = worker("actor")
    (tmp_path / f"step-{actor.pid}").touch()
    command.until(lambda: is_gone(actor) and "Starting actor-0 again" in command.stderr)
    assert re.search(r'actor-0 hung.*\n.*gated.py", line \d+ in step\n.*in _wait_at\nStarting', command.stderr)

    command.until(lambda: (status := run.read_status()).step > status.saved_step + 2)
    worker("learner").kill()
    saved = int(command.until(lambda: re.search(r"weights of step (\d+)", command.stderr))[1])
    command.until(lambda: len([step for step, _ in series(run.path, "loss/value") if step > saved]) > 2)
    command.process.send_signal(signal.SIGINT)
    assert command.process.wait() == 0
    rates, status = series(run.path, "optimiser/learning_rate"), run.read_status()
    assert [step for step, _ in rates] == list(range(1, status.step + 1))
    assert load_state(run).learner["main/step"] == status.step  # every step that counts is in the weights
