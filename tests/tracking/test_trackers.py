"""Each test reads back what the real client wrote."""

import json
import logging
import shlex
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from pathlib import Path

import psutil
import pytest
from sgfmill import sgf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from league import standings
from league.tracking import Subject
from league.tracking.process import Trackers
from tests.commands import read_metrics, series, wait_until
from tests.tracking.neptune_server import NeptuneServer


def neptune_log(folder, mode="offline"):
    """The operations in the client's log on disk, by key."""
    operations = defaultdict(list)
    for log in sorted(folder.glob(f"neptune/.neptune/{mode}/*/data-*.log")):
        for line in log.read_text().splitlines(keepends=True):
            if line.endswith("\n"):
                operation = json.loads(line)["obj"]
                operations["/".join(operation["path"])].append(operation)
    return operations


def logged(operations):
    return [(each["step"], each["value"]) for operation in operations for each in operation.get("values", [])]


def metric_keys(run):
    return {key for line in read_metrics(run) for key in line} - {"step", "time"}


def test_neptune_holds_every_metric_the_settings_and_sample_games(go_run):
    log, keys = neptune_log(go_run.path), metric_keys(go_run.path)
    assert "Neptune is logging offline" in go_run.stderr
    groups = ("eval/random", "eval/first", "train/self", "train/league")
    assert keys >= {f"{group}/win_rate_{colour}" for group in groups for colour in ("black", "white")}
    assert keys >= {"loss/policy", "loss/value", "throughput/moves_per_s", "policy/lag"}
    for key in keys:
        assert logged(log[key]) == series(go_run.path, key)
    assert [log[f"settings/{key}"][0]["value"] for key in ("game", "seed", "learner/entropy")] == ["go5", 1, 0.06]
    uploads = [path.read_bytes() for path in go_run.path.glob("neptune/.neptune/offline/*/upload_path/*")]
    assert len(uploads) == sum(key.startswith("games/") for key in log) > 0
    assert {sgf.Sgf_game.from_bytes(each).get_size() for each in uploads if each.startswith(b"(")} == {5}
    assert [json.loads(each) for each in uploads if not each.startswith(b"(")] == [standings(go_run.path)]
    assert not any(key.startswith("monitoring") for key in log)
    assert [each["file_globs"] for each in log["source_code/files"]] == [[]]


def test_tensorboard_holds_every_metric_the_settings_and_sample_games(go_run):
    events = EventAccumulator(str(go_run.path / "tensorboard")).Reload()
    for key in metric_keys(go_run.path):
        steps, values = zip(*series(go_run.path, key), strict=True)
        assert tuple(each.step for each in events.Scalars(key)) == steps
        assert [each.value for each in events.Scalars(key)] == pytest.approx(values)
    assert {"settings", "games/random-as-white.sgf"} <= set(events.Tags()["tensors"])


@pytest.fixture
def server(monkeypatch):
    with NeptuneServer() as server:
        for name, value in (server.env | {"OAUTHLIB_INSECURE_TRANSPORT": "1"}).items():  # it has no TLS
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.answers.set()
        server.shutdown()


def neptune(folder):
    return Trackers.running(["neptune"], Subject(id="id", name="name", folder=folder, details={}))


def follow_advice(notices):
    command = shlex.split(notices.partition("what is kept here: ")[2].splitlines()[0])
    subprocess.run([Path(sys.executable).with_name(command[0]), *command[1:]], check=True)


def test_a_short_run_with_the_server_down_is_kept_for_neptune_sync(server, tmp_path, caplog):
    server.status = 503
    with neptune(tmp_path / "my run") as trackers:
        trackers.log(1, {"loss": 0.5}, {})
    assert "logging offline: the server did not answer" in caplog.text and "did not finish" not in caplog.text
    assert server.requests > 0
    server.status = 200
    follow_advice(caplog.text)
    assert server.series["loss"] == [(1, 0.5)]


