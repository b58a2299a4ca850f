"""Starting worker processes, starting one again, and ending them all."""

import contextlib
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil
from pydantic import BaseModel

from league.processes import WORKER_ENVIRONMENT, ProcessGroup
from league.runtime.supervision.watchdog import stack_of_hang

_LOG_TAIL_BYTES, _STACKS_BYTES = 4000, 100_000
_MODULES = {"gateway": "league.runtime.cluster.gateway", "tracker": "league.tracking.process"}
MAX_LOG_BYTES = 4 << 20  # past this, a log is cut down to its last quarter


@dataclass(eq=False)
class Worker:
    role: str
    name: str
    process: "subprocess.Popen[bytes]"
    log: Path
    log_start: int
    assignment: BaseModel
    restarts: int

    def obituary(self) -> tuple[str, str]:
        """Say how it ended: in brief, and with the end of what it printed, which is its traceback if it raised."""
        status, output = self.process.returncode, self._log_tail(_STACKS_BYTES).decode(errors="replace").strip()
        if status == 1 and (stack := stack_of_hang(output)) is not None:
            hung = f"The worker {self.name} hung, in a call that did not return:\n{stack}"
            return hung, f"{hung}\nIf that call is only slow, raise run.stall_seconds."
        how = f"was killed by signal {-status} ({signal.strsignal(-status)})" if status < 0 else "failed"
        headline = f"The worker {self.name} {how}." + (f" From {self.log}:" if output else "")
        lines = output[-_LOG_TAIL_BYTES:].splitlines()
        exceptions = [line for line in lines[-2:] if "Error" in line]  # a note may follow it
        return "\n".join([headline, *(exceptions or lines)[-1:]]), "\n".join([headline, *lines])

    def trim_log(self) -> None:
        """The worker appends, so the file can be cut under it."""
        with contextlib.suppress(FileNotFoundError):
            if self.log.stat().st_size > MAX_LOG_BYTES:
                self.log.write_bytes(self._log_tail(MAX_LOG_BYTES // 4))
                self.log_start = 0

    def _log_tail(self, size: int) -> bytes:
        with self.log.open("rb") as file:
            file.seek(max(self.log_start, self.log.stat().st_size - size))
            return file.read(size)

    def cpu_seconds(self) -> float:
        """With those of its engines that have ended."""
        return sum(psutil.Process(self.process.pid).cpu_times()[:4]) if self.process.poll() is None else 0.0

    def is_suspended(self) -> bool:
        return self.process.poll() is None and psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED


class Supervisor:
    def __init__(self, logs: Path) -> None:
        logs.mkdir(parents=True, exist_ok=True)
        self._logs = logs
        self._group = ProcessGroup()
        self.workers: list[Worker] = []

    def start(self, role: str, name: str, assignment: BaseModel, restarts: int = 0) -> Worker:
        """Run the `main` of the role's module. With -P, a user's own `eval.py` or `games/` cannot shadow a module."""
        module, log = _MODULES.get(role, f"league.runtime.workers.{role}"), self._logs / f"{name}.log"
        with log.open("ab") as output:
            log_start = output.tell()
            process = self._group.start(
                [sys.executable, "-P", "-X", "faulthandler", "-m", "league.runtime.workers", module],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**os.environ, **WORKER_ENVIRONMENT},
            )
        assert process.stdin
        with contextlib.suppress(BrokenPipeError), process.stdin:  # it may have been killed already
            process.stdin.write(assignment.model_dump_json().encode())
        self.workers.append(Worker(role, name, process, log, log_start, assignment, restarts))
        return self.workers[-1]

    def replace(self, dead: Worker) -> None:
        self._start_in_place_of(dead, dead.restarts + 1, restarts=dead.restarts + 1)

    def reassign(self, role: str, **changes: object) -> None:
        """Start the workers of this role again, with these changes to their assignment."""
        for worker in [each for each in self.workers if each.role == role]:
            worker.process.kill()
            worker.process.wait()
            self._start_in_place_of(worker, worker.restarts, **changes)

    def _start_in_place_of(self, old: Worker, count: int, **changes: object) -> None:
        self.start(old.role, old.name, old.assignment.model_copy(update=changes), count)
        self.workers[self.workers.index(old)] = self.workers.pop()

    def dead(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.process.poll() is not None]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Workers hold nothing that needs saving, so they are simply killed."""
        self._group.close()
        for worker in self.workers:
            worker.trim_log()
