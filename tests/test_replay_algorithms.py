"""Gumbel, MuZero, DDPG and TD3 through the public interface, and learning from records."""

import signal
from pathlib import Path

import numpy as np
import pyspiel
import pytest

import league
from league.algorithms.common.members import Member
from league.api.arguments import layers
from league.eval.extensions import interactive_game
from league.games.registry import make_game
from league.policies.slots import Slots
from league.runtime.cluster.screening import Screen
from league.runtime.messages import Delivery, Matchups, Observed
from league.runtime.preparation import prepare
from league.runtime.probe import speed_of
from league.runtime.roles.actor import Actor
from league.runtime.roles.learner import make_algorithms
from league.store import lookup, playable
from league.store.directory import RunDirectory
from league.store.state import load_state
from tests.commands import read_metrics, series
from tests.fakes import GO5

DARTS = f"{Path(__file__).parent / 'algorithms/darts.py'}:Darts"
NIM = "nim(pile_sizes=1;2;3)"
SMALL = {"network.width": 32, "network.blocks": 1, "actors.in_flight": 64, "evaluation.cpu_share": 0.0}
SMALL |= {"learner.batch_size": 64, "learner.min_fill": 100, "learner.replay_size": 1500, "learner.gradient_steps": 4}
SMALL |= {"league.main_period": 0.25, "league.rating_share": 0.0, "run.log_seconds": 0.0}
CASES = {"gumbel": (NIM, 50), "muzero": (NIM, 70), "ddpg": (DARTS, 60), "td3": (DARTS, 80)}


def trained(algorithm, run, **options):
    game, steps = CASES[algorithm]
    settings = SMALL | options.pop("settings", {})
    usual = {"deterministic": True, "league": "pfsp", "steps": steps, "seed": 1}
    league.train(game, algorithm=algorithm, run_dir=run, settings=settings, **usual | options)
    return run


def opponents_met(run):
    return load_state(RunDirectory(run)).state.payoffs.tallies["main"].keys() - {"main"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {name: trained(name, tmp_path_factory.mktemp(name)) for name in CASES}


@pytest.mark.parametrize("algorithm", CASES)
def test_it_learns_in_a_league_and_exports_its_policy(runs, algorithm, tmp_path):
    named = {"run_dir": runs[algorithm], "game": CASES[algorithm][0]}
    (result,) = league.evaluate(**named, opponents=["random"], games=200, simulations=0)["results"]
    assert result["interval"][0] > 0.7
    assert len(opponents_met(runs[algorithm])) > 1
    report = league.export(**named, out=tmp_path / "model.onnx")
    assert {"action_mean" if named["game"] == DARTS else "policy", "value"} <= report["outputs"].keys()


@pytest.mark.parametrize("algorithm", ["gumbel", "muzero", "td3"])
def test_a_run_that_fails_resumes_from_its_last_save_to_the_same_bits(runs, algorithm, tmp_path, monkeypatch):
    update = Member.update

    def failing(member, *arguments):
        if member.version == 33:
            raise MemoryError
        return update(member, *arguments)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Member, "update", failing)
        trained(algorithm, tmp_path)
    assert 0 < load_state(RunDirectory(tmp_path)).state.progress.step < 33
    trained(algorithm, tmp_path, resume=True)
    np.testing.assert_equal(*(load_state(RunDirectory(each)).learner for each in (tmp_path, runs[algorithm])))


