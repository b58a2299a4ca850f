"""Tiny whole runs of games with mixed actions and structured observations, and networks of both versions."""

import json
import logging

import numpy as np
import pytest

from league import InputError, evaluate, export, load, standings, train
from league.store import checkpoints, lookup
from league.store.checkpoints import Checkpoint
from league.store.directory import RunDirectory
from league.store.state import load_state
from tests.commands import series
from tests.fakes import save_untrained
from tests.games import structured_games

ARCHER, DUEL = (f"{structured_games.__file__}:{name}" for name in ("Archer", "Duel"))
TINY = {"network.width": 8, "network.blocks": 1, "learner.batch_size": 64, "actors.in_flight": 8}
NEW = TINY | {"network.version": 2, "network.core": "none", "network.critic": False, "learner.entropy_target": 0.3}
STOPPING = """
import os, signal, league

class Stopping(league.VTrace):
    def loss(self, batch, outputs):
        if 0.5 <= batch.budget_used and os.environ.pop("STOP_HALFWAY", None):
            os.kill(os.getpid(), signal.SIGINT)
        return super().loss(batch, outputs)
"""


@pytest.fixture(scope="module")
def archer_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("archer")
    settings = NEW | {"learner.batch_size": 256, "actors.in_flight": 64, "learner.discount": 0.5}
    train(ARCHER, run_dir=run, algorithm="ppo", deterministic=True, steps=20, seed=0, settings=settings)
    return run


def test_ppo_learns_both_parts_of_a_mixed_action(archer_run):
    """Of the 6 that a game can pay, random play earns about 2.2, and mastering only one part earns under 4.6."""
    (result,) = evaluate(run_dir=archer_run, game=ARCHER, games=50)["results"]
    assert result["return_interval"][0] > 4.6


def test_a_loaded_agent_takes_the_games_own_observations_and_gives_its_own_actions(archer_run):
    agent, env = load(run_dir=archer_run, game=ARCHER, temperature=0), structured_games.Archer()
    seen, info = env.reset(seed=0)
    rewards = []
    for _ in range(20):
        seen, reward, _, _, info = env.step(agent.act(seen, info["action_mask"]))
        rewards.append(reward)
    assert np.mean(rewards) > 1.5
    with pytest.raises(InputError, match="give action_mask"):
        agent.act(seen)
    with pytest.raises(InputError, match="cannot be listed"):
        evaluate(run_dir=archer_run, game=ARCHER, simulations=10)


def test_a_mixed_action_and_a_board_in_a_dict_are_exported_with_the_statistics(archer_run, tmp_path):
    report = export(run_dir=archer_run, game=ARCHER, out=tmp_path / "archer.onnx")
    import onnxruntime  # only once its telemetry has been turned off

    assert list(report["outputs"]) == ["policy", "action_mean", "action_std", "value"]
    seen, info = structured_games.Archer().reset(seed=0)
    flat = np.concatenate([np.eye(3)[seen["arrow"]], seen["grid"].ravel(), seen["target"]], dtype=np.float32)
    inputs = {"observation": flat[None], "action_mask": np.concatenate(info["action_mask"]["pick"])[None] == 1}
    (policy,), (mean,) = onnxruntime.InferenceSession(report["out"]).run(["policy", "action_mean"], inputs)
    action = load(run_dir=archer_run, game=ARCHER, temperature=0).act(seen, info["action_mask"])
    assert action["pick"].tolist() == [policy[:3].argmax(), policy[3:].argmax()]
    assert action["aim"] == pytest.approx(5 + 5 * mean.clip(-1, 1), abs=1e-3)


def test_v_trace_trains_mixed_actions_through_real_processes(tmp_path):
    settings = NEW | {"evaluation.cpu_share": 0}
    status = train(ARCHER, run_dir=tmp_path, steps=10, seed=0, actors=1, inference="central", settings=settings)
    assert (status["outcome"], status["step"]) == ("finished", 10)
    assert series(tmp_path, "policy/continuous_entropy_share")
    assert lookup.checkpoint("latest", tmp_path).weights["reader.vector.mean"][-1] == pytest.approx(1005, abs=1)


