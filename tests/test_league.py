"""A league, and the commands around it, through the real processes."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.exploitability import exploitability
from PIL import Image

from league import InputError, compare, evaluate, exploit, load, standings, train
from league.cli.commands import app
from league.store import lookup
from league.store.directory import RunDirectory
from tests.commands import league, series

BOTS = """
def lowest():
    return lambda observation, mask: int(mask.argmax())

class Highest:
    def step(self, state):
        return state.legal_actions()[-1]

def cheat():
    return lambda observation, mask: 99
"""


def printed(capsys, *arguments):
    """By a command that runs in this process, which has torch already."""
    app(list(map(str, arguments)), standalone_mode=False)
    return capsys.readouterr().out


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    settings = ("league.mains=[{}, {learning_rate = 0.0}]", "league.rating_share=0.3", "evaluation.cpu_share=0")
    flags = [word for each in (*settings, "learner.batch_size=128", "run.log_seconds=0") for word in ("--set", each)]
    done = league("train", "--game", "kuhn_poker", "--league", "full", "--steps", 400, "--seed", 0, *flags, cwd=folder)
    assert (done.returncode, re.sub("Rating the last.*\n", "", done.stderr)) == (0, "")  # a slow run says that
    return next((folder / "runs").iterdir())


def test_every_role_trains_with_its_own_weights_and_is_rated(full, capsys):
    report = json.loads(league("standings", "--json", cwd=full.parents[1]).stdout)
    members = {each["name"]: each for each in report["members"]}
    assert {each["role"] for each in members.values()} == {"main", "main_exploiter", "league_exploiter"}
    assert members["main-0"]["elo"] == 0 < members[report["best"]]["elo"]
    # Other members may have had the last updates, and a member that has not changed is not frozen again.
    newest = [each for name, each in members.items() if name.startswith("main-")][-1]
    assert newest["elo_interval"][0] < newest["elo"] < newest["elo_interval"][1]
    np.testing.assert_equal(*(lookup.checkpoint(name, full).weights for name in (newest["name"], "latest")))
    assert all(each["parent"].startswith("main-") for each in members.values() if each["role"] == "main_exploiter")
    payoff = np.array(report["payoff"], float)
    assert (np.nanmax(np.abs(payoff + payoff.T - 1)), sum(report["nash"])) == pytest.approx((0, 1))
    assert series(full, "league/main/elo")[-1] == (400, pytest.approx(newest["elo"]))
    table = printed(capsys, "standings", full)
    assert all(text in table for text in (f"Best: {report['best']}, ", "Par is 0.5", "mean return against"))

    prefixes = ("", "members/main2/", "members/main_exploiter/", "members/league_exploiter/")
    updates = [len(series(full, f"{prefix}loss/value")) for prefix in prefixes]
    assert (sum(updates), updates) == (400, pytest.approx([133, 133, 67, 67], abs=30))
    first, frozen, trained = (
        lookup.checkpoint(name, full).weights["head.weight"] for name in ("first", "main2", "main")
    )
    assert ((first == frozen).all(), (first == trained).all()) == (True, False)


def test_nash_and_best_play_and_openspiel_agrees_on_the_mixture(full):
    table, report = standings(full), evaluate("nash", run_dir=full, opponents=["best"], exploitability=True)
    weights = {each["name"]: weight for each, weight in zip(table["members"], table["nash"], strict=True) if weight}
    assert report["mixture"] == weights
    assert report["results"][0]["opponent_step"] == int(table["best"].rpartition("-")[2])
    policy = load("nash", full).as_openspiel_policy()
    assert exploitability(pyspiel.load_game("kuhn_poker"), policy) == pytest.approx(report["exploitability"], abs=1e-5)


def test_the_league_survives_a_move_and_a_resume(full, tmp_path):
    run, before = shutil.copytree(full, tmp_path / "moved"), standings(full)
    with pytest.raises(InputError, match="trains main, main2, main_exploiter, league_exploiter, which cannot change"):
        train(run_dir=run, resume=True, steps=410, league="pfsp")
    assert standings(run) == before
    train(run_dir=run, resume=True, steps=410, settings={"league.max_snapshots": 0})
    after, size = standings(run), len(before["members"])
    assert [each["name"] for each in after["members"][:size]] == [each["name"] for each in before["members"]]
    assert (np.array(after["games"])[:size, :size] >= before["games"]).all()


def test_guests_and_first_weights_come_from_outside_and_stay_with_the_run(go_run, gnugo, start, tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    other = shutil.copy(go_run.path / "checkpoints/main-300.safetensors", tmp_path / "other")
    guests, run = ("--set", "league.guests=other,gnugo:0,bots.py:lowest"), tmp_path / "run"
    flags = ("--run-dir", run, "--resume", "--init", "other", "--set", "evaluation.cpu_share=0")
    command = start(
        "train",
        *flags,
        *guests,
        "--game",
        "go5",
        "--set",
        "league.rating_share=0.5",
        "--set",
        "run.checkpoint_seconds=1",
        "--set",
        "run.log_seconds=0.5",
    )

    def all_rated():
        members = standings(run)["members"] if (run / "state.safetensors").exists() else []
        return sum(each["role"] == "guest" and each["games"] > 0 for each in members) == 3

    command.until(lambda: all_rated() and series(run, "train/guests/win_rate_black"))
    command.process.terminate()
    assert command.process.wait() == 0
    np.testing.assert_equal(lookup.checkpoint("first", run).weights, lookup.checkpoint(str(other), None).weights)

    other.unlink()
    with pytest.raises(InputError, match=r"runs only when you name it.*league.guests="):
        train(run_dir=run, resume=True)
    steps = RunDirectory(run).read_status().step + 3
    assert league("train", *flags, "--steps", steps, "--set", "league.guests=other", cwd=tmp_path).returncode == 0
    assert [each["name"] for each in standings(run)["members"] if each["role"] == "guest"] == ["guest-other"]


def test_a_bot_is_an_opponent_in_either_form(tic_tac_toe_run, tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    bots = [f"{tmp_path}/bots.py:{name}" for name in ("lowest", "Highest", "cheat")]
    *fair, cheat = evaluate(run_dir=tic_tac_toe_run.path, opponents=bots, games=10)["results"]
    assert all(each["games"] == 10 and each["score"] > 0.6 for each in fair)
    assert (cheat["games"], cheat["failures"][0]["kind"]) == (0, "illegal move")


def test_exploit_finds_most_of_the_best_response_to_uniform_play(tmp_path):
    flags = ("--checkpoint", "random", "--game", "kuhn_poker", "--steps", 80, "--games", 4000, "--seed", 0, "--json")
    settings = ("--set", "learner.batch_size=256", "--set", "run.deterministic=true")  # or timing picks the games
    report = json.loads(league("exploit", *flags, *settings, cwd=tmp_path).stdout)
    assert report["return_interval"][0] > 0.35  # the exact best response gains 0.458
    assert not (tmp_path / "runs").exists()


def test_exploit_starts_from_the_checkpoint_and_beats_a_weak_one(tic_tac_toe_run, tmp_path):
    report = exploit("first", run_dir=tic_tac_toe_run.path, steps=100, games=200, seed=0, out=tmp_path)
    assert report["interval"][0] > 0.7
    np.testing.assert_equal(*(lookup.checkpoint("first", run).weights for run in (tmp_path, tic_tac_toe_run.path)))
    saved = sorted(Path(report["games_dir"]).iterdir())
    assert (len(saved), len({each.read_bytes() for each in saved})) == (20, 20)
    assert all(each.name[4:].startswith("-response-vs-") for each in saved)


def test_compare_groups_by_seed_and_puts_the_groups_on_one_scale(tic_tac_toe_run, tmp_path, capsys):
    runs = [shutil.copytree(tic_tac_toe_run.path, tmp_path / name) for name in ("a1", "a2", "b1", "b2")]
    for seed, run in enumerate(runs):
        manifest = json.loads((run / "run.json").read_text())
        manifest["settings"]["seed"], manifest["settings"]["learner"]["entropy"] = seed, float(seed // 2)
        (run / "run.json").write_text(json.dumps(manifest))
        if seed >= 2:  # these two learned nothing
            shutil.copy(run / "checkpoints/main-0.safetensors", run / "checkpoints/main-300.safetensors")
    assert "learner.entropy=0.0" in printed(capsys, "compare", *runs, "--opponent", "random", "--out", tmp_path / "out")
    with (tmp_path / "out/groups.csv").open() as file:
        rows = {(row["group"][-3:], row["measure"]): row for row in csv.DictReader(file)}
    assert {row["seeds"] for row in rows.values()} == {"2"}
    assert float(rows["0.0", "elo"]["mean"]) == pytest.approx(-float(rows["1.0", "elo"]["mean"]))
    with (tmp_path / "out/runs.csv").open() as file:
        first, second, *_ = [float(row["elo"]) for row in csv.DictReader(file)]
    mean, spread = (first + second) / 2, 12.7062 * abs(first - second) / 2  # Student's t, for two seeds
    interval = [float(rows["0.0", "elo"][key]) for key in ("low", "mean", "high")]
    assert interval == pytest.approx([mean - spread, mean, mean + spread], abs=0.01)
    assert mean > 100
    assert float(rows["0.0", "score against random"]["mean"]) > 0.8 > float(rows["1.0", "score against random"]["mean"])
    assert Image.open(tmp_path / "out/plot.png").width > 500
    assert (tmp_path / "out/table.md").read_text().count("\n") == 4


def test_compare_shows_the_money_and_keeps_each_interval_in_its_figures_range(full, tmp_path):
    runs = [shutil.copytree(full, tmp_path / name) for name in ("trained", "untrained")]
    shutil.copy(runs[1] / "checkpoints/main-0.safetensors", runs[1] / "checkpoints/main-400.safetensors")
    report = compare(runs, opponents=["random"], exploitability=True, games=10, out=tmp_path / "out")
    intervals = {key: figure["interval"] for key, figure in report["groups"][0]["figures"].items()}
    assert intervals["exploitability"][0] == 0 < report["groups"][0]["figures"]["exploitability"]["mean"]
    assert 0 <= intervals["score against random"][0] <= intervals["score against random"][1] <= 1
    assert -2 <= intervals["mean_return against random"][0] <= intervals["mean_return against random"][1] <= 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda go, other: compare([go]), "from 2 to 100 runs"),
        (lambda go, other: compare([go, go]), "named twice"),
        (lambda go, other: compare([go, other]), "cannot play go5"),
        (lambda go, other: exploit("random"), "name the game too"),
        (lambda go, other: train("go5", league="fill"), "league.mode should be 'auto', 'selfplay', 'pfsp', 'full'"),
        (lambda go, other: train("catch", league="full"), "nobody to exploit"),
        (lambda go, other: train("go5", init=other), "cannot play go5"),
        (lambda go, other: train(init=go, settings={"network.width": 5}), "width 16, and this run's has 5"),
        (lambda go, other: train("go5", settings={"league.guests": ["rondom"]}), "Did you mean random"),
        (lambda go, other: train("go5", league="selfplay", settings={"league.guests": ["random"]}), "--league pfsp"),
        (lambda go, other: train("go5", settings={"league.mains": [{"rate": 1}]}), "Unknown setting '.*mains.*rate'"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(go_run, tic_tac_toe_run, tmp_path, monkeypatch, call, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        call(go_run.path, tic_tac_toe_run.path)
    assert not list(tmp_path.iterdir())


def test_a_mixture_cannot_be_exploited(full):
    with pytest.raises(InputError, match="several checkpoints"):
        exploit("nash", run_dir=full)
