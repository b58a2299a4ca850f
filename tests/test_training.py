"""Whole runs, through the real command, processes and sockets."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest
from sgfmill import sgf

from league import InputError, evaluate, train
from league.store import checkpoints, lookup
from league.store.directory import RunDirectory
from league.store.state import load_state
from tests.commands import is_gone, league, read_metrics, series, wait_until

ENDLESS = ("train", "--game", "tic_tac_toe", "--run-dir", "run", "--set", "run.log_seconds=0")
SMALL = ("--set", "network.width=16", "--set", "network.blocks=1", "--set", "learner.batch_size=128")
DUEL = """
import os, gymnasium, pettingzoo

class Duel(pettingzoo.ParallelEnv):
    possible_agents, metadata = ["a", "b"], {}

    def observation_space(self, agent):
        return gymnasium.spaces.Discrete(1)

    def action_space(self, agent):
        return gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = ["a", "b"]
        return {"a": 0, "b": 0}, {"a": {}, "b": {}}

    def step(self, actions):
        self.agents, won = [], 1 if actions["a"] == actions["b"] else -1
        rewards, infos = {"a": won, "b": os.path.exists("bonus") - won}, {"a": {"luck": 3}, "b": {"luck": 5}}
        return {"a": 0, "b": 0}, rewards, {"a": True, "b": True}, {"a": False, "b": False}, infos
"""


def stored(run):
    loaded = load_state(directory := RunDirectory(run))
    assert loaded.path == directory.state
    return loaded.state, loaded.learner


def no_step_is_logged_twice(run):
    keys = {key for line in read_metrics(run) for key in line} - {"step", "time"}
    steps = [[step for step, _ in series(run, key)] for key in keys]
    return all(each == sorted(set(each)) for each in steps)


@pytest.mark.parametrize("fixture", ["go_run", "tic_tac_toe_run"])
def test_a_short_run_beats_its_first_checkpoint_in_both_seats(fixture, request):
    """Go's ownership target teaches a lot even if its rewards are wrong, so tic-tac-toe is here too."""
    (result,) = evaluate(run_dir=request.getfixturevalue(fixture).path, opponents=["first"], games=400)["results"]
    assert result["score"] >= 0.8
    assert min(seat["score"] for seat in result["seats"]) >= 0.8


def test_the_first_update_does_not_wait_for_every_game_to_play_an_unroll(tmp_path):
    games, unroll = 512, 16
    network = {"network.width": 16, "network.blocks": 1}
    sizes = {"actors.count": 1, "actors.games": games, "learner.unroll_length": unroll, "learner.batch_size": 128}
    status = train("go9", run_dir=tmp_path / "run", steps=1, settings=network | sizes | {"evaluation.cpu_share": 0})
    assert status["step"] == 1
    assert status["moves"] < games * unroll  # In step with each other, both seats would play twice this.


def test_evaluators_report_each_colour_at_the_step_that_played(go_run):
    rates = series(go_run.path, "eval/random/win_rate_black")
    assert (len(rates) >= 2, rates[-1][0]) == (True, 300)
    games, pooled = (series(go_run.path, f"eval/random/{key}") for key in ("games", "pooled/games"))
    assert pooled[1][1] == games[0][1] + games[1][1]
    assert "with earlier matches" in go_run.stdout
    assert [step for step, _ in rates] == [step for step, _ in series(go_run.path, "eval/random/win_rate_white")]
    assert all(step == played for step, played in series(go_run.path, "eval/random/step"))
    game = sgf.Sgf_game.from_bytes((go_run.path / f"games/step-{rates[-1][0]:09d}/random-as-white.sgf").read_bytes())
    assert (game.get_player_name("b"), game.get_player_name("w")) == ("random", f"main-{rates[-1][0]}")


def test_self_play_that_is_left_unfinished_counts_in_no_win_rate(go_run):
    black, white = (dict(series(go_run.path, f"train/self/win_rate_{colour}")) for colour in ("black", "white"))
    assert [black[step] + white[step] for step in black] == pytest.approx([1] * max(1, len(black)))
    counted = sum(games for _, games in series(go_run.path, "train/self/games_black"))
    assert 0 < counted < series(go_run.path, "progress/games")[-1][1] / 3


def test_a_run_records_itself_within_bounds(go_run):
    (start,) = json.loads((go_run.path / "run.json").read_text())["starts"]
    assert (start["settings"]["seed"], start["settings"]["actors"]["games"] > 0) == (1, True)
    assert {"python", "torch", "selfplay-league"} <= start["versions"].keys()
    names = RunDirectory(go_run.path).checkpoint_names()
    assert {"main-0", "main-300"} <= set(names)
    assert len(names) == 6
    assert no_step_is_logged_twice(go_run.path)


