"""A real run's metrics are logged in two starts, as a resumed run's are, and read back by each tracker's own client."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from league import InputError
from league.config.loading import validated
from league.config.stored import check_code_is_named
from league.tracking import Subject
from league.tracking.process import Trackers
from tests.commands import read_metrics, series

KEYS = [f"eval/random/{pooled}win_rate_{colour}" for colour in ("black", "white") for pooled in ("", "pooled/")]
OWN = """
import json

class Lines:
    def __init__(self, run, name):
        self.file = open(run.folder / name, "a")

    def log(self, step, metrics):
        print(json.dumps({"step": step, **metrics}), file=self.file)

    def close(self):
        self.file.close()
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory, go_run):
    (folder := tmp_path_factory.mktemp("trackers") / "run").mkdir()
    (folder / "own.py").write_text(OWN)
    shutil.copy(go_run.path / "metrics.jsonl", folder)
    lines, names = read_metrics(folder), ["wandb", "mlflow", f"{folder}/own.py:Lines(name='own.jsonl')"]
    lines = [each for each in lines if KEYS[0] in each or "loss/value" in each]
    assert [line["step"] for line in lines] != sorted(line["step"] for line in lines), "no evaluation came late"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder.parent)
        for budget, own in ((30, lines[: len(lines) // 2]), (40, lines[len(lines) // 2 :])):
            subject = Subject(id="abc", name="name", folder=folder, details={"settings.budget.steps": budget})
            with Trackers.running(names, subject) as trackers:
                for line in own:
                    metrics = {key: each for key, each in line.items() if key not in ("step", "time")}
                    trackers.log(line["step"], metrics, {"game.sgf": b"(;)"} if line is own[-1] else {})
    return folder


def test_wandb(run):
    records = []
    for folder in sorted(run.glob("wandb/wandb/offline-run-*")):
        command = [Path(sys.executable).with_name("wandb"), "leet", "inspect", "--json", folder]
        records += map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
    history = [each["history"]["item"] for each in records if each["type"] == "history"]
    for key in KEYS:
        assert [(each["step"], each[key]) for each in history if key in each] == series(run, key)
    assert [each["run"]["run_id"] for each in records if each["type"] == "run"] == ["abc", "abc"]
    assert {each["metric"].get("step_metric") for each in records if each["type"] == "metric"} == {None, "step"}
    assert not {"stats", "output", "output_raw"} & {each["type"] for each in records}


def test_mlflow(run):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{run.parent}/mlflow.db")
    (own,) = client.search_runs([client.get_experiment_by_name("league").experiment_id])
    for key in KEYS:
        assert [(each.step, each.value) for each in client.get_metric_history(own.info.run_id, key)] == series(run, key)
    key = "settings.budget.steps"
    assert (own.data.params[key], own.data.tags[key], own.info.status) == ("30", "40", "FINISHED")
    assert [each.path for each in client.list_artifacts(own.info.run_id, "games/300")] == ["games/300/game.sgf"]


def test_a_users_own(run):
    lines = list(map(json.loads, (run / "own.jsonl").read_text().splitlines()))
    for key in KEYS:
        assert [(each["step"], each[key]) for each in lines if key in each] == series(run, key)


def test_a_stored_run_imports_its_tracker_only_if_the_user_names_it():
    stored = validated({"game": "go5", "trackers": ["wandb", "own.py:Lines"]})
    with pytest.raises(InputError, match=r"add --tracker own\.py:Lines"):
        check_code_is_named(stored, {}, "run")
    check_code_is_named(stored, {"trackers": ["own.py:Lines"]}, "run")
