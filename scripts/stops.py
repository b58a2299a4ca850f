"""Stop a run in every way, at every moment, from the command and from Python: `python scripts/stops.py FOLDER`.

After each stop, every step that was made must be on disk, no process may be left, and the status must be true.
"""

import argparse
import contextlib
import itertools
import json
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil
from trials import LEAGUE, family, is_gone, kill, status, until

from league.store import lookup
from league.store.directory import RunDirectory
from league.store.state import load_state

WAYS = "ctrl-c", "sigterm", "terminal", "pipe"
MOMENTS = "constructor", "start-up", "update", "save"
ENTRIES = "command", "python"
_GATED = Path(__file__).resolve().with_name("gated.py")
_CAUSES = {"ctrl-c": "Ctrl-C", "sigterm": "SIGTERM", "terminal": "closed", "pipe": "closed"}
_SIGNALS = {"ctrl-c": signal.SIGINT, "sigterm": signal.SIGTERM, "terminal": signal.SIGHUP}
_SLOW_UPDATE_NOTICE = b"Waiting for the learner"
# Opening a terminal makes it the controlling one of a session's leader, which then gets its Ctrl-C and its hang-up.
_IN_TERMINAL = ["/bin/sh", "-c", 'exec 0<>"$0" && exec "$@"']


def _command(entry: str, moment: str) -> list[str]:
    settings: dict[str, object] = {"run.log_seconds": 0, "evaluation.cpu_share": 0}
    settings |= {"run.checkpoint_seconds": 0.2} if moment == "save" else {}
    settings |= {"network.factory": f"{_GATED}:network"} if moment == "update" else {}
    if entry == "command":
        assignments = (word for key, value in settings.items() for word in ("--set", f"{key}={value}"))
        return [*LEAGUE, "train", "--game", f"{_GATED}:Echo", "--run-dir", "run", *assignments]
    show = "lambda status: print(status['step'], flush=True)"
    call = f"league.train('{_GATED}:Echo', run_dir='run', settings={settings}, on_status={show})"
    return [sys.executable, "-c", f"import league; {call}; open('went-on', 'w')"]


class _Screen:
    """The other end of a run's output: a terminal, or a pipe. It is read until it is closed."""

    def __init__(self, is_pipe: bool) -> None:
        self.ours, self.theirs = os.pipe() if is_pipe else pty.openpty()
        self.text, self._is_open = b"", True
        os.set_blocking(self.ours, False)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        while self._is_open:
            with contextlib.suppress(OSError):
                self.text += os.read(self.ours, 1 << 16)
            time.sleep(0.01)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._reader.join()
            os.close(self.ours)


def trial(folder: Path, way: str, moment: str, entry: str) -> str:
    folder.mkdir(parents=True)
    run, gate, screen = RunDirectory(folder / "run"), folder / moment, _Screen(is_pipe=way == "pipe")
    if moment in ("constructor", "start-up"):
        gate.touch()
    command = [*([] if way == "pipe" else [*_IN_TERMINAL, os.ttyname(screen.theirs)]), *_command(entry, moment)]
    options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": screen.theirs, "stderr": screen.theirs}
    process = psutil.Popen(command, cwd=folder, start_new_session=True, env=os.environ | {"TERM": "xterm"}, **options)
    os.close(screen.theirs)
    try:
        if not gate.exists():
            until(lambda: status(run.path)["step"] > (status(run.path).get("saved_step") or 0))
            gate.touch()
        until(folder.joinpath(f"{moment}.reached").exists)
        processes, learnt = family(process), status(run.path)["step"]
        if way == "ctrl-c":
            os.write(screen.ours, b"\x03")
        elif way == "sigterm":
            process.terminate()
        else:
            screen.close()
        if moment == "update" and entry == "command" and way in ("ctrl-c", "sigterm"):
            until(lambda: _SLOW_UPDATE_NOTICE in screen.text)
        if moment == "update":
            time.sleep(5)
        if moment in ("update", "save") or way == "pipe":  # a closed pipe shows only at the next print
            gate.unlink()
        code = int(process.wait(60) or 0)
        until(lambda: all(map(is_gone, processes)), seconds=10)
    finally:
        kill(family(process))
        screen.close()
    return _judge(folder, way, moment, entry, code, learnt, screen.text.decode(errors="replace"))


def _judge(folder: Path, way: str, moment: str, entry: str, code: int, learnt: int, output: str) -> str:
    run = RunDirectory(folder / "run")
    assert not (folder / "went-on").exists(), "the script went on to its next line"
    if moment == "constructor" and way != "pipe":
        assert code != 0 and not run.path.exists(), output
        return f"exit {code:d}, and no run was made"
    expected = 0 if entry == "command" else 1 if way == "pipe" else -_SIGNALS[way]
    assert code == expected, f"exit {code}: {output[-2000:]}"
    final, cause = run.read_status(), "BrokenPipeError" if (way, entry) == ("pipe", "python") else _CAUSES[way]
    assert (final.outcome, cause in str(final.cause), run.report.exists()) == ("interrupted", True, True), final
    logged = max((json.loads(line)["step"] for line in run.metrics.read_text().splitlines()), default=0)
    saved = load_state(run).state.progress.step if run.state.exists() else 0
    assert saved == final.step == logged >= learnt + (moment == "update"), (saved, final.step, logged, learnt)
    assert not saved or lookup.checkpoint("latest", run.path).checkpoint.step == saved
    return f"exit {code:d}, {final.outcome}, saved at step {saved}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs=3, metavar=("WAY", "MOMENT", "ENTRY"), help=f"of {WAYS}, {MOMENTS}, {ENTRIES}")
    arguments = parser.parse_args()
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup, the runs would inherit that it is ignored.
    for case in [arguments.only] if arguments.only else itertools.product(WAYS, MOMENTS, ENTRIES):
        print(f"{', '.join(case)}: {trial(arguments.folder.absolute() / '_'.join(case), *case)}", flush=True)


if __name__ == "__main__":
    main()