def test_the_last_rating_games_do_not_seem_to_take_more_cores_than_there_are(go_run):
    *_, last = [line for line in read_metrics(go_run.path) if "cpu/actor" in line]
    assert 0 < sum(value for key, value in last.items() if key.startswith("cpu/")) < 1.1 * psutil.cpu_count()


def test_at_rate_zero_ratios_are_one_across_the_processes_and_a_seed_fixes_the_weights(go_run, tmp_path):
    """A script with no __main__ guard, beside files that would shadow ours."""
    (tmp_path / "script.py").write_text(
        "import league\n"
        "settings = {'run.log_seconds': 0, 'learner': {'learning_rate': 0, 'unroll_length': 7, 'reuse': 2}}\n"
        "settings['network.width'] = 16\n"
        "print(league.train('go5', steps=20, seed=1, run_dir='run', actors=2, settings=settings)['step'])"
    )
    for name in ("eval.py", "games.py", "transport.py"):
        (tmp_path / name).write_text("raise SystemExit('shadowed')")
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True) == "20\n"
    assert [ratio for _, ratio in series(tmp_path / "run", "policy/truncated_ratio")] == pytest.approx(
        [1] * 20, abs=1e-5
    )
    first, last = (go_run.path / "checkpoints/main-0.safetensors", tmp_path / "run/checkpoints/main-20.safetensors")
    np.testing.assert_equal(*(checkpoints.load(checkpoints.Checkpoint, each)[1] for each in (first, last)))


def test_sigterm_to_every_process_saves_the_run_and_leaves_none(start, tmp_path):
    command, run = start(*ENDLESS), tmp_path / "run"
    command.until(lambda: len(series(run, "loss/value")) > 5)
    status = json.loads(league("status", "--run-dir", run, "--json", cwd=tmp_path).stdout)
    assert (status["state"], status["outcome"], status["game"]) == ("running", "running", "openspiel:tic_tac_toe")
    assert {each["role"] for each in status["workers"]} == {"actor", "inference", "learner", "evaluator"}
    if sys.platform == "linux":  # macOS does not show another process's libraries
        libraries = {each["role"]: str(psutil.Process(each["pid"]).memory_maps()) for each in status["workers"]}
        assert {role for role, names in libraries.items() if "libtorch" in names} == {"inference", "learner"}
    with pytest.raises(InputError, match="still going"):
        train(run_dir=run, resume=True)

    family = command.descendants()
    for each in [*family, command.process]:  # as Slurm sends it
        each.terminate()
    assert (command.process.wait(), command.stderr) == (0, "")
    assert all(map(is_gone, family))
    assert stored(run)[0].progress.step == series(run, "loss/value")[-1][0] > 5
    assert "--resume --run-dir run" in command.stdout


def test_kill_9_leaves_no_process_or_engine_and_the_same_command_finishes_the_run(start, tmp_path, gnugo):
    run, arguments = tmp_path / "run", ("train", "--game", "go5", "--run-dir", "run", "--resume")
    flags = ("--set", "evaluation.opponents=gnugo:10", "--set", "evaluation.cpu_share=1", "--set", "run.log_seconds=0")
    command = start(*arguments, *flags, "--set", "run.checkpoint_seconds=1", *SMALL, "--minutes", 30)
    family = command.until(lambda: "gnugo" in str(family := command.descendants()) and family)
    command.until(lambda: series(run, "loss/value")[-1][0] > stored(run)[0].progress.step + 1)
    command.process.kill()
    wait_until(lambda: all(map(is_gone, family)))
    status = RunDirectory(run).read_status()
    assert (status.state, status.outcome, status.workers) == ("stopped", "killed", [])

    saved, before = stored(run)[0].progress.step, series(run, "loss/value")
    steps = before[-1][0] + 10
    assert "no run to resume, so this starts one" in command.stderr
    resumed = league(*arguments, "--steps", steps, "--set", "evaluation.games=2", cwd=tmp_path)
    assert (resumed.returncode, resumed.stderr[:16]) == (0, "Resuming at step")
    assert stored(run)[0].progress.step == series(run, "loss/value")[-1][0] == steps
    after = series(run, "loss/value")
    assert (after[:saved], [step for step, _ in after]) == (before[:saved], list(range(1, steps + 1)))
    assert not set(before[saved:]) & set(after)  # those weights were lost
    assert no_step_is_logged_twice(run)


