"""Parses the arguments of GTP commands. A bad argument raises Refusal with the protocol's standard message."""

import contextlib
import math

from league.eval.go.protocol import Refusal
from league.games.go.notation import read_vertex
from league.games.go.rules import BLACK, WHITE

COLOURS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}


def read_colour(text: str) -> int:
    if text.lower() not in COLOURS:
        raise Refusal("syntax error")
    return COLOURS[text.lower()]


def read_number(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise Refusal("syntax error")


def read_whole(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) <= 10):
        raise Refusal("syntax error")
    return int(text)


def read_action(text: str, size: int) -> int:
    try:
        return read_vertex(text, size)
    except ValueError as error:
        raise Refusal("illegal move" if "off board" in str(error) else "syntax error") from None
