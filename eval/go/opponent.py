"""A Go engine that speaks GTP, such as GNU Go, as an opponent."""

import os
import re
import selectors
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence

import numpy as np

from league.core.policy import RESIGN
from league.errors import InputError
from league.eval.go.programs import find_engine
from league.games.go.game import Go
from league.games.go.notation import read_vertex, vertex
from league.games.protocol import Game, Integers
from league.policies.players import Entrant, PlayerFailure, Turns
from league.processes import ProcessGroup

_MAX_REPLY_BYTES = 1 << 20
_REPLY = re.compile(rb"^([=?])(.*?)\n\n", re.MULTILINE | re.DOTALL)  # whatever comes before it is chatter
_GNUGO_OPTIONS = ["--mode", "gtp", "--chinese-rules", "--positional-superko", "--capture-all-dead", "--never-resign"]


def gnugo_entrant(game: Game, level: int, timeout: float) -> Entrant:
    go, program = require_go(game, "A gnugo opponent"), find_engine("gnugo")
    if program is None:
        raise InputError("GNU Go is not installed. Install it with `apt install gnugo` or `brew install gnu-go`.")

    def command(seed: int) -> list[str]:
        return [program, *_GNUGO_OPTIONS, "--level", str(level), "--seed", str(seed or 1)]  # 0 means the clock

    return Entrant(f"gnugo:{level}", lambda: GtpPlayer(go, command, timeout))


def gtp_entrant(game: Game, command_line: str, timeout: float) -> Entrant:
    go = require_go(game, "A gtp opponent")
    try:
        words = shlex.split(command_line)
    except ValueError as error:
        raise InputError(f"Cannot read the command in gtp:{command_line}: {error}.") from None
    if not words:
        raise InputError("gtp: needs a command, as in 'gtp:gnugo --mode gtp'.")
    program = find_engine(os.path.expanduser(words[0]))  # noqa: PTH111 (a Path would drop a leading ./)
    if program is None:
        raise InputError(f"Cannot run the GTP engine '{words[0]}': no such program, or it is not executable.")
    return Entrant(f"gtp:{command_line}", lambda: GtpPlayer(go, lambda _: [program, *words[1:]], timeout))


def require_go(game: Game, who: str) -> Go:
    """Return the game if it is Go, and otherwise raise an InputError that names `who`."""
    if not isinstance(game, Go):
        raise InputError(f"{who} plays only go5 to go19, not {game.spec.name}.")
    return game


class GtpPlayer:
    """Plays through a GTP engine, whose process is kept from game to game.

    A new process starts after a failure, or when a new seed changes the command line.
    """

    capacity = 1

    def __init__(self, game: Go, command: Callable[[int], Sequence[str]], timeout: float) -> None:
        self._game, self._command, self._timeout = game, command, timeout
        self._engine: Engine | None = None
        self._moves_known = 0

    def begin(self, seed: int) -> None:
        command = self._command(seed)
        if self._engine is None or self._engine.command != command:
            self.close()
            self._engine = Engine(command, self._timeout)
        for line in (f"boardsize {self._game.size}", "clear_board", f"komi {self._game.komi:g}"):
            self._ask(line)
        self._moves_known = 0

    def act(self, turns: Turns) -> Integers:
        history, size = turns.histories[0], self._game.size
        for number in range(self._moves_known, len(history)):
            self._ask(f"play {'bw'[number % 2]} {vertex(history[number], size)}")
        self._moves_known = len(history) + 1
        reply = self._ask(f"genmove {'bw'[turns.seats[0]]}")
        if reply.lower() == "resign":
            return np.array([RESIGN])
        try:
            action = read_vertex(reply, size)
        except ValueError:
            raise PlayerFailure("illegal move", f"{reply[:40]!r} is not a point on the board") from None
        if not turns.batch.legal(turns.games)[0, action]:
            raise PlayerFailure("illegal move", f"{reply.upper()} at move {len(history) + 1}")
        return np.array([action])

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()

    def _ask(self, line: str) -> str:
        if self._engine is None:
            raise PlayerFailure("crash", "the engine was closed")
        return self._engine.ask(line)


class Engine:
    """A GTP engine's process. It is started without a shell, and ends when this process does."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self.command, self._timeout = command, timeout
        self._group = ProcessGroup()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the engine)
        try:
            pipe = subprocess.PIPE
            process = self._group.start(command, stdin=pipe, stdout=pipe, stderr=self._errors, bufsize=0)
        except OSError as error:
            self._group.close()
            self._errors.close()
            raise PlayerFailure("crash", f"it did not start: {error.strerror}") from None
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout

    def ask(self, line: str) -> str:
        """Send a command and return the reply. Raises PlayerFailure if the engine refuses, hangs or exits."""
        try:
            self._input.write(f"{line}\n".encode())
        except BrokenPipeError:
            raise self._crash(line) from None
        deadline, received = time.monotonic() + self._timeout, b""
        with selectors.PollSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            while not (reply := _REPLY.search(received)):
                if time.monotonic() > deadline or not selector.select(deadline - time.monotonic()):
                    raise PlayerFailure("hang", f"no answer to '{line}' in {self._timeout:g} s")
                if not (chunk := self._output.read(1 << 16)):
                    raise self._crash(line)
                received += chunk.replace(b"\r", b"")
                if len(received) > _MAX_REPLY_BYTES:
                    raise PlayerFailure("protocol error", f"over 1 MB of output and no answer to '{line}'")
        text = reply[2].decode(errors="replace").strip()
        if reply[1] == b"?":
            raise PlayerFailure("protocol error", f"it refused '{line}' with {text[:200]!r}")
        return text

    def close(self) -> None:
        self._group.close()
        for file in (self._input, self._output, self._errors):
            file.close()

    def _crash(self, line: str) -> PlayerFailure:
        size = os.fstat(self._errors.fileno()).st_size
        said = os.pread(self._errors.fileno(), 300, max(0, size - 300)).decode(errors="replace").strip()
        last_words = f", saying {said.splitlines()[-1]!r}" if said else ""
        return PlayerFailure("crash", f"it exited before answering '{line}'{last_words}")
