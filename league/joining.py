"""`league actor` and `league evaluator`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from league.errors import check_number
from league.processes import available_cpus
from league.run import configuration
from league.signals import stop_signals
from league.workers.assignment import Door
from league.workers.doors import read_place
from league.workers.host import Host
from league.workers.keyring import read_worker_key


def join(role: str, address: str, key: Path, settings: Mapping[str, Any], patience_minutes: float) -> None:
    check_number("--patience", patience_minutes, 0, 1_000_000)
    door = Door(address=str(read_place(address, "--connect")), key=read_worker_key(key.expanduser()))
    configuration.validated({"game": "go9"} | (given := configuration.merged(settings)))
    with stop_signals() as should_stop:
        Host(role, given, available_cpus(), should_stop).serve(door, 60 * patience_minutes)
