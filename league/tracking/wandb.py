"""Weights & Biases, through its own client: online if the user has logged in, and otherwise offline.

The client has one step counter, and drops whatever is logged at a lower step. An evaluation is logged late, at the
step of the weights that played. So our step is logged as a metric, which every chart takes as its axis.
"""

import contextlib
import netrc
import os
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from league.tracking import Subject

os.environ["WANDB_ERROR_REPORTING"] = "false"  # before the import, or the client reports to its makers

import wandb

_STEP = "step"
_CONNECT_SECONDS = 20.0


class WandbTracker:
    def __init__(self, subject: Subject, folder: Path, notify: Callable[[str], None]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._subject, self._folder = subject, folder
        why_offline = _why_offline()
        if not why_offline:
            try:
                self._open("online")
            except wandb.Error as error:  # only its type is shown, since its text may quote the key
                why_offline = f"connecting to the server failed with {type(error).__name__}"
                wandb.teardown()
        if why_offline:
            self._open("offline")
            upload = f"wandb sync {shlex.quote(str(Path(self._run.dir).parent))}"
            notify(f"wandb is logging offline: {why_offline}. To upload what is kept here: {upload}")
        self._run.define_metric(_STEP)
        self._run.define_metric("*", step_metric=_STEP)

    def log(self, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> None:
        self._run.log({**metrics, _STEP: step})
        for name, content in games.items():
            path = Path(self._run.dir, "games", str(step), Path(name).name)  # The client uploads this folder.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def close(self) -> None:
        self._run.finish()

    def _open(self, mode: str) -> None:
        # Left alone, the client also sends the console, the git state, the code and figures of the machine.
        settings = wandb.Settings(
            mode=mode,
            console="off",
            disable_git=True,
            save_code=False,
            x_disable_meta=True,
            x_disable_stats=True,
            x_disable_machine_info=True,
            x_save_requirements=False,
            init_timeout=_CONNECT_SECONDS,
        )
        self._run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "league"),
            id=self._subject.id,
            name=self._subject.name,
            dir=self._folder,
            resume="allow" if mode == "online" else None,
            settings=settings,
        )
        self._run.config.update(self._subject.details, allow_val_change=True)


def start(subject: Subject, folder: Path, notify: Callable[[str], None]) -> WandbTracker:
    return WandbTracker(subject, folder, notify)


def _why_offline() -> str | None:
    if (mode := os.environ.get("WANDB_MODE", "online")) != "online":
        return f"WANDB_MODE is {mode}"
    host = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    with contextlib.suppress(OSError, netrc.NetrcParseError):  # where `wandb login` keeps the key
        if host in netrc.netrc(os.environ.get("NETRC")).hosts:
            return None
    return None if os.environ.get("WANDB_API_KEY") else "you have not run `wandb login`, nor set WANDB_API_KEY"
