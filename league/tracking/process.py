"""A process for each outside tracker, and the parent's handle on them, which never waits."""

import contextlib
import logging
import subprocess
import traceback
from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel

from league.factories import short_name
from league.runtime.messages import Finish, Hello, Log, Notice
from league.runtime.supervision.supervisor import Supervisor, Worker
from league.signals import stop_signals
from league.tracking import STEPS_MUST_RISE, Subject, open_tracker
from league.transport.sockets import Client, Lost, Server, private_addresses

_logger = logging.getLogger("league")
_IDLE_SECONDS, _BUSY_SECONDS = 5.0, 60.0  # how long a tracker may take to finish
_BUSY_SHARE = 0.02  # of a CPU


class TrackerAssignment(BaseModel):
    name: str
    address: str
    subject: Subject


class Trackers:
    def __init__(self) -> None:
        self._links: dict[Worker, Client] = {}
        self._behind: set[Worker] = set()

    @classmethod
    @contextlib.contextmanager
    def running(cls, names: Sequence[str], subject: Subject) -> Iterator["Trackers"]:
        trackers = cls()
        with (
            private_addresses() as addresses,
            Supervisor(subject.folder / "logs") as supervisor,
            contextlib.ExitStack() as clients,
        ):
            for number, name in enumerate(dict.fromkeys(names)):
                assignment = TrackerAssignment(name=name, address=f"{addresses}{number}", subject=subject)
                client = clients.enter_context(Client(assignment.address))
                client.send(Hello("parent"))
                trackers._links[supervisor.start("tracker", short_name(name), assignment)] = client
            try:
                yield trackers
            finally:
                with stop_signals() as stop:  # they have their own time limits
                    trackers._finish()
                stop.let_act()

    def log(self, step: int, metrics: dict[str, float], games: Mapping[str, bytes], is_repeat: bool = False) -> None:
        """`is_repeat` says that figures of lost weights may have been logged at this step or after it."""
        for worker, client in self._links.items():
            if is_repeat and worker.name in STEPS_MUST_RISE:
                continue
            if not client.offer(Log(step, metrics, dict(games))) and worker not in self._behind:
                self._behind.add(worker)
                _logger.warning(f"The {worker.name} tracker is far behind, and is missing metrics.")

    def check(self) -> None:
        """Pass on what the trackers have to say, and let go of any that has ended."""
        for worker, client in list(self._links.items()):
            status = worker.process.poll()
            with contextlib.suppress(Lost):
                while isinstance(notice := client.poll(), Notice):
                    _logger.warning(notice.text)
            if status is not None:
                del self._links[worker]
            if status:
                _logger.warning(f"The {worker.name} tracker has died; metrics.jsonl goes on. {worker.obituary()[0]}")

    def _finish(self) -> None:
        for client in self._links.values():
            client.offer(Finish())
        for worker in self._links:
            if not _ends(worker):
                _logger.warning(
                    f"The {worker.name} tracker did not finish in time, so it may lack some of metrics.jsonl."
                )
        self.check()


def _ends(worker: Worker) -> bool:
    """One that is busy, with its imports or a backlog, is given longer than one that waits on a server."""
    for _ in range(round(_BUSY_SECONDS / _IDLE_SECONDS)):
        before = worker.cpu_seconds()
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.process.wait(_IDLE_SECONDS)
        if worker.cpu_seconds() - before < _BUSY_SHARE * _IDLE_SECONDS:
            break
    return worker.process.poll() is not None


def track(assignment: TrackerAssignment) -> None:
    server = Server(assignment.address)
    parent, _ = server.receive()

    def notify(text: str) -> None:
        server.send(parent, Notice(text))

    tracker = open_tracker(assignment.name, assignment.subject, notify)
    complained = False
    while isinstance(entry := server.receive()[1], Log):
        try:
            tracker.log(entry.step, entry.metrics, entry.games)
        except Exception as error:
            if not complained:
                traceback.print_exc()
                notify(f"The {assignment.name} tracker raised {type(error).__name__}; see its log.")
            complained = True
    tracker.close()


def main(orders: bytes) -> None:
    track(TrackerAssignment.model_validate_json(orders))
