"""`--deterministic`: one process, and the same bits for a seed, however often the run is stopped."""

import logging
import signal

import numpy as np
import pytest

from league import InputError, LeagueError, standings, train
from league.store import lookup
from league.store.directory import RunDirectory
from league.store.state import load_state
from tests.commands import league, read_metrics, series

STEPS = 60
SETTINGS = {
    "network.width": 16,
    "learner.batch_size": 64,
    "actors.in_flight": 16,
    "league.main_period": 0.2,
    "league.exploiter_period": 0.25,
    "league.max_snapshots": 6,
    "league.rating_share": 0.2,
    "evaluation.rounds": 2,
    "run.log_seconds": 0.4,  # A line averages four updates, so a stop can fall within one.
}
FLAGS = [
    *("train", "--game", "kuhn_poker", "--deterministic", "--league", "full", "--steps", STEPS, "--seed", 1),
    *("--run-dir", "run", *(f"--set={key}={value}" for key, value in SETTINGS.items())),
]
SIGNALLING = """
import os, league

class Signalling(league.VTrace):
    '''V-trace, which sends its own process a signal during one update, so that no test has to race the run.'''

    def loss(self, batch, outputs):
        if str(round(batch.budget_used * STEPS) + 1) == os.environ.get("AT_STEP"):
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
        return super().loss(batch, outputs)
"""
OWN_CODE = """
import os, time, gymnasium, league

stops = {"game", "loss"}

def stops_in(place):
    '''Once in each place, and only after the checks that come before a run.'''
    return os.path.exists("run/run.json") and place in stops and not stops.remove(place)

class Coin(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        if stops_in("game"):
            breakpoint()
        return 0, float(action), True, False, {}

class Stuck(Coin):
    def step(self, action):
        if stops_in("game"):
            time.sleep(600)
        return 0, float(action), True, False, {}

class Watched(league.VTrace):
    def loss(self, batch, outputs):
        if stops_in("loss"):
            breakpoint()
        return super().loss(batch, outputs)
"""


def trained(run, seed=1, **options):
    train(
        "kuhn_poker",
        run_dir=run,
        deterministic=True,
        league="full",
        steps=STEPS,
        seed=seed,
        settings=SETTINGS,
        **options,
    )
    return run


