"""A model that takes a game's own observations is run as an engine would run it, in the game's own library."""

import functools
import http.server
import json
import runpy
import shutil
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pyspiel
import pytest
from playwright.sync_api import expect

from league import InputError, LeagueError, export, load
from league.games.adapters.layouts import Layout
from league.store import checkpoints
from league.store.checkpoints import Checkpoint
from tests.dashboard.conftest import browser, page  # noqa: F401
from tests.fakes import save_untrained
from tests.games.adapters.farama import native_games
from tests.test_exporting import opset_of, session

EXAMPLES = Path(__file__).parents[1] / "examples/onnx"
GAMES = native_games.__file__


def sharp(path, name, **network):
    """An untrained network is nearly uniform, which would hide a wrong input."""
    header, weights = checkpoints.load(Checkpoint, save_untrained(path, name, version=2, **network))
    checkpoints.save(path, header, {key: each * (20 if key == "head.weight" else 1) for key, each in weights.items()})
    return path


def flat(name, value):
    if not isinstance(value, dict | tuple):
        return {name: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: each for part, own in parts for key, each in flat(f"{name}.{part}", own).items()}


@pytest.mark.parametrize(("name", "core"), [("Mixed", "gru"), ("Listed", "none"), ("Camera", "none")])
def test_it_gives_the_agents_own_action_for_the_environments_own_observation(tmp_path, name, core):
    game, env = f"{GAMES}:{name}", getattr(native_games, name)()
    checkpoint = sharp(tmp_path / "c", game, core=core)
    report = export(checkpoint, game=game, out=tmp_path / "c.onnx", native=True)
    model, agent = session(report["out"]), load(checkpoint, game=game, temperature=0)
    state = {"memory": np.zeros((1, report["inputs"]["memory"]["shape"][1]))} if "memory" in report["inputs"] else {}
    observation, info = env.reset(seed=1)
    for _ in range(5):
        given = {key: np.asarray(each)[None] for key, each in (flat("observation", observation) | info).items()} | state
        inputs = {key: given[key].astype(each["dtype"]) for key, each in report["inputs"].items()}
        outputs = dict(zip(report["outputs"], model.run(None, inputs), strict=True))
        action = agent.act(observation, info.get("action_mask"))
        for key, wanted in flat("action", action).items():
            np.testing.assert_allclose(outputs[f"top_{key}"][0], wanted, rtol=1e-3, atol=1e-3)
            assert flat("action", native_games.spaces_of(env.action_space))[key].contains(outputs[key][0])
        state = {"memory": outputs["next_memory"]} if state else {}
        observation, _, _, _, info = env.step(action)
    assert (opset_of(report["out"]), bool(state)) == (15, name != "Listed")


@pytest.fixture(scope="module")
def noughts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    export(sharp(folder / "c", "tic_tac_toe"), out=folder / "player.onnx", native=True)
    return folder


def test_its_draws_follow_the_agents_policy_in_either_seat(noughts):
    model, policy = session(noughts / "player.onnx"), load(noughts / "c").as_openspiel_policy()
    for history in ([], [4]):
        state = functools.reduce(pyspiel.State.child, history, pyspiel.load_game("tic_tac_toe").new_initial_state())
        row = {
            "observation": np.float32(state.observation_tensor()),
            "action_mask": np.bool_(state.legal_actions_mask()),
            "seat": np.int64(state.current_player()),
        }
        (drawn,) = model.run(["action"], {key: np.repeat(each[None], 20_000, 0) for key, each in row.items()})
        wanted = [policy.action_probabilities(state).get(action, 0) for action in range(9)]
        assert np.bincount(drawn, minlength=9) / len(drawn) == pytest.approx(wanted, abs=0.025)
        assert not set(history) & set(drawn)


def test_seats_with_different_spaces_get_a_model_each(tmp_path):
    checkpoint = sharp(tmp_path / "c", "pettingzoo:simple_speaker_listener")
    with pytest.raises(InputError, match="give --seat: one of speaker_0, listener_0"):
        export(checkpoint, native=True, out=tmp_path / "c.onnx")
    report = export(checkpoint, native=True, seat="speaker_0", out=tmp_path / "c.onnx")
    assert report["inputs"] == {"observation": {"dtype": "float32", "shape": ["batch", 3]}}


def test_a_model_that_misreads_the_observation_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(Layout, "sources", lambda _, size: np.arange(size)[::-1].copy())
    with pytest.raises(LeagueError, match="differs from torch's"):
        export(sharp(tmp_path / "c", "kuhn_poker"), native=True, out=tmp_path / "c.onnx")
    assert not (tmp_path / "c.onnx").exists()


def test_the_python_example_earns_what_the_agent_does(tmp_path, monkeypatch, capsys):
    checkpoint = sharp(tmp_path / "c", "gym:Pendulum-v1")
    export(checkpoint, native=True, out=tmp_path / "c.onnx")
    monkeypatch.setattr(sys, "argv", ["play.py", str(tmp_path / "c.onnx"), "Pendulum-v1"])
    runpy.run_path(str(EXAMPLES / "play.py"))
    env, agent, total = gymnasium.make("Pendulum-v1"), load(checkpoint, temperature=0), 0
    observation, _ = env.reset(seed=0)
    for _ in range(200):
        observation, reward, *_ = env.step(agent.act(observation))
        total += reward
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(total, rel=0.02)


def test_the_web_example_answers_a_click(noughts, page):  # noqa: F811
    if not (EXAMPLES / "node_modules").is_dir():
        pytest.skip("needs onnxruntime-web: npm install --prefix examples/onnx")
    shutil.copy(EXAMPLES / "index.html", noughts)
    (noughts / "node_modules").symlink_to(EXAMPLES / "node_modules")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=noughts)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.get_by_role("button").nth(4).click()
        expect(page.get_by_role("button", name="O")).to_have_count(1)
        value = json.loads(page.locator("output").get_attribute("data-value"))
        server.shutdown()
    state = pyspiel.load_game("tic_tac_toe").new_initial_state().child(4)
    inputs = {"observation": np.float32([state.observation_tensor()]), "seat": np.int64([1])}
    (wanted,) = session(noughts / "player.onnx").run(["value"], inputs | {"action_mask": np.ones((1, 9), bool)})
    assert value == pytest.approx(wanted[0], abs=1e-4)
