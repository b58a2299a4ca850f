"""Fuzz what reads a peer's bytes: `python scripts/fuzz.py codec|gtp [-max_total_time=60]`. It needs atheris.

`codec` goes on through the gateway's screen, and `gtp` through an engine with a network that knows nothing.
"""

import contextlib
import io
import logging
import sys
import tempfile
from pathlib import Path

import atheris

import league.games.go.position  # noqa: F401  first, since numba cannot compile what atheris has instrumented

with atheris.instrument_imports(include=["league"]):
    from league.eval.go.engine import Engine
    from league.eval.go.protocol import serve
    from league.runtime.assignment import SERVERS
    from league.transport.codec import MalformedMessage, decode, encode

sys.path.append(str(Path(__file__).parents[1]))
from league.policies.search import Advisors
from tests.fakes import flat_advisor
from tests.runtime.samples import HONEST, SCREEN

BETWEEN_FRAMES = b"\xc1|\xc1"
ADVISORS = Advisors([(1.0, flat_advisor("go5", 0))])


def codec(data: bytes) -> None:
    with contextlib.suppress(MalformedMessage):
        message = decode(data.split(BETWEEN_FRAMES))
        if any(SCREEN.objection(server, message) is None for server in SERVERS):
            decode(encode(message))  # as the gateway passes it on


def gtp(data: bytes) -> None:
    if b"loadsgf" not in data:  # which would open files
        serve(Engine(ADVISORS, True, 0).answer, io.BytesIO(data), sink := io.BytesIO())
        replies = sink.getvalue().split(b"\n\n")
        assert not replies.pop() and all(each[:1] in (b"=", b"?") for each in replies)


def main() -> None:
    target = {"codec": codec, "gtp": gtp}[sys.argv[1]]
    lines = b"boardsize 5", b"komi 6.5", b"1 play b A1\nundo", b"genmove w # why", b"set_free_handicap B2 C3"
    lines += b"time_settings 1 2 3\ntime_left b 1 0\ngenmove b", b"place_free_handicap 3", b"lz-genmove_analyze b 5"  # type: ignore[assignment]
    seeds = [BETWEEN_FRAMES.join(encode(each)) for _, each in HONEST] if target is codec else lines
    logging.disable()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, "-seed=1", *sys.argv[2:]], target)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
