"""`league settings`, and the checks of a user's own code that it shares with `league train`."""

import json
import subprocess
import tomllib

import pytest

from league import InputError, settings, train
from league.cli import training_commands
from league.cli.commands import app
from league.config.loading import flattened
from league.store.directory import RunDirectory
from tests.commands import league

ALGORITHM = """
import league

class Mine(league.VTrace):
    def loss(self, batch, outputs):
        loss = super().loss(batch, outputs)
        {line}
        return loss
"""
MATCHMAKER = """
import league

class Mine(league.Matchmaker):
    def opponent(self, pool):
        choice = pool.member
        {line}
        return choice
"""


def values(report):
    return {key: each["value"] for key, each in report["settings"].items()}


def sources(report):
    return {key: each["source"] for key, each in report["settings"].items()}


def test_the_json_has_the_values_that_a_run_stores_and_nothing_is_written(tic_tac_toe_run, tmp_path):
    flags = ("--steps", 300, "--seed", 1, "--set", "learner.batch_size=512", "--set", "actors.in_flight=512")
    done = league("settings", "--game", "tic_tac_toe", *flags, "--json", cwd=tmp_path)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])
    (start,) = RunDirectory(tic_tac_toe_run.path).read_manifest().starts
    report = json.loads(done.stdout)
    assert (report["game"], values(report)) == (start.settings.game, flattened(start.settings.model_dump()))


def test_a_resumed_run_keeps_its_values_but_for_those_that_are_given(tic_tac_toe_run):
    report = settings(run_dir=tic_tac_toe_run.path, resume=True, steps=400)
    (start,) = RunDirectory(tic_tac_toe_run.path).read_manifest().starts
    assert values(report) == flattened(start.settings.model_dump()) | {"budget.steps": 400}
    assert [sources(report)[key] for key in ("learner.entropy", "budget.steps")] == ["the stored run", "--steps"]


def test_each_value_names_its_preset_file_or_flag(tmp_path):
    (config := tmp_path / "mine.toml").write_text("[learner]\nentropy = 0.5\ndiscount = 0.9\n[league]\nmode = 'pfsp'")
    report = settings("kuhn_poker", config=config, settings={"learner.discount": 0.8}, league="full", moves=1000)
    expected = {
        "game": ("openspiel:kuhn_poker", "--game"),
        "learner.gradient_clip": (2.0, "default"),
        "learner.barrier": (0.025, "preset: bluffing"),
        "network.action_values": (True, "rule: bluffing"),
        "learner.entropy": (0.5, f"--config {config}"),
        "learner.discount": (0.8, "--set"),
        "league.mode": ("full", "--league"),
        "budget.moves": (1000, "--moves"),
    }
    assert {key: (values(report)[key], sources(report)[key]) for key in expected} == expected
    assert [sources(report)[key] for key in ("seed", "actors.count")] == ["drawn at random", "this machine"]


def test_the_text_is_a_config_file_that_gives_the_same_values(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(training_commands, "reserve_stdout", lambda _: None)
    app(["settings", "--game", "kuhn_poker", "--algorithm", "ppo", "--seed", "3"], standalone_mode=False)
    (config := tmp_path / "printed.toml").write_text(text := capsys.readouterr().out)
    assert tomllib.loads(text)["algorithm"] == "ppo"
    assert [line.partition("# ")[2] for line in text.splitlines() if line.startswith("seed = 3 ")] == ["--seed"]
    assert values(settings(config=config)) == values(settings("kuhn_poker", algorithm="ppo", seed=3))


@pytest.mark.parametrize("command", [train, settings])
@pytest.mark.parametrize(
    ("code", "line", "cause"),
    [
        (ALGORITHM, "loss.add('loss/mine', outputs['values'].meen())", "AttributeError.*meen"),
        (ALGORITHM, "loss.add('loss/mine', outputs['values'])", "should be one number"),
        (ALGORITHM, "loss.log('loss/mine', batch['rewrads'].mean())", "rewrads"),
        (ALGORITHM, "loss = = 1", "SyntaxError"),
        (MATCHMAKER, "choice = pool.frozen[1]", "IndexError"),
        (MATCHMAKER, "choice = pool.draw(pool.frozen)", "TypeError.*weighting"),
    ],
    ids=["attribute", "shape", "key", "syntax", "too few snapshots", "arguments"],
)
def test_a_mistake_in_a_users_file_shows_its_line_before_any_process_starts(
    tmp_path, monkeypatch, command, code, line, cause
):
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("a process was started"))
    (own := tmp_path / "mine.py").write_text(code.format(line=line))
    key = "algorithm" if code is ALGORITHM else "league.matchmaker"
    with pytest.raises(InputError, match=cause) as raised:
        command("kuhn_poker", run_dir=tmp_path / "run", steps=1, settings={key: f"{own}:Mine"})
    told = str(raised.value)
    assert "line 7" in told and "mine.py" in told
    assert line in told or cause == "SyntaxError"
    assert told.count('File "') <= 1  # none of league's own frames
    assert not (tmp_path / "run").exists()


def test_the_league_is_named_with_any_setting_that_it_does_not_read():
    given = {"league.main_exploiters": 2, "league.stranger_share": 0.3, "league.snapshot_share": 0.5}
    auto = settings("tic_tac_toe", settings=given)
    full = settings("tic_tac_toe", settings=given | {"league.mode": "full"})
    assert "League: auto, so it trains against itself, and strangers" in "\n".join(auto["notices"])
    assert auto["warnings"] == ["league.main_exploiters has no effect with --league auto. It needs --league full."]
    assert full["warnings"] == ["league.stranger_share has no effect with --league full. It needs --league auto."]