def test_td3_across_processes_keeps_its_replay_through_a_kill(start, tmp_path):
    run = RunDirectory(tmp_path / "run")
    flags = ("--game", DARTS, "--algorithm", "td3", "--run-dir", run.path, "--set=run.checkpoint_seconds=0.2")
    settings = {key: value for key, value in SMALL.items() if key != "learner.replay_size"}
    command = start("train", *flags, "--steps", 10**6, *(f"--set={key}={value}" for key, value in settings.items()))
    command.until(lambda: run.state.exists() and load_state(run, with_arrays=False).state.progress.step > 20)
    command.process.send_signal(signal.SIGKILL)
    command.process.wait()
    before = load_state(run)
    league.train(DARTS, run_dir=run.path, resume=True, steps=before.state.progress.step + 20, deterministic=True)
    kept, now = (each["main/replay/actions"] for each in (before.learner, load_state(run).learner))
    assert len(now) > len(kept) > 100
    np.testing.assert_array_equal(now[: len(kept)], kept)


def test_muzeros_checkpoint_searches_in_its_own_model_and_never_copies_the_game(runs, monkeypatch):
    monkeypatch.setattr("league.games.adapters.openspiel.batch.OpenSpielBatch.branches", None)
    report = league.evaluate(run_dir=runs["muzero"], opponents=["random"], games=100)
    assert (report["simulations"], report["results"][0]["score"] > 0.8) == (32, True)

    state = pyspiel.load_game(NIM).new_initial_state().child(8).child(0)  # One pile of two is left, and the last loses.
    assert state.action_to_string(league.load(run_dir=runs["muzero"], temperature=0).act(state)) == "pile:2, take:1;"
    found = lookup.checkpoint("latest", runs["muzero"])
    advisor = playable.advisors_of(found, playable.game_of(found, None), None, None).draw(0)
    assert np.argmax(interactive_game(advisor, 0, 0, [8, 0]).hint()["policy"]) == 1


@pytest.mark.parametrize("algorithm", ["gumbel", "muzero"])
def test_guests_of_any_kind_play_against_a_search(runs, algorithm, tmp_path):
    other = lookup.checkpoint("latest", runs["muzero" if algorithm == "gumbel" else "gumbel"]).path
    for name, guest in (("scripted", "random"), ("stored", str(other))):
        trained(algorithm, tmp_path / name, steps=3, league="exploit", settings={"league.guests": [guest]})
        assert len(opponents_met(tmp_path / name)) == 1


@pytest.mark.parametrize(
    ("algorithm", "game", "options", "cause"),
    [
        ("gumbel", "kuhn_poker", {}, "information is hidden"),
        ("gumbel", "tic_tac_toe", {"settings": {"network.core": "gru"}}, "memory"),
        ("muzero", "kuhn_poker", {}, "hide something"),
        ("muzero", f"{Path(__file__).parent / 'search/environments.py'}:SecretPick", {}, "hide something"),
        ("muzero", DARTS, {}, "cannot be listed"),
        ("muzero", "go5", {"init": GO5}, "of the kind 'model'"),
        ("muzero", "tic_tac_toe", {"inference": "split:1"}, "cannot be split"),
        ("td3", "tic_tac_toe", {}, "continuous values alone"),
        ("td3", DARTS, {"settings": {"learner.entropy": 0.5}}, "does not use entropy"),
    ],
)
def test_what_an_algorithm_cannot_do_is_refused_with_the_reason(algorithm, game, options, cause):
    with pytest.raises(league.InputError, match=cause):
        league.settings(game, algorithm=algorithm, **options)


@pytest.mark.parametrize(("algorithm", "teacher"), [("vtrace", "gumbel"), ("muzero", "gumbel"), ("td3", "ddpg")])
def test_records_alone_teach_a_player(runs, algorithm, teacher, tmp_path, caplog):
    game, games = CASES[teacher][0], tmp_path / "games"
    league.evaluate(run_dir=runs[teacher], game=game, opponents=["random"], games=100, save_games=games)
    (games / "notes.txt").write_text("Nothing to see.")
    settings = {
        "records.epochs": 10_000.0,
        "records.longest_start": 1.0,
        "records.players": [f"main-{CASES[teacher][1]}"],
    }
    settings |= SMALL
    if algorithm == "vtrace":
        del settings["learner.gradient_steps"], settings["learner.replay_size"]
    options = {"deterministic": True, "steps": 120 if algorithm != "muzero" else 40, "seed": 1, "settings": settings}
    league.train(game, algorithm=algorithm, run_dir=tmp_path / "run", records=games, **options)
    assert f"Skipped {games / 'notes.txt'}" in caplog.text
    assert len(series(tmp_path / "run", "records/policy")) > len(series(tmp_path / "run", "loss/policy"))
    assert sum("loss/policy" in line for line in read_metrics(tmp_path / "run")) <= 1
    report = league.evaluate(run_dir=tmp_path / "run", game=game, opponents=["random"], games=200, simulations=0)
    assert report["results"][0]["interval"][0] > 0.7


