"""Neptune, through its own client: online when a token and a project are set, and otherwise offline.

The client can take minutes to give up on a server, which is longer than a short run lasts. So logging always starts
offline, and moves online, with all that came before, once the server has answered.
"""

import os
import shlex
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from league.tracking import Subject

_CONNECT_SECONDS = 20.0
_SILENT_SECONDS = 2.0  # how long a server may keep the end of a run waiting
_BUSY_SHARE = 0.02  # of a CPU, from which the client is at work and not waiting


class NeptuneTracker:
    def __init__(self, subject: Subject, folder: Path, notify: Callable[[str], None]) -> None:
        self._subject, self._folder, self._notify = subject, folder, notify
        self._data = folder / ".neptune"  # the only name that `neptune sync` accepts
        os.environ["NEPTUNE_DATA_DIRECTORY"] = str(self._data)
        earlier = set(self._data.glob("offline/*"))
        self._run, self._is_online = _open_run(subject, "offline"), False
        self._offline_folders = set(self._data.glob("offline/*")) - earlier
        self._backlog: list[tuple[int, Mapping[str, float], Mapping[str, bytes]]] = []  # kept while it connects
        self._connection: Future[Any] | None = None
        self._deadline = time.monotonic() + _CONNECT_SECONDS

        token = os.environ.get("NEPTUNE_API_TOKEN")
        if not (token and os.environ.get("NEPTUNE_PROJECT")):
            self._stay_offline("NEPTUNE_API_TOKEN and NEPTUNE_PROJECT are not both set")
        elif token == "ANONYMOUS":
            self._stay_offline("the anonymous token belongs to the hosted service, which has closed")
        else:
            self._connection = _in_background(lambda: _open_run(subject, "async"))

    def log(self, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> None:
        self._check_connection(gives_up=time.monotonic() > self._deadline)
        _write(self._run, step, metrics, games)
        if self._connection:
            self._backlog.append((step, metrics, games))

    def close(self) -> None:
        while self._connection:
            before = time.process_time()
            wait([self._connection], _SILENT_SECONDS)
            is_waiting = time.process_time() - before < _BUSY_SHARE * _SILENT_SECONDS
            self._check_connection(gives_up=is_waiting or time.monotonic() > self._deadline)
        stopping = _in_background(self._run.stop)
        if self._is_online and wait([stopping], _SILENT_SECONDS).not_done:
            self._notify(f"Neptune's server is slow to take the last metrics. {self._how_to_upload()}")
        stopping.result()

    def _check_connection(self, gives_up: bool) -> None:
        connection = self._connection
        if connection is None or not (connection.done() or gives_up):
            return
        backlog, self._backlog, self._connection = self._backlog, [], None
        if not connection.done():
            self._stay_offline("the server did not answer in time")
        elif error := connection.exception():  # only its type is shown, since its text may quote the token
            self._stay_offline(f"connecting to the server failed with {type(error).__name__}")
        else:
            offline, self._run, self._is_online = self._run, connection.result(), True
            for entry in backlog:
                _write(self._run, *entry)
            offline.stop()
            for folder in self._offline_folders:  # or a later sync would upload these steps again
                shutil.rmtree(folder)

    def _stay_offline(self, why: str) -> None:
        self._notify(f"Neptune is logging offline: {why}. {self._how_to_upload()}")

    def _how_to_upload(self) -> str:
        return f"To upload what is kept here: neptune sync --path {shlex.quote(str(self._folder))}"


def start(subject: Subject, folder: Path, notify: Callable[[str], None]) -> NeptuneTracker:
    return NeptuneTracker(subject, folder, notify)


def _open_run(subject: Subject, mode: str) -> Any:
    import neptune

    # Left alone, the client uploads source files, the git diff and all output.
    run = neptune.init_run(
        mode=mode,
        name=subject.name,
        custom_run_id=subject.id,
        source_files=[],
        git_ref=False,
        capture_stdout=False,
        capture_stderr=False,
        capture_traceback=False,
        capture_hardware_metrics=False,
    )
    run["run_id"] = subject.id
    for key, value in subject.details.items():
        if value is not None:
            run[key.replace(".", "/")] = value if isinstance(value, float | str) or _is_int32(value) else str(value)
    return run


def _is_int32(value: object) -> bool:
    return isinstance(value, int) and abs(value) < 2**31  # Neptune's integers are no wider


def _write(run: Any, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> None:
    from neptune.types import File

    for key, value in metrics.items():
        run[key].append(float(value), step=step)
    for name, content in games.items():
        stem, _, extension = name.rpartition(".")
        run[f"games/{step}/{stem}"].upload(File.from_content(content, extension=extension))
    run.wait(disk_only=True)  # nothing is sure to reach the disk before this


def _in_background(job: Callable[[], Any]) -> Future[Any]:
    """In a daemon thread, unlike an executor's, so that a server that never answers cannot keep the process alive."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
