import json
import os
import shutil
from pathlib import Path

import numpy as np
import pyspiel
import pytest
import safetensors.numpy

import league
from league.algorithms.common.members import Members
from league.errors import InputError
from league.games.registry import make_game
from league.runtime.roles.learner import make_algorithms
from league.store import checkpoints, lookup
from league.store.checkpoints import Checkpoint
from league.store.directory import RunDirectory
from league.store.files import FORMAT, write_atomically
from league.store.metrics import MetricsFile
from league.store.state import load_state
from tests.commands import read_metrics
from tests.fakes import ONLY, play, started

FORMAT_1 = Path(__file__).parents[1] / "run/format-1"  # a run of go5, as that format stored it. Never make it anew.
FORMAT_2 = Path(__file__).parents[1] / "run/format-2"  # likewise, of tiny_bridge_4p
FORMAT_3 = Path(__file__).parents[1] / "run/format-3"  # likewise, a deterministic run of Leduc poker, stopped midway
FORMAT_4 = Path(__file__).parents[1] / "run/format-4"  # likewise, of battle(units=2), with a team's critic
FORMAT_5 = Path(__file__).parents[1] / "run/format-5"  # likewise, two runs with their replays: TD3's and MuZero's
FORMAT_6 = Path(__file__).parents[1] / "run/format-6"  # likewise, of Leduc poker with strangers, stopped midway
FORMAT_7 = Path(__file__).parents[1] / "run/format-7"  # likewise, of go5 trained on subsamples, stopped midway


def without_checksum(path):
    header, arrays = checkpoints.load(Checkpoint, path)
    return safetensors.numpy.save(arrays, {"league": header.model_dump_json()})


def restored_members(run):
    """The run's live members as --resume makes them, and the arrays that they were restored from."""
    game, arrays = lookup.checkpoint("latest", run.path).checkpoint.game, load_state(run).learner
    members = Members(make_algorithms(run.read_manifest().settings, game), seed=0)
    members.restore(arrays)
    return members, arrays


