"""A machine that works for a run elsewhere: `league actor`, `league evaluator`, or one of torchrun's later ranks."""

import contextlib
import dataclasses
import logging
import secrets
import socket
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from league.config import loading, sizing, stored
from league.config.settings import Settings
from league.core.experience import ExperienceSpec
from league.errors import InputError, LeagueError
from league.games.registry import make_game
from league.runtime.assignment import SERVERS, Assignment, Backoff, Endpoint
from league.runtime.cluster.listening import read_place
from league.runtime.cluster.torchrun import Invitation
from league.runtime.hardware import why_no_gpu
from league.runtime.messages import Finish, Hello, Weights, Welcome
from league.runtime.supervision.health import Health
from league.runtime.supervision.supervisor import Supervisor
from league.transport.codec import MalformedMessage
from league.transport.sockets import SILENT_SECONDS, Client, Lost, NotAdmitted, Refused, private_addresses

_logger = logging.getLogger("league")
_TURN_SECONDS = 0.25
_REMINDER_SECONDS = 60.0
_TRIES_OF_A_KEY = 3
_SIGNAL_SKEW_SECONDS = 8.0  # at most, between the signals that stop the ranks of one job
_UPDATES_AFTER_A_STOP = 10  # more than rank 0 makes once it has been told to stop


@dataclasses.dataclass(frozen=True, slots=True)
class Node:
    role: str  # actor, evaluator or rank
    given: Mapping[str, Any]  # this machine's own settings, which include any code that it is to run
    cpus: int
    should_stop: Callable[[], bool]

    def serve(self, endpoint: Endpoint, patience: float) -> None:
        """Work until the run has spent its budget. `patience` is the seconds for which it may be out of reach."""
        backoff, heard, said, refusals = Backoff(), time.monotonic(), ("", 0.0), 0
        while not self.should_stop():
            try:
                link, welcome = _join(endpoint)
                try:
                    said, refusals = ("", 0.0), 0
                    return self._work(link, welcome, endpoint)
                finally:
                    heard = time.monotonic()
            except Lost as why:
                refusals = refusals + 1 if isinstance(why, NotAdmitted) else 0
                if refusals >= _TRIES_OF_A_KEY:
                    raise InputError(
                        f"{endpoint.address} does not accept this key. Use the worker.key of the run listening there."
                    ) from None
                if time.monotonic() - heard > patience:
                    raise LeagueError(f"Gave up on {endpoint.address} after {patience:.0f} s: {why}.") from None
                if not refusals and (str(why) != said[0] or time.monotonic() > said[1] + _REMINDER_SECONDS):
                    said = str(why), time.monotonic()
                    _logger.warning(f"Cannot reach the run at {endpoint.address}: {why}. Still trying.")
            self._wait(backoff.next())

    def follow(self, invitation: Invitation, patience: float) -> None:
        """Work as a later rank. The invitation may be from before a restart, until rank 0 has written a new one."""
        deadline = time.monotonic() + patience
        while not self.should_stop() and (endpoint := invitation.read(self.should_stop)):
            try:
                link, welcome = _join(endpoint)
            except Lost as why:
                if time.monotonic() > deadline:
                    raise LeagueError(f"Cannot reach rank 0 at {endpoint.address}: {why}.") from None
                self._wait(2 * _TURN_SECONDS)
                continue
            try:
                return self._work(link, welcome, endpoint)
            except Lost as why:
                if not self.should_stop():
                    raise LeagueError(f"Rank 0 has gone: {why}.") from None

    def _work(self, link: Client, welcome: Welcome, endpoint: Endpoint) -> None:
        is_rank = self.role == "rank"
        with (
            link,
            private_addresses() as addresses,
            tempfile.TemporaryDirectory(prefix="league-logs-") as logs,
            Supervisor(Path(logs)) as supervisor,
            Client(addresses + "learner") if is_rank else contextlib.nullcontext() as learner,
        ):
            link.send(Hello("node"))
            settings, experience = self._settings(welcome, endpoint.address)
            counts = {"evaluator": settings.evaluation.count}
            if self.role != "evaluator":
                counts = {"actor": settings.actors.count or 0}
            if is_rank:
                counts = {"learner": 1, "inference": 1} | counts
            common = Assignment(
                settings=settings,
                experience=experience,
                seed=0,
                cpus=self.cpus,
                addresses=addresses,
                endpoint=endpoint.model_copy(update={"start": welcome.start}),
                remote=("coordinator",) if is_rank else SERVERS,
                ranked=is_rank,
            )
            for role, index in ((role, index) for role, count in counts.items() for index in range(count)):
                own = {"seed": secrets.randbits(63), "index": index}
                supervisor.start(role, f"{role}-{index}", common.model_copy(update=own))
            names = ", ".join(worker.name for worker in supervisor.workers)
            _logger.info(f"Working for the run of {experience.game.name} at {endpoint.address}, with {names}.")
            health = Health(supervisor, irreplaceable=["learner"])
            may_leave = Departure(learner, self.should_stop).is_due if learner else self.should_stop
            while not may_leave():
                if isinstance(link.poll(_TURN_SECONDS), Finish):
                    return _logger.info("The run has spent its budget.")
                health.waited(_TURN_SECONDS)
                try:
                    health.restart_failed()
                except LeagueError:
                    if not (is_rank and supervisor.workers[0].process.returncode == 0):
                        raise
                    break  # the first rank has told its learner to stop
        return None

    def _settings(self, welcome: Welcome, address: str) -> tuple[Settings, ExperienceSpec]:
        """Return the run's settings, except that whatever names code comes from this machine's own command."""
        try:
            theirs = Settings.model_validate_json(welcome.settings)
            experience = TypeAdapter(ExperienceSpec).validate_json(welcome.experience)
        except ValidationError:
            raise InputError(f"Cannot read the settings of {address}. Install the same release on both.") from None
        spec, used = experience.game, {"game"}
        if self.role == "evaluator":
            used |= {"evaluation.game", "evaluation.opponents"}
        elif self.role == "rank" or theirs.actors.runs_network:
            used |= {"network.factory", "algorithm"}
        stored.check_code_is_named(theirs, self.given, f"The run at {address}", used)
        own: dict[str, Any] = {key: each for key, each in self.given.items() if key in used}
        game = make_game(own.get("game", theirs.game), spec)
        own["game"] = game.spec.name
        stored.check_same_code(theirs, own, f"The run at {address}")
        for field in dataclasses.fields(spec):
            there, here = getattr(spec, field.name), getattr(game.spec, field.name)
            if field.name != "name" and there != here:
                raise InputError(f"{game.spec.name} differs from the run's: its {field.name} is {here}, not {there}.")
        if self.role != "rank":
            own |= {"actors.count": self.given.get("actors.count") or (self.cpus if self.role == "actor" else 0)}
            own |= {"actors.games": self.given.get("actors.games"), "evaluation.cpu_share": 1.0}
            own |= {"evaluation.count": self.given.get("evaluation.count") or 1}
        elif theirs.run.device == "cuda" and (
            reason := "its command asks for that" if self.given.get("run.device") == "cpu" else why_no_gpu()
        ):
            own |= self._without_a_gpu(theirs, reason)
        return loading.validated(loading.merged(theirs.model_dump(), own)), dataclasses.replace(
            experience, game=game.spec
        )

    def _without_a_gpu(self, theirs: Settings, reason: str) -> dict[str, Any]:
        """The settings that change for a rank that has only CPUs, where rank 0 has a GPU."""
        if self.given.get("run.device") == "cuda":
            raise InputError(f"There is no CUDA GPU on {socket.gethostname()}: {reason}. Give --device auto or cpu.")
        _logger.warning(f"This rank uses the CPUs of {socket.gethostname()}, since {reason}. Rank 0's GPU will wait.")
        unset = theirs.model_copy(update={"learner": theirs.learner.changed({"threads": 0})})
        threads = sizing.for_machine(unset, self.cpus, theirs.evaluation.opponents).learner.threads
        return {"run.device": "cpu", "learner.threads": self.given.get("learner.threads") or threads}

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.should_stop() and time.monotonic() < deadline:
            time.sleep(0.05)