def contents(run):
    """All that a run has made, but for the time on each line of its metrics."""
    directory = RunDirectory(run)
    return {
        "checkpoints": {name: lookup.checkpoint(name, run).weights for name in directory.checkpoint_names()},
        "learner": load_state(directory).learner,
        "metrics": [line | {"time": None} for line in read_metrics(run)],
        "standings": {key: standings(run)[key] for key in ("members", "payoff", "games")},
        "games": {str(path.relative_to(run)): path.read_bytes() for path in directory.games.glob("*/*")},
    }


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    run = trained(tmp_path_factory.mktemp("reference"))
    assert load_state(RunDirectory(run)).state.roster.live["main_exploiter"].incarnation > 0
    assert [step for step, _ in series(run, "eval/random/score")] == [STEPS // 2, STEPS]
    return run


def test_one_seed_gives_the_same_weights_and_metrics_in_another_process(reference, tmp_path):
    done = league(*FLAGS, cwd=tmp_path, env={"PYTHONHASHSEED": "1"})
    assert (done.returncode, done.stderr) == (0, "")
    np.testing.assert_equal(contents(tmp_path / "run"), contents(reference))


@pytest.mark.parametrize(
    ("number", "step", "status", "outcome"),
    [
        (signal.SIGINT, 22, 0, "interrupted"),
        (signal.SIGINT, STEPS, 0, "interrupted"),
        (signal.SIGKILL, 42, -9, "killed"),
    ],
    ids=["stopped", "stopped before its closing matches", "killed"],
)
def test_a_resumed_run_ends_as_one_that_never_stopped(reference, tmp_path, caplog, number, step, status, outcome):
    (own := tmp_path / "signalling.py").write_text(SIGNALLING.replace("STEPS", str(STEPS)))
    algorithm, run = f"{own}:Signalling", RunDirectory(tmp_path / "run")
    done = league(*FLAGS, "--algorithm", algorithm, cwd=tmp_path, env={"AT_STEP": str(step), "SIGNAL": f"{number:d}"})
    assert (done.returncode, run.read_status().outcome) == (status, outcome), done.stderr
    saved = load_state(run).state.progress.step
    if outcome == "killed":
        assert 0 < saved < read_metrics(run.path)[-1]["step"]  # so some steps have to be made again
    else:
        assert (saved, "To continue it" in done.stdout) == (step, True)

    with caplog.at_level(logging.WARNING):
        assert train(run_dir=run.path, resume=True, algorithm=algorithm)["outcome"] == "finished"
    assert not caplog.text
    np.testing.assert_equal(contents(run.path), contents(reference))


def test_strangers_and_their_rematches_come_through_a_stop(tmp_path):
    (own := tmp_path / "signalling.py").write_text(SIGNALLING.replace("STEPS", str(STEPS)))
    algorithm, flags = (
        f"{own}:Signalling",
        [{"kuhn_poker": "tic_tac_toe", "full": "auto"}.get(each, each) for each in FLAGS],
    )
    league(*flags, "--algorithm", algorithm, cwd=tmp_path, env={"AT_STEP": "31", "SIGNAL": f"{signal.SIGINT:d}"})
    assert load_state(RunDirectory(tmp_path / "run")).state.progress.step == 31
    train(run_dir=tmp_path / "run", resume=True, algorithm=algorithm)
    unbroken = tmp_path / "unbroken"
    train("tic_tac_toe", run_dir=unbroken, league="auto", steps=STEPS, seed=1, deterministic=True, settings=SETTINGS)
    assert series(unbroken, "train/strangers/games_x")
    np.testing.assert_equal(contents(tmp_path / "run"), contents(unbroken))


def test_another_seed_gives_other_weights_and_metrics(reference, tmp_path):
    runs = [reference, trained(tmp_path, seed=2)]
    for name in ("first", "latest"):
        assert not np.array_equal(*(lookup.checkpoint(name, run).weights["head.weight"] for run in runs))
    assert series(runs[0], "loss/value") != series(runs[1], "loss/value")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"minutes": 1}, "give --steps or --moves, and not --minutes"),
        ({}, "give --steps or --moves"),
        ({"steps": 1, "inference": "local"}, "one process on the CPU"),
        ({"steps": 1, "listen": "tcp://127.0.0.1:0"}, "takes no --listen"),
    ],
)
def test_a_real_clock_or_another_process_is_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        train("kuhn_poker", run_dir=tmp_path / "run", deterministic=True, **options)
    assert not (tmp_path / "run").exists()


def test_a_breakpoint_stops_in_a_users_game_and_in_a_users_loss(tmp_path):
    (tmp_path / "own.py").write_text(OWN_CODE)
    flags = "--game", "own.py:Coin", "--algorithm", "own.py:Watched", "--set", "learner.batch_size=64"
    typed = "p 'game', int(action) in (0, 1)\ncontinue\np 'loss', len(batch['actions'])\ncontinue\n"
    done = league(
        *("train", *flags, "--deterministic", "--steps", 2, "--run-dir", "run"),
        cwd=tmp_path,
        env={"PYTHONBREAKPOINT": ""},
        typed=typed,
    )
    assert done.returncode == 0, done.stderr
    assert ("(Pdb) ('game', True)" in done.stdout, "(Pdb) ('loss', 64)" in done.stdout) == (True, True)
    assert RunDirectory(tmp_path / "run").read_status().step == 2


def test_a_game_that_hangs_fails_the_run_and_is_named_by_its_own_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN_CODE)
    with pytest.raises(LeagueError, match=r'(?s)has hung.*own.py", line 24, in step'):
        train("own.py:Stuck", run_dir="run", deterministic=True, steps=2, settings={"run.stall_seconds": 10})
    assert RunDirectory(tmp_path / "run").read_status().outcome == "failed"