def assert_resumes_whole(fixture, array_in_flight, tmp_path, caplog):
    """The learner is restored exactly, and the run finishes with its games in flight, which hold that array."""
    members, arrays = restored_members(RunDirectory(fixture))
    np.testing.assert_equal(members.state(with_replay=True), arrays)
    run = RunDirectory(shutil.copytree(fixture, tmp_path / "run"))
    assert any(each.any() for name, each in load_state(run).in_flight.items() if name.endswith(array_in_flight))
    assert league.train(run_dir=run.path, resume=True)["step"] == 60
    assert "dropped" not in caplog.text


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    write_atomically(path := tmp_path / "file", b"old")

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space.*file"):
        write_atomically(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_run_stored_in_format_1_still_plays_and_resumes(tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    assert RunDirectory(run).read_status().model_dump(include={"step", "outcome"}) == {
        "step": 300,
        "outcome": "finished",
    }
    assert league.evaluate(run_dir=run, opponents=["first"])["results"][0]["score"] > 0.8
    assert league.train(run_dir=run, resume=True, steps=305, settings={"evaluation.cpu_share": 0})["step"] == 305
    assert RunDirectory(run).read_manifest().settings.learner.trained_share == 1  # as it began, and not Go's preset
    assert league.evaluate(run_dir=run, opponents=["first"])["results"][0]["score"] > 0.8


def test_a_run_stored_in_format_2_plays_as_it_did_and_its_learner_is_restored():
    run, state = RunDirectory(FORMAT_2), pyspiel.load_game("tiny_bridge_4p").new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    probabilities = league.load("latest", FORMAT_2).as_openspiel_policy().action_probabilities(state)
    assert list(probabilities.values()) == pytest.approx([0.407, 0.293, 0.094, 0.169, 0.02, 0.008, 0.008], abs=0.001)
    assert (run.read_status().outcome, league.standings(FORMAT_2)["best"]) == ("finished", "main-150")
    stored = lookup.checkpoint("latest", FORMAT_2).checkpoint
    assert (stored.discount, stored.game.team_of(0)) == (0.99, [0, 2])
    members, arrays = restored_members(run)
    np.testing.assert_equal(members.state(), arrays | {"main/versions": np.zeros(2)})  # Format 2 stored none.
    assert members["main"].learner.return_scale == stored.return_scale


def test_a_run_stored_in_format_2_resumes(tmp_path):
    run = RunDirectory(shutil.copytree(FORMAT_2, tmp_path / "run"))
    status = league.train(run_dir=run.path, resume=True, steps=152, settings={"learner.batch_size": 64})
    assert (status["outcome"], load_state(run).learner["main/step"]) == ("finished", 152)


def test_a_run_stored_in_format_3_plays_as_it_did_and_its_learner_is_restored():
    run, state = RunDirectory(FORMAT_3), pyspiel.load_game("leduc_poker").new_initial_state()
    policy = league.load("latest", FORMAT_3).as_openspiel_policy()
    probabilities = policy.action_probabilities(state.child(4).child(0).child(2))  # with a jack, facing a raise
    assert list(probabilities.values()) == pytest.approx([0.109, 0.306, 0.585], abs=0.001)
    assert (run.read_status().outcome, league.standings(FORMAT_3)["best"]) == ("interrupted", "main-36")
    members, arrays = restored_members(run)
    np.testing.assert_equal(members.state(with_replay=True), arrays)
    assert members["main"].replay.rows > 0


def test_a_run_stored_in_format_3_resumes_with_its_games_in_flight(tmp_path, caplog):
    run = RunDirectory(shutil.copytree(FORMAT_3, tmp_path / "run"))
    assert load_state(run).in_flight["is_going"].any()
    status = league.train(run_dir=run.path, resume=True)
    assert (status["outcome"], load_state(run).learner["main/step"]) == ("finished", 60)
    assert "dropped" not in caplog.text


def test_a_damaged_learner_file_gives_way_to_the_save_before(tmp_path, caplog):
    run = RunDirectory(shutil.copytree(FORMAT_3, tmp_path / "run"))
    newest = load_state(run).state
    run.learner_file(newest.learner_file).write_bytes(b"")
    loaded = load_state(run)
    assert loaded.learner["main/step"] == loaded.state.progress.step < newest.progress.step
    assert "Using the one before it" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a league checkpoint"),
        ((FORMAT_1 / "checkpoints/main-0.safetensors").read_bytes()[:-9], "damaged"),
        (safetensors.numpy.save({"weights": np.zeros(1)}), "not written by league"),
        (safetensors.numpy.save({}, {"league": json.dumps({"format": FORMAT + 1})}), "has format 8.*Upgrade"),
        (without_checksum(FORMAT_1 / "checkpoints/main-0.safetensors"), "checksum"),
        ((FORMAT_1 / "state.safetensors").read_bytes(), "state for --resume"),
        (max(FORMAT_3.glob("learner-states/*")).read_bytes(), "state for --resume"),
    ],
    ids=["empty", "cut short", "foreign", "newer", "unchecked", "state", "learner"],
)
def test_a_bad_checkpoint_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        checkpoints.load(Checkpoint, tmp_path / "bad")


def test_metrics_drop_a_torn_line_and_never_log_a_step_twice(tmp_path):
    MetricsFile(path := tmp_path / "metrics.jsonl").append(5, 1.0, {"loss": 1, "broken": float("nan")})
    path.write_text(path.read_text() + '{"step": 6, "ti')
    (reopened := MetricsFile(path)).keep_up_to(6)
    assert reopened.append(5, 2.0, {"loss": 2, "score": 3}) == {"score": 3}
    assert read_metrics(tmp_path) == [{"step": 5, "time": 1, "loss": 1}, {"step": 5, "time": 2, "score": 3}]


def test_metrics_of_lost_steps_make_way_for_those_that_replace_them(tmp_path):
    file = MetricsFile(tmp_path / "metrics.jsonl")
    for step, metrics in [(4, {"loss": 1}), (6, {"loss": 2}), (5, {"score": 3}), (7, {"loss": 4})]:
        file.append(step, 0.0, metrics)
    assert (file.keep_up_to(5), file.newest) == (7, {"loss": 1, "score": 3})
    file.append(6, 0.0, {"loss": 5})
    assert [(line["step"], line.get("loss")) for line in read_metrics(tmp_path)] == [(4, 1), (5, None), (6, 5)]


