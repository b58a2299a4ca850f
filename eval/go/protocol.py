"""Parses commands and writes replies in the Go Text Protocol, version 2."""

import queue
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, TypeAlias

MAX_LINE_BYTES = 65_536
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # GTP has an engine discard all but the tab

# A reply that keeps yielding lines until its argument, a function, says that another command is waiting.
Stream: TypeAlias = Callable[[Callable[[], bool]], Iterator[str]]


class Refusal(Exception):
    """A command has failed. The exception's message is the GTP error reply."""


@dataclass(frozen=True, slots=True)
class Command:
    """One parsed GTP command."""

    id: str  # empty if the controller gave no id
    name: str
    arguments: list[str]


def parse(line: bytes) -> Command | None:
    """Return the command on a line, or None if the line is blank or only a comment."""
    text = line.decode("utf-8-sig", "surrogateescape")
    text = _CONTROL_CHARACTERS.sub("", text).partition("#")[0]
    if not (words := re.findall(r"[^ \t]+", text)):
        return None
    number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
    return Command(number, words[0] if words else "", words[1:])


def serve(answer: Callable[[Command], str | Stream], source: BinaryIO, sink: BinaryIO) -> None:
    """Answer commands until `quit` or the end of the input. A thread reads ahead, since a new line ends an analysis."""
    lines: queue.Queue[bytes | None] = queue.Queue(maxsize=1000)
    threading.Thread(target=_read, args=(source, lines), daemon=True).start()

    def write(text: str) -> None:
        sink.write(text.encode(errors="replace"))
        sink.flush()

    while (line := lines.get()) is not None:
        if not (command := parse(line)):
            continue
        try:
            if len(line) > MAX_LINE_BYTES and b"#" not in line:
                raise Refusal("line too long")
            reply = answer(command)
        except Refusal as refusal:
            write(f"?{command.id} {refusal}\n\n")
            continue
        if isinstance(reply, str):
            write(f"={command.id} {reply}\n\n")
        else:
            write(f"={command.id} \n")
            for each in reply(lambda: not lines.empty()):
                write(each + "\n")
            write("\n")
        if command.name == "quit":
            return


def _read(source: BinaryIO, lines: "queue.Queue[bytes | None]") -> None:
    """Queue each line, cutting an overlong line short, and then queue None at the end of the input."""
    try:
        while line := source.readline(MAX_LINE_BYTES + 1):
            rest = line
            while rest and not rest.endswith(b"\n"):
                rest = source.readline(MAX_LINE_BYTES)
            lines.put(line)
    finally:
        lines.put(None)
