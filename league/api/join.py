"""`league actor` and `league evaluator`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from league.config import loading
from league.errors import check_number
from league.processes import available_cpus
from league.runtime.assignment import Endpoint
from league.runtime.cluster.keyring import read_worker_key
from league.runtime.cluster.listening import read_place
from league.runtime.cluster.node import Node
from league.signals import stop_signals


def join(role: str, address: str, key: Path, settings: Mapping[str, Any], patience_minutes: float) -> None:
    check_number("--patience", patience_minutes, 0, 1_000_000)
    endpoint = Endpoint(address=str(read_place(address, "--connect")), key=read_worker_key(key.expanduser()))
    loading.validated({"game": ""} | (given := loading.merged(settings)))
    with stop_signals() as should_stop:
        Node(role, given, available_cpus(), should_stop).serve(endpoint, 60 * patience_minutes)