@pytest.mark.parametrize("name", ["state.safetensors", "checkpoints/main-300.safetensors", "checkpoints"])
def test_a_read_that_fails_is_not_damage_and_changes_nothing(tmp_path, name):
    """A link to itself stands for any failure to open, even for root."""
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    shutil.copy(run / "state.safetensors", run / "previous-state.safetensors")
    (run / name).rename(tmp_path / "away")
    (run / name).symlink_to(run / name)
    before = {path: path.is_file() and path.read_bytes() for path in run.rglob("[!.]*")}
    with pytest.raises((league.LeagueError, OSError), match="symbolic links"):
        league.train(run_dir=run, resume=True, steps=305)
    assert before == {path: path.is_file() and path.read_bytes() for path in run.rglob("[!.]*")}


def test_a_damaged_run_stands_in_the_way_only_of_its_own_game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT_1, "runs/whole")
    (damaged := RunDirectory.create("go9")).manifest.write_text("{")
    assert RunDirectory.newest("go5").path.name == "whole"
    with pytest.raises(InputError, match=f"{damaged.manifest} is damaged"):
        RunDirectory.newest("go9")


def test_sample_games_are_bounded(tmp_path):
    run = RunDirectory(tmp_path)
    for step in range(0, 3000, 100):
        run.save_games(step, {"game.sgf": b"(;)"})
    assert sorted(each.name for each in run.games.iterdir()) == [f"step-{step:09d}" for step in range(1000, 3000, 100)]


def test_a_run_stored_in_format_4_plays_as_it_did_and_its_learner_is_restored():
    agent, battles = league.load("latest", FORMAT_4, temperature=0), started(make_game("battle(units=2)"))
    for expected in [2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]:
        observations, masks = battles.observe(ONLY, battles.to_move(ONLY))
        assert agent.act(observations[0], masks[0]) == expected
        play(battles, [expected])
    members, arrays = restored_members(RunDirectory(FORMAT_4))
    np.testing.assert_equal(members.state(with_replay=True), arrays)


def test_runs_stored_in_format_5_play_as_they_did_and_their_replays_are_restored():
    action = league.load("latest", FORMAT_5 / "td3", temperature=0).act(np.array([1, 0, 2], np.float32))
    assert action == pytest.approx([0.01534], abs=1e-5)
    policy = league.load("latest", FORMAT_5 / "muzero", level=10).as_openspiel_policy()
    probabilities = policy.action_probabilities(pyspiel.load_game("nim(pile_sizes=1;2)").new_initial_state())
    assert probabilities == pytest.approx({0: 0.9611, 1: 0.0383, 3: 0.0006}, abs=1e-4)
    for run in FORMAT_5.iterdir():
        members, arrays = restored_members(RunDirectory(run))
        np.testing.assert_equal(members.state(with_replay=True), arrays)
        assert len(arrays["main/replay/actions"]) > 30


def test_a_run_stored_in_format_6_plays_as_it_did_and_resumes_with_its_strangers(tmp_path, caplog):
    state = pyspiel.load_game("leduc_poker").new_initial_state().child(4).child(0).child(2)
    probabilities = league.load("latest", FORMAT_6).as_openspiel_policy().action_probabilities(state)
    assert list(probabilities.values()) == pytest.approx([0.043, 0.406, 0.551], abs=0.001)
    assert_resumes_whole(FORMAT_6, "strangers/openings", tmp_path, caplog)


def test_a_run_stored_in_format_7_plays_as_it_did_and_resumes_with_the_actors_heads(tmp_path, caplog):
    state = pyspiel.load_game("go(board_size=5)").new_initial_state().child(12)
    probabilities = league.load("latest", FORMAT_7).as_openspiel_policy().action_probabilities(state)
    assert [probabilities[point] for point in (0, 6, 7)] == pytest.approx([0.041415, 0.043084, 0.041833], abs=1e-5)
    assert_resumes_whole(FORMAT_7, "behaviour_ownership", tmp_path, caplog)
