"""Opening a run to other machines: its address, its keys, and the command that joins it."""

import logging
import re
import shlex
import socket
import uuid
from dataclasses import dataclass

from league.config.settings import Settings
from league.errors import InputError
from league.games.registry import is_users_own
from league.runtime.assignment import Endpoint
from league.runtime.cluster.keyring import KeyFolder, keys_of
from league.runtime.cluster.torchrun import Job
from league.store.directory import RunDirectory
from league.transport.keys import Key

_logger = logging.getLogger("league")
_EVERYWHERE = ("0.0.0.0", "::")


@dataclass(frozen=True, slots=True)
class Place:
    host: str
    port: int

    def __str__(self) -> str:
        return f"tcp://[{self.host}]:{self.port}" if ":" in self.host else f"tcp://{self.host}:{self.port}"


def read_place(text: str, flag: str) -> Place:
    match = re.fullmatch(r"(?:tcp://)?(\[[0-9a-fA-F:.]+\]|[A-Za-z0-9_.-]{1,253}|\*):([0-9]{1,5})/?", text.strip())
    if not match or int(match[2]) > 65_535:
        raise InputError(f"{flag} takes tcp://HOST:PORT, as in tcp://192.168.1.5:5555, and not '{text}'.")
    return Place(match[1].strip("[]").replace("*", "0.0.0.0"), int(match[2]))


def place_to_listen(listen: str | None, job: Job | None) -> Place | None:
    """Return a free address and port, as numbers. torchrun's later ranks need one even if the user asks for none."""
    if listen:
        place = read_place(listen, "--listen")
    elif job and job.size > 1:
        place = Place("127.0.0.1" if job.neighbours == job.size else "0.0.0.0", 0)
    else:
        return None
    try:
        family = socket.AF_INET6 if ":" in place.host else socket.AF_INET
        with socket.create_server((place.host, place.port), family=family) as listener:
            return Place(*listener.getsockname()[:2])
    except (OSError, TypeError) as error:
        raise InputError(f"Cannot listen on {place}: {getattr(error, 'strerror', error)}.") from None


def make_endpoints(run: RunDirectory | None, place: Place, job: Job | None) -> tuple[Endpoint, Endpoint]:
    """Return the gateway's own view of its endpoint, and the workers'. With no run, the keys last for this start."""
    start, (server, worker) = uuid.uuid4().hex, keys_of(run) if run else Key.pair()
    host = place.host if place.host not in _EVERYWHERE else job.host if job else socket.gethostname()
    outside = Endpoint(address=str(Place(host, place.port)), key=worker, start=start)
    return Endpoint(address=str(place), key=server, start=start), outside


def announce(endpoint: Endpoint, run: RunDirectory, settings: Settings) -> None:
    words = ["league", "actor", "--connect", endpoint.address, "--key", str(KeyFolder.of(run).file("worker"))]
    code = {"--game": settings.game}
    if settings.actors.runs_network:
        code |= {"--network": settings.network.factory, "--algorithm": settings.algorithm}
    words += [word for flag, name in code.items() if is_users_own(name) for word in (flag, name)]
    _logger.info(f"To join from another machine, copy the key there and run: {shlex.join(words)}")