def test_resuming_extends_a_finished_and_moved_run(go_run, tmp_path, caplog):
    run = shutil.copytree(go_run.path, tmp_path / "moved")
    before, arrays = stored(run)
    assert train(run_dir=run, resume=True)["step"] == 300
    assert "has used its budget, which is a total: 300 of 300 steps" in caplog.text

    changes = {"run.log_seconds": 0, "league.max_snapshots": 9, "learner.decay_share": 0.5}
    status = train(run_dir=run, resume=True, steps=303, settings=changes)
    after, new_arrays = stored(run)
    assert (status["step"], status["state"], status["outcome"], status["cause"]) == (303, "stopped", "finished", None)
    assert after.progress.moves > before.progress.moves
    assert after.progress.elapsed_s > before.progress.elapsed_s
    assert before.roster.frozen.keys() < after.roster.frozen.keys()
    assert dict(series(run, "optimiser/learning_rate"))[301] == pytest.approx(3e-3 / 20)
    assert (
        new_arrays["main/squares/head.0.weight"] >= 0.97 * arrays["main/squares/head.0.weight"]
    ).all()  # 0.99 a step
    for name in ("main/live.head.0.weight", "main/average.head.0.weight", "main/advantage_moments"):
        assert 0 < np.linalg.norm(new_arrays[name] - arrays[name]) < 0.2 * np.linalg.norm(arrays[name])
    assert no_step_is_logged_twice(run)
    assert len(list(run.glob("neptune/.neptune/offline/*"))) == len(list(run.glob("tensorboard/*"))) == 2


def test_an_existing_run_is_never_written_over(go_run):
    before = {path: path.read_bytes() for path in go_run.path.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match="already holds a run"):
        train("go5", run_dir=go_run.path, steps=1)
    with pytest.raises(InputError, match="cannot change to go9"):
        train("go9", run_dir=go_run.path, resume=True)
    assert before == {path: path.read_bytes() for path in go_run.path.rglob("*") if path.is_file()}


def test_two_runs_at_once_keep_apart(start, tmp_path):
    flags = "train", "--game", "tic_tac_toe", "--set", "evaluation.cpu_share=0"
    commands = [start(*flags, *budget) for budget in (["--moves", 3000], ["--minutes", 0.02])]
    assert [command.process.wait() for command in commands] == [0, 0]
    runs = [RunDirectory(path) for path in (tmp_path / "runs").iterdir()]
    assert [run.read_status().budget_used for run in runs] == [1, 1]
    assert {run.read_manifest().settings.budget.moves for run in runs} == {3000, None}


def test_a_zero_sum_that_later_games_contradict_stops_giving_scores(start, tmp_path):
    (tmp_path / "duel.py").write_text(DUEL)
    flags = "--set", "run.log_seconds=0", "--set", "evaluation.cpu_share=1", "--set", "evaluation.opponents=random"
    flags += "--set", "run.log_info=luck", "--set", "run.checkpoint_seconds=0.5"
    command, run = start("train", "--game", "duel.py:Duel", "--run-dir", "run", *flags), tmp_path / "run"
    command.until(lambda: series(run, "train/self/win_rate_a"))
    assert "Zero-sum: yes (inferred; declare it with metadata['zero_sum'])" in command.stdout
    assert [series(run, f"info/luck/{seat}")[0][1] for seat in "ab"] == [3, 5]
    (tmp_path / "bonus").touch()
    command.until(lambda: "was taken to be zero-sum" in command.stderr)
    lines = len(read_metrics(run))
    command.until(lambda: "earned" in command.stdout and "eval/random/return" in str(read_metrics(run)[lines:]))
    command.process.terminate()
    assert command.process.wait() == 0
    later = [key for line in read_metrics(run)[lines:] for key in line if "eval/" not in key]
    assert not [key for key in later if "win_rate" in key or "elo" in key]
    assert not [key for key in RunDirectory(run).read_status().metrics if "score" in key or "win_rate" in key]
    assert not stored(run)[0].payoffs.zero_sum
    assert not lookup.checkpoint("latest", run).checkpoint.game.zero_sum


def test_a_workers_exception_reaches_the_user_and_spares_the_checkpoints(tmp_path):
    done = league(*ENDLESS, "--set", "learner.learning_rate=1e30", "--set", "evaluation.cpu_share=0", cwd=tmp_path)
    assert done.returncode == 1
    assert re.search(
        r"has died 3 times.*The worker (learner|inference)-0 failed.*FloatingPointError", done.stderr, re.DOTALL
    )
    status = (run := RunDirectory(tmp_path / "run")).read_status()
    assert (status.outcome, "FloatingPointError" in status.cause, run.report.exists()) == ("failed", True, True)
    assert evaluate("first", run_dir=tmp_path / "run", opponents=["random"], games=2)["step"] == 0
