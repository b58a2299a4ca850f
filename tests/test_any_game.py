"""One game of each kind, through the real processes."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import pettingzoo
import pyspiel
import pytest
from open_spiel.python.algorithms.exploitability import exploitability
from PIL import Image

from league import InputError, evaluate, load, train
from tests.commands import league, series
from tests.games.test_conformance import OWN

ROOT = Path(__file__).parents[1]
ONLY_TRAINING = {"evaluation.cpu_share": 0, "league.rating_share": 0}
QUICK = {"learner.batch_size": 64, "actors.in_flight": 4, "evaluation.cpu_share": 0}


@pytest.fixture
def examples(tmp_path):
    """The manual's own examples, as files."""
    for code in re.findall(r"```python\n(# .*?)```", (ROOT / "docs/your-own.md").read_text(), re.DOTALL):
        assert code.count("\n") < 60
        (tmp_path / code.split()[1]).write_text(code)
    return tmp_path


def test_the_manuals_game_and_network_learn_and_are_imported_only_when_named(examples):
    assert "passed" in league("games", "check", "nim.py:Nim", cwd=examples).stdout
    own = ("--game", "nim:Nim(stones=12)", "--network", "net.py:Net(units=128)")
    trained = league(
        *("train", *own, "--steps", 150, "--seed", 0, "--run-dir", "run"),
        *("--actors", 1, "--set", "actors.in_flight=192", "--set", "learner.batch_size=256"),
        *(f"--set={key}={value}" for key, value in ONLY_TRAINING.items()),
        cwd=examples,
    )
    assert "eval --run-dir run --game 'nim:Nim(stones=12)' --network 'net.py:Net(units=128)'" in trained.stdout
    played = league("eval", "--run-dir", "run", *own, "--opponent", "random", "--games", 1000, "--json", cwd=examples)
    assert json.loads(played.stdout)["results"][0]["interval"][0] > 0.85  # untrained, it scores a half

    (examples / "net.py").write_text("open('imported', 'w')")
    refusals = {("eval",): own[0], ("eval", *own[:2]): own[2], ("train", "--resume", *own[:2]): own[2]}
    for arguments, flag in refusals.items():
        done = league(*arguments, "--run-dir", "run", cwd=examples)
        assert (done.returncode, f"add {flag} '" in done.stderr) == (2, True)
    assert not (examples / "imported").exists()


def test_the_manuals_batched_game_learns(examples):
    game = f"{examples}/higher.py:Higher"
    train(game, run_dir=examples / "run", steps=150, seed=0, settings=ONLY_TRAINING)
    assert load(run_dir=examples / "run", game=game, temperature=0).act([-1]) == 9


def test_kuhn_poker_nears_equilibrium_and_openspiel_agrees(tmp_path):
    train(
        "kuhn_poker",
        run_dir=tmp_path,
        steps=250,
        seed=0,
        deterministic=True,
        settings={"learner.batch_size": 512, "actors.in_flight": 512},
    )
    report, agent = evaluate(run_dir=tmp_path, exploitability=True), load(run_dir=tmp_path)
    assert report["exploitability"] < 0.1  # uniform play has 0.458
    assert (report["temperature"], [each["opponent"] for each in report["results"]]) == (1, ["random", "earlier"])
    game = pyspiel.load_game("kuhn_poker")
    assert exploitability(game, agent.as_openspiel_policy()) == pytest.approx(report["exploitability"], abs=1e-5)
    assert series(tmp_path, "exact/exploitability")
    assert series(tmp_path, "loss/magnet")
    facing_a_bet = game.new_initial_state().child(0).child(2).child(1)  # with the king
    calls = [agent.act(facing_a_bet.information_state_tensor(), facing_a_bet.legal_actions_mask()) for _ in range(100)]
    assert sum(calls) > 90
    with pytest.raises(InputError, match="give action_mask"):
        agent.act(facing_a_bet.information_state_tensor())


def test_the_manuals_python_example_runs(tmp_path):
    code = (ROOT / "docs/python.md").read_text().split("```python")[1].split("```")[0].replace("minutes=1", "steps=3")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert re.fullmatch(r"0\.\d+ 0\.\d+ \[.*\]\n[01] \{0: .*, 1: .*\}\n", printed)


def test_a_recurrent_core_solves_a_game_of_memory(tmp_path):
    game = f"{ROOT}/scripts/recall.py:Recall(delay=3)"
    settings = ONLY_TRAINING | {"network.core": "gru", "learner.batch_size": 256}
    train(game, run_dir=tmp_path, steps=150, seed=0, settings=settings)
    (result,) = evaluate(run_dir=tmp_path, game=game, games=200)["results"]
    assert (result["opponent"], result["score"], result["wins"]) == ("none", None, None)
    assert result["return_interval"][0] > 0.9
    agent = load(run_dir=tmp_path, game=game, temperature=0)
    for cue in range(4):
        agent.reset()
        assert [agent.act(seen) for seen in (cue, 4, 4, 5)][-1] == cue


