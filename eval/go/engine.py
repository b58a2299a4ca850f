"""A checkpoint as a GTP engine. Each command is a method, whose parameters are its arguments."""

import contextlib
import importlib.metadata
import inspect
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from league.errors import InputError
from league.eval.advisor import Advisors
from league.eval.go.clock import Clock
from league.eval.go.manners import Count, GoPlayer
from league.eval.go.opponent import require_go
from league.eval.go.protocol import Command, Refusal, Stream
from league.eval.players import RESIGN
from league.eval.search import MAX_SIMULATIONS, RETURN, Candidate
from league.games.go import handicap
from league.games.go.notation import diagram, read_vertex, result_of, vertex
from league.games.go.position import MAX_MOVES, Position
from league.games.go.rules import BLACK, EMPTY, WHITE
from league.games.go.sgf.reading import read_record
from league.games.protocol import Flags

_logger = logging.getLogger("league")
_COLOURS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}
_REPORT_SECONDS = 0.1, 1.0  # the shortest time between lines of analysis, and the usual
_LISTEN_SECONDS = 0.02


class Engine:
    def __init__(self, advisors: Advisors, plays_out: bool, seed: int | None) -> None:
        self._advisors, self._plays_out, self._random = advisors, plays_out, np.random.default_rng(seed)
        game = require_go(advisors.parts[0][1].game, "league gtp")
        self._size, self._komi, self._clocks = game.size, game.komi, [Clock(), Clock()]
        names = (name for name in dir(self) if name.startswith("do_"))
        self._commands: dict[str, Callable[..., str | Stream | None]] = {
            name.removeprefix("do_").replace("lz_", "lz-"): getattr(self, name) for name in names
        }
        self.do_clear_board()

    def answer(self, command: Command) -> str | Stream:
        if not (method := self._commands.get(command.name)):
            raise Refusal("unknown command")
        try:
            inspect.signature(method).bind(*command.arguments)
        except TypeError:
            raise Refusal("syntax error") from None
        return method(*command.arguments) or ""

    def do_protocol_version(self) -> str:
        return "2"

    def do_name(self) -> str:
        return "league"

    def do_version(self) -> str:
        return importlib.metadata.version("selfplay-league")

    def do_known_command(self, name: str) -> str:
        return "true" if name in self._commands else "false"

    def do_list_commands(self) -> str:
        return "\n".join(self._commands)

    def do_quit(self) -> None:
        pass

    def do_boardsize(self, size: str) -> None:
        if _whole(size) != self._size:
            _logger.warning(f"This checkpoint plays only on a {self._size}x{self._size} board.")
            raise Refusal("unacceptable size")
        self.do_clear_board()

    def do_clear_board(self) -> None:
        self._history = [Position(self._size)]
        self._advisor = self._advisors.draw(int(self._random.integers(2**31)))
        for clock in self._clocks:
            clock.restart()

    def do_komi(self, komi: str) -> None:
        self._komi = _number(komi)

    def do_fixed_handicap(self, stones: str) -> str:
        if not 2 <= _whole(stones) <= handicap.most_stones(self._size):
            raise Refusal("invalid number of stones")
        return self.do_place_free_handicap(stones)

    def do_place_free_handicap(self, stones: str) -> str:
        """The usual points, and then the network's own choices."""
        if not 2 <= (wanted := _whole(stones)) < self._size**2:
            raise Refusal("invalid number of stones")
        points = handicap.fixed_points(min(wanted, handicap.most_stones(self._size)), self._size)
        while len(points) < wanted:
            position = Position(self._size).with_stones(dict.fromkeys(points, BLACK))
            policy = self._advisor.look(position.batch(self._komi), np.array([0]), np.array([BLACK])).probabilities[0]
            if not policy[:-1].any():
                break
            points.append(int(policy[:-1].argmax()))
        self._set_handicap(points)
        return " ".join(vertex(each, self._size) for each in points)

    def do_set_free_handicap(self, *vertices: str) -> None:
        points = [self._action(each) for each in vertices]
        if not 2 <= len(points) == len(set(points) - {self._size**2}) < self._size**2:
            raise Refusal("bad vertex list")
        self._set_handicap(points)

    def do_play(self, colour: str, point: str) -> None:
        position = self._turn_of(colour)
        if point.lower() == "resign":
            return
        if position.objection(position.to_move, action := self._action(point)):
            raise Refusal("illegal move")
        self._history.append(position.after(position.to_move, action))

    def do_genmove(self, colour: str) -> str:
        return self._move(self._turn_of(colour))[0]

    def do_undo(self) -> None:
        if len(self._history) < 2:
            raise Refusal("cannot undo")
        self._history.pop()

    def do_time_settings(self, main: str, period: str, stones: str) -> None:
        self._clocks = [Clock(_number(main), _number(period), _whole(stones)) for _ in self._clocks]

    def do_time_left(self, colour: str, seconds: str, stones: str) -> None:
        self._clocks[_colour(colour)].correct(_number(seconds), _whole(stones))

    def do_loadsgf(self, file: str, before_move: str = str(MAX_MOVES + 1)) -> str:
        moves = max(1, _whole(before_move))
        try:
            record = read_record(Path(file), self._size)
        except InputError as error:
            _logger.warning(str(error))
            raise Refusal("cannot load file") from None
        self._history, self._komi = record.positions[:moves], self._komi if record.komi is None else record.komi
        return ("black", "white")[self._history[-1].to_move]

    def do_list_stones(self, colour: str) -> str:
        return self._vertices(self._history[-1].stones == _colour(colour))

    def do_showboard(self) -> str:
        return "\n" + diagram(self._history[-1].stones, self._size, self._history[-1].last)

    def do_final_score(self) -> str:
        return result_of(self._count().black_lead(self._komi))

    def do_final_status_list(self, status: str) -> str:
        if (status := status.lower()) not in ("alive", "dead", "seki"):
            raise Refusal("syntax error")
        dead, stones = self._count().dead, self._history[-1].stones != EMPTY
        return "" if status == "seki" else self._vertices(dead if status == "dead" else stones & ~dead)

    def do_lz_analyze(self, *arguments: str) -> Stream:
        position, interval = self._analysis_of(arguments)

        def lines(is_interrupted: Callable[[], bool]) -> Iterator[str]:
            search, due = self._player().at(position).search(position.batch(self._komi)), 0.0
            while not (due and is_interrupted()):
                search.run(MAX_SIMULATIONS, time.monotonic() + _LISTEN_SECONDS)
                if time.monotonic() >= due:
                    due = time.monotonic() + interval
                    yield self._info(search.candidates(), position.to_move)
                if search.simulations >= MAX_SIMULATIONS:
                    time.sleep(_LISTEN_SECONDS)

        return lines

    def do_lz_genmove_analyze(self, *arguments: str) -> Stream:
        position = self._analysis_of(arguments)[0]
        move, candidates = self._move(position)
        return lambda _: filter(None, [self._info(candidates, position.to_move), f"play {move}"])

    def _player(self) -> GoPlayer:
        return GoPlayer(self._advisor, self._komi, self._plays_out)

    def _move(self, position: Position) -> tuple[str, Sequence[Candidate]]:
        began, clock, player = time.monotonic(), self._clocks[position.to_move], self._player()
        allowed = clock.allowance(int((position.stones == EMPTY).sum()))
        advice = player.advise(position, began + allowed * (1 if self._plays_out else 0.5))
        action = player.move(position, advice, self._random, began + allowed - 1)  # playouts can take a second
        clock.spend(time.monotonic() - began)
        if action != RESIGN:
            self._history.append(position.after(position.to_move, action))
        return "resign" if action == RESIGN else vertex(action, self._size), advice.candidates

    def _info(self, candidates: Sequence[Candidate], colour: int) -> str:
        return " ".join(
            f"info move {vertex(each.action, self._size)} visits {each.visits} "
            f"winrate {round(5000 * (1 + each.outcome[RETURN, colour]))} prior {round(10_000 * each.prior)} "
            f"order {order} pv {' '.join(vertex(action, self._size) for action in each.line)}"
            for order, each in enumerate(candidates)
        )

    def _analysis_of(self, arguments: Sequence[str]) -> tuple[Position, float]:
        """[COLOUR] [[interval] CENTISECONDS]"""
        words = [word for word in map(str.lower, arguments) if word != "interval"]
        position = self._turn_of(words.pop(0) if words and words[0] in _COLOURS else "bw"[self._history[-1].to_move])
        if len(words) > 1:
            raise Refusal("syntax error")
        return position, max(_REPORT_SECONDS[0], _whole(words[0]) / 100) if words else _REPORT_SECONDS[1]

    def _turn_of(self, colour: str) -> Position:
        if self._history[-1].moves >= MAX_MOVES:
            raise Refusal(f"a game may have {MAX_MOVES} moves at most")
        return self._history[-1].with_stones({}, _colour(colour))

    def _count(self) -> Count:
        return self._player().count(self._history[-1])

    def _set_handicap(self, points: Sequence[int]) -> None:
        if (self._history[-1].stones != EMPTY).any():
            raise Refusal("board not empty")
        self._history = [Position(self._size).with_stones(dict.fromkeys(points, BLACK), WHITE)]

    def _action(self, text: str) -> int:
        try:
            return read_vertex(text, self._size)
        except ValueError as error:
            raise Refusal("illegal move" if "off board" in str(error) else "syntax error") from None

    def _vertices(self, points: Flags) -> str:
        return " ".join(vertex(each, self._size) for each in np.flatnonzero(points).tolist())


def _colour(text: str) -> int:
    if text.lower() not in _COLOURS:
        raise Refusal("syntax error")
    return _COLOURS[text.lower()]


def _number(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise Refusal("syntax error")


def _whole(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) <= 10):
        raise Refusal("syntax error")
    return int(text)
