import numpy as np
import pytest

from league import InputError, evaluate, export, load
from league.eval import levels
from league.store import levels as stored
from tests.commands import league
from tests.fakes import GO5
from tests.test_exporting import session


def test_levels_are_even_in_strength_and_not_in_temperature():
    rungs = np.geomspace(24, 0.2, 9)
    strengths = np.array([0, 0.1, -0.1, 0, 3, 6, 8, 9, 9])
    found = levels.evenly_spaced(rungs, strengths)
    assert np.interp(-np.log(found), -np.log(rungs), strengths) == pytest.approx(np.arange(10), abs=0.11)
    assert (found[0], found[-1], (np.diff(found) < 0).all()) == (pytest.approx(24), pytest.approx(0.2), True)


@pytest.fixture(autouse=True)
def fewer_games(monkeypatch):
    monkeypatch.setattr(levels, "_MOVES", 40_000)


def test_each_level_beats_the_one_two_below_and_the_first_is_nearly_random():
    for level in range(3, 11):
        (result,) = evaluate(GO5, level=level, opponents=f"level:{level - 2}", games=128, seed=level)["results"]
        assert result["interval"][0] > 0.5
    (result,) = evaluate(GO5, level=1, opponents="random", games=128)["results"]
    assert 0.4 < result["score"] < 0.8


def test_a_calibration_is_kept_and_every_command_plays_by_it(tmp_path, monkeypatch):
    temperature = evaluate(GO5, level=4, opponents="random", games=2)["temperature"]
    monkeypatch.setattr(stored, "_ladders", {})
    monkeypatch.delattr(levels, "calibrate")
    agent = load(GO5, level=4)
    assert agent._temperature == temperature > 0.2

    report, state = export(GO5, level=4, out=tmp_path / "c.onnx"), agent._game.as_openspiel().new_initial_state()
    planes, mask = agent._game.translate(state, None, 0)
    (policy,) = session(report["out"]).run(["policy"], {"observation": planes[None], "action_mask": mask[None]})
    wanted = agent.as_openspiel_policy().action_probabilities(state)
    assert (policy[0].tolist(), report["temperature"]) == (pytest.approx(list(wanted.values()), abs=1e-4), 1)

    def openings(level):
        typed = "clear_board\ngenmove b\n" * 40
        done = league("gtp", "--checkpoint", GO5, "--level", level, "--seed", 0, cwd=tmp_path, typed=typed)
        assert (done.returncode, done.stderr) == (0, "")
        return len(set(done.stdout.split()))

    assert openings(1) > 15


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"level": 11}, "from 1 to 10"),
        ({"level": 3, "simulations": 10}, "only one of them"),
        ({"level": 3, "temperature": 0}, "only one of them"),
        ({"opponents": "level:0"}, "level:N takes a level"),
    ],
)
def test_a_bad_level_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(GO5, **options)
