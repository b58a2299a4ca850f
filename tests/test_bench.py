import json

import pytest

from league.bench.bottleneck import bottleneck
from league.bench.measure import efficiency
from league.bench.system import Rates
from league.cli.bench_view import print_bench
from tests.commands import league


def test_efficiency_is_the_share_of_the_cores_that_the_bare_network_would_need():
    """Playing 3,000 moves takes half a core, and training on 2,000 takes a whole one."""
    bare = {"forward": 6000, "train": 2000}
    assert efficiency(Rates(3000, 2000, {}, 0), bare, cores=2) == pytest.approx(0.75)
    assert efficiency(Rates(3000, 0, {}, 0), bare, cores=4) == pytest.approx(0.125)


def test_every_figure_is_measured(tmp_path, capsys):
    done = league("bench", "--seconds", 1, "--json", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, []), done.stderr
    report = json.loads(done.stdout)
    assert report["seconds"] == 1
    rates = [each for key, each in report.items() if key.endswith("_per_s")]
    assert min(min(each.values()) if isinstance(each, dict) else each for each in rates) > 0
    assert report["efficiency"] > 0
    print_bench(report)
    assert f"Efficiency: {report['efficiency']:.2f}" in capsys.readouterr().out
    assert 0 < sum(report["cores_used"].values()) < 1.2 * report["cores"]


@pytest.mark.parametrize(
    ("cores", "used", "wait", "device", "role", "words"),
    [
        (2, (0.1, 0.5, 1.3, 0.05), 0.3, "cpu", "learner", "67% of that is the learner"),
        (2, (1.5, 0.1, 0.2, 0.05), 0.8, "cpu", "actor", "step faster"),
        (16, (1.0, 0.5, 1.0, 0.1), 0.05, "cuda", "learner", "batch_size"),
        (16, (3.9, 0.6, 0.4, 0.1), 0.6, "cuda", "actor", "--actors"),
        (16, (1.0, 0.95, 0.4, 0.1), 0.6, "cpu", "inference", "--inference local"),
        (16, (0.2, 0.05, 0.1, 0.1), 0.9, "cpu", "actor", "past the cores"),
    ],
)
def test_the_bottleneck_is_the_part_with_no_time_to_spare(cores, used, wait, device, role, words):
    rates = Rates(1, 1, dict(zip(("actor", "inference", "learner", "coordinator"), used, strict=True)), wait)
    found = bottleneck(rates, cores, 4, device)
    assert (found["role"], words in found["reason"]) == (role, True)


@pytest.mark.parametrize(
    ("learner", "load", "role"), [(0.4, 1.0, "other programs"), (0.4, 0.5, "learner"), (1.5, 1.0, "learner")]
)
def test_other_programs_are_blamed_only_if_they_take_the_cores_that_training_lacks(learner, load, role):
    rates = Rates(1, 1, {"actor": 0.1, "inference": 0.3, "learner": learner, "coordinator": 0.0}, 0.1, load)
    assert bottleneck(rates, 2, 1, "cpu")["role"] == role


def test_it_measures_the_budget_and_the_settings_that_it_is_given(tmp_path):
    changes = ["--set", "network.blocks=1", "--set", "learner.trained_share=0.05"]
    done = league("bench", "--game", "go5", "--seconds", 2, "--minutes", 0.001, *changes, "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert report["network"] == {"width": 32, "blocks": 1}
    assert 0 < report["trained_per_s"] < 0.15 * report["moves_per_s"]  # The default share is 0.35.


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--set", "algorithm=muzero"], "muzero"), (["--set", "width"], "key=value"), (["--minutes", -1], "minutes")],
)
def test_what_it_cannot_measure_is_refused_with_the_cause(arguments, cause, tmp_path):
    done = league("bench", "--game", "tic_tac_toe", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_an_unknown_game_is_refused_by_name(tmp_path):
    done = league("bench", "--game", "conect_four", cwd=tmp_path)
    assert (done.returncode, "connect_four" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
