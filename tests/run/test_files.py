import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import league
from league.errors import InputError
from league.run import checkpoints
from league.run.checkpoints import Checkpoint
from league.run.directory import RunDirectory
from league.run.files import write_atomically
from league.run.metrics import MetricsFile
from tests.commands import read_metrics

FORMAT_1 = Path(__file__).with_name("format-1")  # a run of go5, as that format stored it. Never make it anew.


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
    assert RunDirectory(run).read_status().step == 300
    assert league.evaluate(run_dir=run, opponents=["first"])["results"][0]["score"] > 0.8
    assert league.train(run_dir=run, resume=True, steps=305)["step"] == 305
    assert league.evaluate(run_dir=run, opponents=["first"])["results"][0]["score"] > 0.8


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a league checkpoint"),
        ((FORMAT_1 / "checkpoints/main-0.safetensors").read_bytes()[:-9], "damaged"),
        (safetensors.numpy.save({"weights": np.zeros(1)}), "not written by league"),
        (safetensors.numpy.save({}, {"league": json.dumps({"format": 2})}), "has format 2.*Upgrade"),
        ((FORMAT_1 / "state.safetensors").read_bytes(), "state for --resume"),
    ],
    ids=["empty", "cut short", "foreign", "newer", "state"],
)
def test_a_bad_checkpoint_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        checkpoints.load(Checkpoint, tmp_path / "bad")


def test_metrics_drop_a_torn_line_and_never_log_a_step_twice(tmp_path):
    MetricsFile(path := tmp_path / "metrics.jsonl").append(5, 1.0, {"loss": 1, "broken": float("nan")})
    path.write_text(path.read_text() + '{"step": 6, "ti')
    reopened = MetricsFile(path)
    assert reopened.append(5, 2.0, {"loss": 2, "score": 3}) == {"score": 3}
    assert read_metrics(tmp_path) == [{"step": 5, "time": 1, "loss": 1}, {"step": 5, "time": 2, "score": 3}]


def test_sample_games_are_bounded(tmp_path):
    run = RunDirectory(tmp_path)
    for step in range(0, 3000, 100):
        run.save_games(step, {"game.sgf": b"(;)"})
    assert sorted(each.name for each in run.games.iterdir()) == [f"step-{step:09d}" for step in range(1000, 3000, 100)]