class Departure:
    """When a later rank that has been told to stop may leave without a word from rank 0.

    Rank 0 cannot finish an update, and so cannot save, without every rank. So a rank stays for as long as that takes,
    and leaves only if training carries on, which shows that rank 0 was not told to stop.
    """

    def __init__(self, learner: Client, should_stop: Callable[[], bool]) -> None:
        self._learner, self._should_stop = learner, should_stop
        self._told_at: float | None = None
        self._is_subscribed = False
        self._versions = set[tuple[str, int]]()

    def is_due(self) -> bool:
        if not self._should_stop():
            return False
        self._told_at = self._told_at or time.monotonic()
        with contextlib.suppress(Lost):  # the learner has ended, which its supervisor will see
            if not self._is_subscribed and time.monotonic() >= self._told_at + _SIGNAL_SKEW_SECONDS:
                self._is_subscribed = self._learner.offer(Hello("node"))
            while isinstance(weights := self._learner.poll(), Weights):
                self._versions.add((weights.slot, weights.version))
        return len(self._versions) - len({slot for slot, _ in self._versions}) > _UPDATES_AFTER_A_STOP


def _join(endpoint: Endpoint) -> tuple[Client, Welcome]:
    """ZeroMQ keeps to itself why it cannot connect, so a plain socket asks first."""
    place = read_place(endpoint.address, "--connect")
    try:
        socket.create_connection((place.host, place.port), SILENT_SECONDS / 2).close()
    except (OSError, UnicodeError) as error:
        raise Lost(str(getattr(error, "strerror", None) or error).lower()) from None
    try:
        return endpoint.join("coordinator")
    except (Refused, MalformedMessage) as why:
        raise InputError(f"Cannot join {endpoint.address}: {why}. Install the same release on both.") from None
