import signal
import sys

import pytest

from league import LeagueError
from league.runtime.supervision.health import Health
from league.runtime.supervision.supervisor import MAX_LOG_BYTES, Supervisor
from tests.commands import wait_until
from tests.runtime.samples import SETTINGS


@pytest.fixture
def supervisor(tmp_path, monkeypatch):
    """Its workers do nothing, or fail if they are called `broken`."""
    (idle := tmp_path / "python").write_text('#!/bin/sh\ncase "$*" in *broken) echo why; exit 1;; esac\nexec sleep 600')
    idle.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(idle))
    with Supervisor(tmp_path) as supervisor:
        yield supervisor


def after(health, seconds):
    health.waited(seconds)
    return [worker.name for worker in health.restart_failed()]


@pytest.mark.parametrize(("role", "deaths", "gap", "cause"), [("broken", 3, 400, "why"), ("idle", 8, 30, "signal 9")])
def test_only_deaths_in_quick_succession_end_the_run(supervisor, role, deaths, gap, cause):
    health = Health(supervisor)
    supervisor.start(role, "one", SETTINGS)

    def die(seconds):
        role == "idle" and supervisor.workers[0].process.kill()
        supervisor.workers[0].process.wait()
        return after(health, seconds)

    for seconds in [gap] * 10 + [1000] + [1] * (deaths - 2):
        assert die(seconds) == ["one"]
    assert [worker.restarts for worker in supervisor.workers] == [9 + deaths]
    with pytest.raises(LeagueError, match=rf"(?s)one has died {deaths} times in {deaths - 1} s.*{cause}"):
        die(1)


def test_a_worker_is_frozen_once_it_has_stood_still_for_a_while(supervisor):
    health, worker = Health(supervisor), supervisor.start("idle", "one", SETTINGS)
    worker.process.send_signal(signal.SIGSTOP)
    wait_until(worker.is_suspended)
    assert [after(health, 1) for _ in range(4)] == [[], [], ["one"], []]
    assert worker.process.returncode == -9


def test_a_workers_log_is_capped_and_keeps_its_end(supervisor):
    worker = supervisor.start("idle", "one", SETTINGS)
    worker.log.write_bytes(b"chatter\n" * MAX_LOG_BYTES + b"the end")
    after(Health(supervisor), 1)
    assert worker.log.stat().st_size <= MAX_LOG_BYTES
    assert worker.log.read_bytes().endswith(b"chatter\nthe end")


def test_a_run_with_no_updates_is_ended_with_the_cause(supervisor, caplog):
    (health := Health(supervisor)).waited(25)
    health.check_progress(30, "they are stuck")
    health.waited(5)
    with pytest.raises(LeagueError, match=r"No update for 30 s.*they are stuck"):
        health.check_progress(30, "they are stuck")
    assert "No update for 25 s: they are stuck" in caplog.text