def test_a_head_that_the_first_weights_lack_is_refused_before_anything_starts(runs):
    with pytest.raises(league.InputError, match="heads 0 to 2"):
        league.settings(DARTS, algorithm="td3", init=runs["td3"], settings={"learner.from_head": 3})


def test_muzero_searches_when_it_is_compared_and_exploited(runs, tmp_path):
    report = league.compare([runs["gumbel"], runs["muzero"]], opponents=["random"], games=40, out=tmp_path / "table")
    scores = [
        league.evaluate(run_dir=runs["muzero"], opponents=["random"], games=40, seed=1, simulations=each)["results"][0][
            "score"
        ]
        for each in (None, 0)
    ]
    assert report["runs"][1]["results"][0]["score"] == scores[0] != scores[1]
    assert report["groups"][1]["name"] == "algorithm=muzero, budget.steps=70"
    settings = {"run.deterministic": True, "learner.batch_size": 32}
    assert (
        league.exploit(run_dir=runs["muzero"], steps=2, games=4, settings=settings, out=tmp_path / "run")["games"] == 4
    )


@pytest.mark.parametrize(("algorithm", "game"), [("gumbel", "go5"), ("muzero", "go5"), ("td3", DARTS)])
def test_it_suits_a_full_league_the_gpus_probe_and_the_gateway(algorithm, game):
    small = {"network.width": 8, "network.blocks": 1, "learner.batch_size": 16, "learner.unroll_length": 2}
    plan = prepare(layers(game, algorithm=algorithm, league="full", settings=small, device="cpu"), None, False, cpus=1)
    settings, spec = plan.for_machine, plan.experience
    assert 0 < speed_of(spec.game, settings).moves_per_s < np.inf

    screen, made = Screen(settings, spec), make_algorithms(settings, spec.game)["main"]
    slots = Slots(made, None, random := np.random.default_rng(0))
    slots.publish("main", 0, made.make_learner(0).weights())

    class Screened:
        memory = 0

        def submit(self, request):
            arrays = request.observations, request.masks, request.memories
            message = Observed(0, list(request.members), *arrays, request.temperature, list(request.extras), {}, {})
            assert screen.objection("inference", message) is None
            return slots.submit(request)

    actor, games, sent = Actor(make_game(game), spec, settings, Screened(), 2, random), np.arange(2), []
    actor.add(Matchups(0, 2, [["main", "main"]], "main"))
    actor.begin(games)
    while not sent:
        actor.ask(games)
        sent = actor.step().experience
    assert screen.objection("learner", Delivery(sent[0].packed())) is None


@pytest.mark.parametrize("base", ["Gumbel", "MuZero"])
def test_a_subclass_adds_a_term_to_the_loss(base, tmp_path):
    example = (Path(__file__).parents[1] / "examples/extra_loss.py").read_text()
    (tmp_path / "idea.py").write_text(example.replace("VTrace", base))
    options = {"deterministic": True, "steps": 2, "settings": SMALL}
    league.train(NIM, algorithm=f"{tmp_path}/idea.py:SmallLogits", run_dir=tmp_path / "run", **options)
    assert series(tmp_path / "run", "loss/logits")[-1][1] > 0
