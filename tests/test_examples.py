"""Every file in examples/ does what it claims, and the manual quotes it as it is."""

import json
import re
import runpy
import shutil
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

import league
from tests import commands
from tests.commands import read_metrics

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TINY = {
    "learner.batch_size": 128,
    "learner.warmup_steps": 0,
    "actors.in_flight": 32,
    "evaluation.cpu_share": 0,
    "league.rating_share": 0,
    "league.main_period": 1,
    "run.log_seconds": 0,
}


def train(run, game="tic_tac_toe", steps=20, settings=None, deterministic=True, **arguments):
    settings = TINY | (settings or {})
    status = league.train(
        game, run_dir=run, steps=steps, seed=0, settings=settings, deterministic=deterministic, **arguments
    )
    assert status["outcome"] == "finished"
    return run


def logged(run, key):
    return [line[key] for line in read_metrics(run) if key in line]


def test_the_extra_loss_shrinks_logits_by_its_setting_and_its_checkpoint_plays_without_the_file(tmp_path):
    file = Path(shutil.copy(EXAMPLES / "extra_loss.py", tmp_path))
    off, on = (
        train(tmp_path / str(weight), algorithm=f"{file}:SmallLogits", settings={"learner.logit_penalty": weight})
        for weight in (0, 10)
    )
    assert logged(on, "loss/logits")[-1] < logged(off, "loss/logits")[-1] / 4
    assert logged(on, "policy/largest_logit")[-1] < logged(off, "policy/largest_logit")[-1]

    file.unlink()
    played = commands.league("eval", "--run-dir", on, "--opponent", "random", "--games", 4, "--json", cwd=tmp_path)
    assert played.returncode == 0, played.stderr
    assert json.loads(played.stdout)["results"][0]["games"] == 4


def test_the_recorded_array_reaches_the_row_of_its_own_decision(tmp_path):
    """With frozen weights, the learner's distribution is the actor's. Another decision's would have other masks."""
    algorithm = f"{EXAMPLES}/recorded_array.py:KLPenalty"
    run = train(tmp_path / "run", steps=3, algorithm=algorithm, settings={"learner.learning_rate": 0})
    assert logged(run, "loss/kl") == pytest.approx([0, 0, 0], abs=1e-6)


def test_the_recorded_array_and_the_matchmaker_work_with_the_ordinary_processes(tmp_path):
    run = train(
        tmp_path / "run",
        algorithm=f"{EXAMPLES}/recorded_array.py:KLPenalty",
        settings={"league.matchmaker": f"{EXAMPLES}/matchmaker.py:Recent(window=2)"},
        deterministic=False,
    )
    assert 1e-6 < max(logged(run, "loss/kl")) < 1  # The actors lag a little behind the learner.
    keys = {key for line in read_metrics(run) for key in line}
    assert "train/league/zero_sum" in keys
    assert not any(key.startswith("train/self/") for key in keys)


def test_the_matchmaker_draws_from_its_window():
    matchmaker = runpy.run_path(EXAMPLES / "matchmaker.py")["Recent"](window=2)
    pool = SimpleNamespace(random=Random(0), snapshots=lambda of: [f"{of}-{step}" for step in range(5)])
    assert {matchmaker.opponent(pool) for _ in range(20)} == {"main-3", "main-4"}


def test_the_extra_head_learns_its_target(tmp_path):
    file = EXAMPLES / "extra_head.py"
    settings = {"learner.learning_rate": 0.01}
    run = train(tmp_path / "run", steps=40, network=f"{file}:Net", algorithm=f"{file}:PredictLegal", settings=settings)
    errors = logged(run, "loss/legal")
    assert errors[-1] < errors[0] / 2


def test_the_network_with_a_memory_recalls_a_cue(tmp_path):
    own = {"game": f"{ROOT}/scripts/recall.py:Recall(cues=2,delay=2)", "network": f"{EXAMPLES}/memory.py:Recurrent"}
    run = train(
        tmp_path / "run", steps=60, settings={"learner.learning_rate": 0.01, "learner.muon_rate_ratio": 2}, **own
    )
    (result,) = league.evaluate(run_dir=run, games=100, seed=0, **own)["results"]
    assert result["mean_return"] > 0.9  # Chance is a half.


def test_the_tutorials_game_is_learned_and_its_bot_never_loses_from_the_first_seat(tmp_path):
    game = f"{EXAMPLES}/chomp.py:Chomp"
    run = train(tmp_path / "run", game, steps=80)
    opponents = ["random", f"{EXAMPLES}/chomp_bot.py:perfect"]
    random, perfect = league.evaluate(run_dir=run, game=game, opponents=opponents, games=100, seed=0)["results"]
    assert random["score"] > 0.7
    assert [seat["wins"] for seat in perfect["seats"] if seat["name"] == "second"] == [0]


def test_the_manual_quotes_every_example_as_it_is():
    """A quotation is a block of Python whose first line names the file."""
    manual = "".join(page.read_text() for page in PAGES)
    quoted = dict(re.findall(r"```python\n# examples/(\S+)\n(.*?)```", manual, re.DOTALL))
    assert quoted == {file.name: file.read_text() for file in EXAMPLES.glob("*.py")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_resolve(page):
    def prose(path):
        return re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)

    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", prose(target), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, link