def test_a_bot_plays_in_the_games_own_terms_as_a_guest_and_as_an_opponent(tmp_path):
    strongest, cheat = (f"{structured_games.__file__}:{name}" for name in ("Strongest", "Cheat"))
    run, settings = tmp_path / "run", NEW | {"league.guests": [strongest], "network.critic": True}
    train(DUEL, run_dir=run, deterministic=True, steps=8, seed=0, settings=settings)
    assert series(run, "train/guests/return_walker") and series(run, "loss/critic")
    report = evaluate(run_dir=run, game=DUEL, opponents=[strongest, "random"], games=8, save_games=tmp_path / "games")
    assert json.dumps(report) and report["results"][0]["mean_return"] < 0 == report["results"][0]["wins"]
    (result,) = evaluate(run_dir=run, game=DUEL, opponents=[cheat], games=2)["results"]
    assert result["games"] == 0 and "illegal move" in json.dumps(result["failures"])


def test_a_checkpoint_of_version_1_is_a_guest_of_a_new_network(tmp_path):
    old, run = save_untrained(tmp_path / "old", "connect_four", version=1), tmp_path / "run"
    train(
        "connect_four", run_dir=run, deterministic=True, steps=6, seed=0, settings=NEW | {"league.guests": [str(old)]}
    )
    assert [each["games"] > 0 for each in standings(run)["members"] if each["role"] == "guest"] == [True]
    newest = lookup.checkpoint("latest", run).checkpoint
    assert (newest.network.version, newest.game.symmetries) == (2, (0, 7))


def test_a_run_that_starts_from_a_checkpoint_of_version_1_keeps_that_version(tmp_path):
    old, run = save_untrained(tmp_path / "old", "connect_four", version=1), tmp_path / "run"
    with pytest.raises(InputError, match="version 1, and this run's has 2"):
        train(init=old, run_dir=run, steps=2, settings={"network.version": 2})
    train(init=old, run_dir=run, deterministic=True, steps=2, settings=TINY)
    np.testing.assert_equal(lookup.checkpoint("first", run).weights, checkpoints.load(Checkpoint, old)[1])
    assert lookup.checkpoint("latest", run).checkpoint.network.version == 1


def test_a_guest_that_reads_the_game_differently_is_refused(tmp_path):
    guest = save_untrained(tmp_path / "guest", "connect_four", version=2)
    with pytest.raises(InputError, match=r"with symmetries \(\), and this run with \(0, 7\)"):
        train("connect_four", run_dir=tmp_path / "run", steps=1, settings=NEW | {"league.guests": [str(guest)]})


@pytest.mark.parametrize("game", ["gym:Pendulum-v1(max_moves=30)", "battle(units=2)"])
def test_a_resumed_run_ends_as_one_that_never_stopped(tmp_path, monkeypatch, caplog, game):
    (own := tmp_path / "stopping.py").write_text(STOPPING)
    whole, stopped = RunDirectory(tmp_path / "whole"), RunDirectory(tmp_path / "stopped")
    settings = NEW | {"network.critic": True, "learner.entropy_target": 1.0, "evaluation.cpu_share": 0}
    options = {"algorithm": f"{own}:Stopping", "deterministic": True, "steps": 10, "seed": 0, "settings": settings}
    train(game, run_dir=whole.path, **options)
    monkeypatch.setenv("STOP_HALFWAY", "1")
    with pytest.raises(KeyboardInterrupt):
        train(game, run_dir=stopped.path, **options)
    assert load_state(stopped).state.progress.step < 10 and len(load_state(stopped).in_flight) > 0
    with caplog.at_level(logging.WARNING):
        train(run_dir=stopped.path, resume=True, algorithm=options["algorithm"])
    assert "dropped" not in caplog.text
    np.testing.assert_equal(load_state(stopped).learner, load_state(whole).learner)
