import subprocess
import sys

import pytest

from league.config.sizing import for_machine
from league.runtime.coordinator.pace import Pace
from league.runtime.supervision.watchdog import stack_of_hang
from tests.runtime.samples import SETTINGS

GAME = """
import ctypes, sys, time, gymnasium

class Game(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    fault = None
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        eval(Game.fault or "0")
        return 0, 1.0, True, False, {}
"""
WORKER = """
import sys, time, numpy as np, mine
from league.games.registry import make_game
from league.runtime.supervision.watchdog import end_worker_if_hung
batch, only = make_game("mine:Game").batch(1), np.array([0])
mine.Game.fault = sys.argv[1]
end_worker_if_hung(stall_seconds=10, restarts=0)
for _ in range(10):
    batch.reset(only, only)
    batch.step(only, only)
"""


def work(folder, fault):
    (folder / "mine.py").write_text(GAME)
    return subprocess.run(
        [sys.executable, "-c", WORKER, fault], cwd=folder, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    "fault", ["time.sleep(600)", "ctypes.PyDLL(None).sleep(600)"], ids=["python", "holding the lock"]
)
def test_a_call_that_does_not_return_ends_the_worker_with_the_games_line(tmp_path, fault):
    done = work(tmp_path, fault)
    assert done.returncode == 1
    assert stack_of_hang(done.stderr).splitlines()[0] == f'  File "{tmp_path}/mine.py", line 10 in step'


def test_slow_calls_that_together_pass_the_limit_are_no_hang(tmp_path):
    done = work(tmp_path, "time.sleep(0.2)")
    assert (done.returncode, stack_of_hang(done.stderr)) == (0, None)


def test_a_slow_game_gets_its_speed_and_advice():
    settings = for_machine(SETTINGS, 2, [])
    slow, quick = Pace(settings, 0.5), Pace(settings, 5000)
    assert "0.5 moves a second, so a batch of 384 takes 768 s" in slow.warning()
    assert "add --actors" in slow.why_no_update(20, is_playing=False)
    assert (quick.warning(), "still starting" in quick.why_no_update(20, is_playing=False)) == (None, True)
    quick.played(40)
    assert "2 moves a second" in quick.why_no_update(20, is_playing=True)