def test_a_refused_token_sends_the_log_offline_and_is_written_nowhere(server, tmp_path, caplog):
    server.status = 403
    with neptune(tmp_path) as trackers:
        trackers.log(1, {"loss": 0.5}, {})
    assert "connecting to the server failed" in caplog.text
    assert logged(neptune_log(tmp_path)["loss"]) == [(1, 0.5)]
    written = [caplog.text.encode(), *(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())]
    assert not any(server.env["NEPTUNE_API_TOKEN"].encode() in each for each in written)


def test_a_server_that_answers_late_gets_each_step_once(server, tmp_path, caplog):
    server.answers.clear()
    with neptune(tmp_path) as trackers:
        trackers.log(1, {"loss": 0.5}, {})
        wait_until(lambda: neptune_log(tmp_path)["loss"])
        server.answers.set()
        trackers.log(2, {"loss": 0.25}, {})
    assert server.series["loss"] == [(1, 0.5), (2, 0.25)]
    assert not neptune_log(tmp_path) and "offline" not in caplog.text


def test_what_a_server_that_goes_down_has_missed_is_on_disk(server, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("league.tracking.process._IDLE_SECONDS", 3.0)
    with neptune(tmp_path) as trackers:
        wait_until(lambda: list(tmp_path.glob("neptune/.neptune/async/*")))
        wait_until(lambda: trackers.log(1, {}, {}) or not list(tmp_path.glob("neptune/.neptune/offline/*")))
        server.status = 503
        trackers.log(2, {"loss": 0.25}, {})
    assert "neptune sync --path" in caplog.text
    assert logged(neptune_log(tmp_path, "async")["loss"]) == [(2, 0.25)]


def test_training_goes_on_with_a_server_hung_and_a_tracker_killed(start, server, tmp_path):
    server.answers.clear()
    endless = ("train", "--game", "tic_tac_toe", "--run-dir", "run", "--set", "run.log_seconds=0.2")
    endless += "--set", "evaluation.cpu_share=0"
    command = start(*endless, "--tracker", "neptune", "--tracker", "tensorboard")
    command.until(lambda: server.requests and list(tmp_path.glob("run/tensorboard/*")))
    (victim,) = [each for each in command.descendants() if any("tensorboard.log" in f.path for f in each.open_files())]
    victim.kill()
    command.until(lambda: "The tensorboard tracker has died" in command.stderr)
    lines = len(read_metrics(tmp_path / "run"))
    command.until(lambda: len(read_metrics(tmp_path / "run")) > lines + 5)
    command.process.send_signal(signal.SIGINT)
    assert command.process.wait() == 0
    assert "the server did not answer in time" in command.stderr
    assert logged(neptune_log(tmp_path / "run")["loss/value"]) == series(tmp_path / "run", "loss/value")


def test_a_tracker_that_raises_or_is_frozen_costs_only_a_notice(tmp_path, caplog):
    subject = Subject(id="id", name="name", folder=tmp_path, details={})
    with caplog.at_level(logging.WARNING), Trackers.running(["tensorboard"], subject) as trackers:
        trackers.log(1, {"loss": "not a number"}, {})
        wait_until(lambda: trackers.check() or "tracker raised TypeError" in caplog.text)
        trackers.log(2, {"loss": 0.5}, {})
        events = EventAccumulator(str(tmp_path / "tensorboard"))
        wait_until(lambda: events.Reload().Tags()["scalars"])
        (process,) = [each for each in psutil.Process().children() if "league.tracking.process" in each.cmdline()]
        process.suspend()
        for step in range(3, 40_000):
            trackers.log(step, {"loss": 0.5}, {})
        process.kill()
    assert "far behind" in caplog.text


def test_a_tracker_that_is_still_starting_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr("league.tracking.process._IDLE_SECONDS", 1.0)  # less than Neptune's client takes to load
    with neptune(tmp_path) as trackers:
        trackers.log(1, {"loss": 0.5}, {})
    assert logged(neptune_log(tmp_path)["loss"]) == [(1, 0.5)]