def test_an_asymmetric_parallel_game(tmp_path):
    train("pettingzoo:simple_tag(max_cycles=5)", run_dir=tmp_path / "run", steps=3, settings=QUICK)
    report = evaluate(run_dir=tmp_path / "run", games=16, save_games=tmp_path / "games")
    assert [each["opponent"] for each in report["results"]] == ["self", "random"]
    assert [seat["name"] for seat in report["results"][0]["seats"]] == [
        *(f"adversary_{n}" for n in range(3)),
        "agent_0",
    ]
    pictures = sorted((tmp_path / "games").glob("*.gif"))
    assert len(pictures) == 2 * 4 * 3
    assert Image.open(pictures[0]).n_frames > 1
    env, agent = pettingzoo.make("parallel", "mpe/simple_tag-v4"), load(run_dir=tmp_path / "run")
    assert all(agent.act(seen) in env.action_space(name) for name, seen in env.reset(seed=0)[0].items())


def test_a_pettingzoo_board_game(tmp_path):
    train("pettingzoo:connect_four", run_dir=tmp_path, steps=3, settings=QUICK)
    (result,) = evaluate(run_dir=tmp_path, games=4, opponents=["random"])["results"]
    assert [(seat["name"], seat["games"]) for seat in result["seats"]] == [("player_0", 2), ("player_1", 2)]
    assert result["wins"] + result["draws"] + result["losses"] == 4
    assert result["mean_return"] == 2 * result["score"] - 1 == (result["wins"] - result["losses"]) / 4
    env, agent = pettingzoo.make("aec", "classic/connect_four-v3"), load(run_dir=tmp_path)
    env.reset()
    while not env.last()[2]:
        seen = env.last()[0]
        env.step(action := agent.act(seen["observation"], seen["action_mask"]))
        assert seen["action_mask"][action]
    with pytest.raises(InputError, match="give action_mask"):
        agent.act(seen["observation"])
    with pytest.raises(InputError, match="not an OpenSpiel game"):
        agent.as_openspiel_policy()


def test_atari_with_stacked_frames(tmp_path):
    train(
        "gym:ALE/Breakout-v5(max_moves=40)",
        run_dir=tmp_path,
        steps=3,
        settings=QUICK | {"run.log_info": ["lives"]},
    )
    assert evaluate(run_dir=tmp_path, games=2)["results"][0]["games"] == 2
    assert 0 < series(tmp_path, "info/lives")[-1][1] <= 5
    assert load(run_dir=tmp_path).spec.frames == 2
    assert load(run_dir=tmp_path).act(gymnasium.make("ALE/Breakout-v5").reset()[0]) in range(4)


def test_raw_returns_are_reported_and_evaluation_may_use_other_parameters(start, tmp_path):
    settings = ("--set", f"evaluation.game={OWN}:Counter(ends=3)", "--set", "learner.reward_clip=1")
    command = start(
        "train", "--game", f"{OWN}:Counter", "--run-dir", "run", *settings, "--set", "run.checkpoint_seconds=0.2"
    )
    command.until(lambda: "earned 15.00 in 16 games as player; return 15.00 (15.00 to 15.00)" in command.stdout)
    assert series(tmp_path / "run", "train/self/return_player")[0][1] == 30


@pytest.mark.parametrize(
    ("fault", "cause"), [("raise", r'own_games.py", line \d+, in step.*cheese'), ("nan", "NaN or infinity")]
)
def test_a_fault_in_mid_run_is_reported_and_the_checkpoint_stays_good(tmp_path, fault, cause):
    shutil.copy(OWN, tmp_path)
    game = f"own_games.py:Counter(fault={fault},after=5000)"
    done = league("train", "--game", game, "--run-dir", "run", "--set", "evaluation.cpu_share=0", cwd=tmp_path)
    assert done.returncode == 1
    assert re.search(cause, done.stderr, re.DOTALL)
    assert evaluate(run_dir=tmp_path / "run", game=f"{OWN}:Counter", games=2)["step"] > 0


def test_an_agent_finds_its_seat_from_an_absolute_board(tic_tac_toe_run):
    agent, state = (
        load(run_dir=tic_tac_toe_run.path, temperature=0),
        pyspiel.load_game("tic_tac_toe").new_initial_state(),
    )
    while not state.is_terminal():
        action = agent.act(state.observation_tensor(), state.legal_actions_mask())
        assert (
            action
            == agent.act(state)
            == agent.act(state.observation_tensor(), state.legal_actions_mask(), "xo"[state.current_player()])
        )
        state.apply_action(action)


def test_a_go_agent_plays_openspiels_go(go_run):
    policy, state = (
        load(run_dir=go_run.path).as_openspiel_policy(),
        pyspiel.load_game("go(board_size=5)").new_initial_state(),
    )
    probabilities = policy.action_probabilities(state.child(12))
    assert (sum(probabilities.values()), 12 in probabilities, probabilities[25]) == (pytest.approx(1), False, 0)


@pytest.mark.parametrize("other", ["go", "go(board_size=4)", "hex(board_size=5)"])
def test_a_go_agent_refuses_a_state_of_another_game(other):
    agent, state = load("pretrained:go9"), pyspiel.load_game(other).new_initial_state()
    for ask in (agent.act, agent.as_openspiel_policy().action_probabilities):
        with pytest.raises(InputError, match=r"go\(board_size=9\) with no handicap"):
            ask(state)


def test_games_lists_each_library(tmp_path):
    listed = json.loads(league("games", "--json", cwd=tmp_path).stdout)
    names = {name for library in listed.values() for name in library}
    assert names >= {"go9", "openspiel:kuhn_poker", "pettingzoo:classic/chess-v6", "gym:CartPole-v1"}
