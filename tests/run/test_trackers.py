"""Each test reads back what the real client wrote."""

import base64
import http.server
import json
import logging
import signal
import threading
from collections import defaultdict

import psutil
import pytest
from sgfmill import sgf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from league import standings
from league.run.trackers import Subject
from league.workers.tracker import Trackers
from tests.commands import read_metrics, series, wait_until


def neptune_log(folder):
    """The operations in the offline log, by key."""
    operations = defaultdict(list)
    for log in sorted(folder.glob("neptune/offline/*/data-*.log")):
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
    uploads = [path.read_bytes() for path in go_run.path.glob("neptune/offline/*/upload_path/*")]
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
def failing_server():
    """Answers 503, or once `hang` is set, nothing at all."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            if server.hang:
                finished.wait()
            else:
                self.send_error(503)

        def log_message(self, *_):
            pass

    server, finished = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    address = f"http://127.0.0.1:{server.server_port}"
    token = base64.b64encode(json.dumps({"api_address": address, "api_url": address, "api_key": "secret"}).encode())
    server.requests, server.hang = 0, False
    server.env = {"NEPTUNE_API_TOKEN": token.decode(), "NEPTUNE_PROJECT": "team/go", "no_proxy": "127.0.0.1"}
    threading.Thread(target=server.serve_forever).start()
    yield server
    finished.set()
    server.shutdown()
    server.server_close()


ENDLESS = ("train", "--game", "tic_tac_toe", "--run-dir", "run", "--set", "run.log_seconds=0.2")


def test_a_failing_neptune_server_sends_the_log_offline_and_the_token_nowhere(start, failing_server, tmp_path):
    command = start(*ENDLESS, "--tracker", "neptune", env=failing_server.env | {"NEPTUNE_RETRIES_TIMEOUT": "1"})
    command.until(
        lambda: "connecting to the server failed" in command.stderr and neptune_log(tmp_path / "run")["loss/value"]
    )
    command.process.terminate()
    assert command.process.wait() == 0
    assert failing_server.requests > 0
    assert logged(neptune_log(tmp_path / "run")["loss/value"]) == series(tmp_path / "run", "loss/value")
    token = failing_server.env["NEPTUNE_API_TOKEN"].encode()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and token in path.read_bytes()]


def test_training_goes_on_with_one_tracker_hung_and_another_killed(start, failing_server, tmp_path):
    failing_server.hang = True
    command = start(*ENDLESS, "--tracker", "neptune", "--tracker", "tensorboard", env=failing_server.env)
    command.until(lambda: failing_server.requests and list(tmp_path.glob("run/tensorboard/*")))
    (victim,) = [each for each in command.descendants() if any("tensorboard.log" in f.path for f in each.open_files())]
    victim.kill()
    command.until(lambda: "The tensorboard tracker has died" in command.stderr)
    lines = len(read_metrics(tmp_path / "run"))
    command.until(lambda: len(read_metrics(tmp_path / "run")) > lines + 5)
    command.process.send_signal(signal.SIGINT)
    assert command.process.wait() == 0
    assert "neptune tracker did not finish in time" in command.stderr


def test_a_tracker_that_raises_or_is_frozen_costs_only_a_notice(tmp_path, caplog):
    subject = Subject(id="id", name="name", folder=tmp_path, details={})
    with caplog.at_level(logging.WARNING), Trackers.running(["tensorboard"], subject) as trackers:
        trackers.log(1, {"loss": "not a number"}, {})
        wait_until(lambda: trackers.check() or "tracker raised TypeError" in caplog.text)
        trackers.log(2, {"loss": 0.5}, {})
        events = EventAccumulator(str(tmp_path / "tensorboard"))
        wait_until(lambda: events.Reload().Tags()["scalars"])
        (process,) = [each for each in psutil.Process().children() if each.cmdline()[-1:] == ["tracker"]]
        process.suspend()
        for step in range(3, 40_000):
            trackers.log(step, {"loss": 0.5}, {})
        process.kill()
    assert "far behind" in caplog.text


def test_a_tracker_that_is_still_starting_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr("league.workers.tracker._IDLE_SECONDS", 1.0)  # less than Neptune's client takes to load
    with Trackers.running(["neptune"], Subject(id="id", name="name", folder=tmp_path, details={})) as trackers:
        trackers.log(1, {"loss": 0.5}, {})
    assert logged(neptune_log(tmp_path)["loss"]) == [(1, 0.5)]
