import json
import shutil

import numpy as np
import pytest
from sgfmill import sgf

from league import InputError, evaluate
from league.store import checkpoints
from league.store.checkpoints import Checkpoint
from tests.commands import read_metrics, series
from tests.tracking.test_trackers import logged, neptune_log


def test_the_defaults_and_the_shape_of_the_report(go_run, gnugo, monkeypatch):
    monkeypatch.chdir(go_run.path.parents[1])
    report = evaluate(games=10)
    assert (report["game"], report["checkpoint"], report["step"]) == ("go5", "latest", 300)
    assert [result["opponent"] for result in report["results"]] == ["random", "earlier", "gnugo:1"]
    assert report["results"][1]["opponent_step"] < 150
    for result in report["results"]:
        assert result["interval"][0] <= result["score"] <= result["interval"][1]
        assert result["distinct_games"] <= result["games"] == 10
        seats = [(seat["name"], seat["wins"] + seat["draws"] + seat["losses"]) for seat in result["seats"]]
        assert seats == [("black", 5), ("white", 5)]


def test_a_seed_fixes_the_games(go_run):
    first, again, other = (evaluate("first", run_dir=go_run.path, opponents="random", seed=seed) for seed in (3, 3, 4))
    assert first["results"] == again["results"] != other["results"]


def test_deterministic_players_get_a_warning(go_run, caplog):
    (result,) = evaluate(run_dir=go_run.path, opponents=["first"], games=20, temperature=0)["results"]
    assert result["distinct_games"] == 2
    assert "Only 2 of the 20 games" in caplog.text


def test_a_checkpoint_plays_away_from_its_run_and_at_another_komi(go_run, tmp_path):
    lone = shutil.copy(go_run.path / "checkpoints/main-300.safetensors", tmp_path / "my player")
    assert "earlier" not in [each["opponent"] for each in evaluate(lone, games=2)["results"]]
    (result,) = evaluate(lone, opponents=[go_run.path], game="go5(komi=25)", games=10)["results"]
    assert (result["opponent_step"], result["seats"][0]["wins"]) == (300, 0)


def test_saved_games_agree_with_the_report_and_never_replace_earlier_ones(go_run, tmp_path):
    for _ in range(2):
        (result,) = evaluate("first", run_dir=go_run.path, opponents="random", games=12, save_games=tmp_path)["results"]
    games = [sgf.Sgf_game.from_bytes(path.read_bytes()) for path in tmp_path.iterdir()]
    assert len(games) == 24
    assert sum(game.get_player_name(game.get_winner()) == "main-0" for game in games) == 2 * result["wins"]


def test_watch_plays_new_checkpoints_until_the_run_stops(start, tmp_path):
    run = tmp_path / "run"
    flags = "--set", "run.checkpoint_seconds=0.5", "--set", "evaluation.cpu_share=0"
    training = start("train", "--game", "tic_tac_toe", "--run-dir", run, *flags)
    training.until((run / "run.json").exists)
    watching = start("eval", "--watch", "--run-dir", run, "--opponent", "random", "--json", "--tracker", "neptune")
    watching.until(lambda: watching.stdout.count("\n") >= 3)
    training.process.terminate()
    assert (training.process.wait(), watching.process.wait()) == (0, 0)
    reports = [json.loads(line) for line in watching.stdout.splitlines()]
    steps = [report["step"] for report in reports]
    assert steps == sorted(set(steps))
    assert steps[-1] == series(run, "loss/value")[-1][0]
    (folder,) = (run / "evaluations").iterdir()
    scores = [(report["step"], report["results"][0]["score"]) for report in reports]
    assert logged(neptune_log(folder)["eval/random/score"]) == scores
    assert [line["step"] for line in read_metrics(folder)] == steps


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"games": 0}, "--games must be a whole number from 1"),
        ({"games": 2.5}, "--games must be a whole number"),
        ({"seed": -1}, "--seed must be"),
        ({"temperature": float("nan")}, "--temperature must be"),
        ({"checkpoint": "lastest"}, "Did you mean latest"),
        ({"checkpoint": "93"}, "Did you mean main-93"),
        ({"opponents": ["random,first"]}, "Repeat --opponent"),
        ({"checkpoint": "main-7001"}, "has no checkpoint main-7001"),
        ({"checkpoint": "no/such.safetensors"}, "no checkpoint at no/such"),
        ({"checkpoint": "x" * 999}, "Unknown checkpoint"),
        ({"checkpoint": "first", "watch": True}, "--watch follows"),
        ({"opponents": ["random", "rondom"]}, "Unknown opponent 'rondom'. Did you mean random"),
        ({"game": "go9"}, "checkpoint of go5, and cannot play go9"),
        ({"trackers": ["neptun"]}, "Did you mean neptune"),
        ({"save_games": "/dev/null/games"}, "Cannot save games"),
        ({"run_dir": "/dev/null"}, "not a run directory"),
    ],
)
def test_bad_input_is_refused_before_any_game(go_run, arguments, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(**{"run_dir": go_run.path, **arguments}, on_progress=lambda *_: pytest.fail("a match began"))


def test_an_opponent_of_another_game_is_refused(go_run, tic_tac_toe_run):
    with pytest.raises(InputError, match="checkpoint of openspiel:tic_tac_toe, and cannot play go5"):
        evaluate(run_dir=go_run.path, opponents=[tic_tac_toe_run.path])


def test_a_run_with_no_checkpoint_yet_says_so(go_run, tmp_path):
    shutil.copy(go_run.path / "run.json", tmp_path)
    for watch in (False, True):
        with pytest.raises(InputError, match="no checkpoint yet"):
            evaluate(run_dir=tmp_path, watch=watch)


@pytest.mark.parametrize(
    ("bias", "cause"), [(np.zeros(3, np.float32), "do not fit"), (np.full(32, np.nan), "not finite")]
)
def test_damaged_weights_are_refused(go_run, tmp_path, bias, cause):
    header, weights = checkpoints.load(Checkpoint, go_run.path / "checkpoints/main-0.safetensors")
    checkpoints.save(tmp_path / "damaged", header, weights | {"head.0.bias": bias})
    with pytest.raises(InputError, match=cause):
        evaluate(tmp_path / "damaged")
