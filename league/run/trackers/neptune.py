"""Neptune, through its own client: online when a token and a project are set, and otherwise offline."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from league.run.trackers import Subject

_CONNECT_SECONDS = "20"


class NeptuneTracker:
    def __init__(self, run: Any, offline: bool) -> None:
        self._run, self._offline = run, offline

    def log(self, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> None:
        from neptune.types import File

        for key, value in metrics.items():
            self._run[key].append(float(value), step=step)
        for name, content in games.items():
            stem, _, extension = name.rpartition(".")
            self._run[f"games/{step}/{stem}"].upload(File.from_content(content, extension=extension))
        if self._offline:
            self._run.wait()  # nothing reaches the disk before this

    def close(self) -> None:
        self._run.stop()


def start(subject: Subject, folder: Path, notify: Callable[[str], None]) -> NeptuneTracker:
    os.environ["NEPTUNE_DATA_DIRECTORY"] = str(folder)
    os.environ.setdefault("NEPTUNE_RETRIES_TIMEOUT", _CONNECT_SECONDS)  # read when the client is imported
    run, token = None, os.environ.get("NEPTUNE_API_TOKEN")
    if not (token and os.environ.get("NEPTUNE_PROJECT")):
        why = "NEPTUNE_API_TOKEN and NEPTUNE_PROJECT are not both set"
    elif token == "ANONYMOUS":
        why = "the anonymous token belongs to the hosted service, which has closed"
    else:
        try:
            run = _init(subject, "async")
        except Exception as error:  # only its type is shown, since its text may quote the token
            why = f"connecting to the server failed with {type(error).__name__}"
    offline = run is None
    if run is None:
        run = _init(subject, "offline")
        notify(f"Neptune is logging offline, to {folder}: {why}.")
    run["run_id"] = subject.id
    for key, value in subject.details.items():
        if value is not None:
            run[key.replace(".", "/")] = value if isinstance(value, float | str) or _is_int32(value) else str(value)
    return NeptuneTracker(run, offline)


def _is_int32(value: object) -> bool:
    return isinstance(value, int) and abs(value) < 2**31  # Neptune's integers are no wider


def _init(subject: Subject, mode: str) -> Any:
    import neptune

    # Left alone, the client uploads source files, the git diff and all output.
    return neptune.init_run(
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
