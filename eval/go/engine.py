"""A checkpoint as a GTP engine."""

import dataclasses
import importlib.metadata
import inspect
import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from league.core.model import RETURN
from league.core.policy import RESIGN
from league.errors import InputError
from league.eval.go.analysis_request import RestrictedBatch, Restriction, is_wanted, read_request
from league.eval.go.arguments import read_action, read_colour, read_number, read_whole
from league.eval.go.clock import Clock
from league.eval.go.endgame import Count, GoPlayer
from league.eval.go.opponent import require_go
from league.eval.go.protocol import Command, Refusal, Stream
from league.games.go import handicap
from league.games.go.notation import diagram, result_of, vertex
from league.games.go.position import MAX_MOVES, Position
from league.games.go.rules import BLACK, EMPTY, WHITE
from league.games.go.scoring import Scoring, rules_named
from league.games.go.sgf.history import write_history
from league.games.go.sgf.reading import read_record
from league.games.protocol import Flags
from league.policies.search import Advisors
from league.search.puct import MAX_SIMULATIONS, Candidate

_logger = logging.getLogger("league")
_LEELA_ZERO = "0.17.0"  # Lizzie reads any engine's version as Leela Zero's, whose analysis commands we implement
_LISTEN_SECONDS = 0.02


class Engine:
    """Answers GTP commands. Each command is a `do_` method, whose parameters are the command's arguments."""

    def __init__(self, advisors: Advisors, plays_out: bool, seed: int | None) -> None:
        self._advisors, self._plays_out, self._random = advisors, plays_out, np.random.default_rng(seed)
        game = require_go(advisors.parts[0][1].game, "league gtp")
        self._size, self._scoring, self._clocks = game.size, Scoring(game.komi), [Clock(), Clock()]
        self._rules: str | None = None  # set by the controller. A loaded record's rules last only for that game.
        names = (name for name in dir(self) if name.startswith("do_"))
        self._commands: dict[str, Callable[..., str | Stream | None]] = {
            re.sub("^(lz|kgs)_", r"\1-", name.removeprefix("do_")): getattr(self, name) for name in names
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
        return f"{_LEELA_ZERO}+league.{importlib.metadata.version('selfplay-league')}"

    def do_known_command(self, name: str) -> str:
        return "true" if name in self._commands else "false"

    def do_list_commands(self) -> str:
        return "\n".join(self._commands)

    def do_quit(self) -> None:
        pass

    def do_boardsize(self, size: str) -> None:
        if read_whole(size) != self._size:
            _logger.warning(f"This checkpoint plays only on a {self._size}x{self._size} board.")
            raise Refusal("unacceptable size")
        self.do_clear_board()

    def do_clear_board(self) -> None:
        self._history = [Position(self._size)]
        self._scoring = Scoring(self._scoring.komi, self._rules)
        self._advisor = self._advisors.draw(int(self._random.integers(2**31)))
        for clock in self._clocks:
            clock.restart()

    def do_komi(self, komi: str) -> None:
        self._scoring = dataclasses.replace(self._scoring, komi=read_number(komi))

    def do_kgs_rules(self, name: str) -> None:
        if not (rules := rules_named(name)):
            raise Refusal("unknown rules")
        self._rules = rules
        self._scoring = dataclasses.replace(self._scoring, rules=rules)

    def do_fixed_handicap(self, stones: str) -> str:
        if not 2 <= read_whole(stones) <= handicap.most_stones(self._size):
            raise Refusal("invalid number of stones")
        return self.do_place_free_handicap(stones)

    def do_place_free_handicap(self, stones: str) -> str:
        """Place stones on the usual points, and any further ones where the network would play."""
        if not 2 <= (wanted := read_whole(stones)) < self._size**2:
            raise Refusal("invalid number of stones")
        points = handicap.fixed_points(min(wanted, handicap.most_stones(self._size)), self._size)
        while len(points) < wanted:
            batch = Position(self._size).with_stones(dict.fromkeys(points, BLACK)).batch(self._scoring.komi)
            policy = self._advisor.predict(batch, np.array([0]), np.array([BLACK])).probabilities[0]
            if not policy[:-1].any():
                break
            points.append(int(policy[:-1].argmax()))
        self._set_handicap(points)
        return " ".join(vertex(each, self._size) for each in points)

    def do_set_free_handicap(self, *vertices: str) -> None:
        points = [read_action(each, self._size) for each in vertices]
        if not 2 <= len(points) == len(set(points) - {self._size**2}) < self._size**2:
            raise Refusal("bad vertex list")
        self._set_handicap(points)

    def do_play(self, colour: str, point: str) -> None:
        position = self._turn_of(colour)
        if point.lower() == "resign":
            return
        if position.objection(position.to_move, action := read_action(point, self._size)):
            raise Refusal("illegal move")
        self._history.append(position.after(position.to_move, action))

    def do_genmove(self, colour: str) -> str:
        return self._move(self._turn_of(colour))[0]

    def do_kgs_genmove_cleanup(self, colour: str) -> str:
        return self._move(self._turn_of(colour), cleans_up=True)[0]

    def do_undo(self) -> None:
        if len(self._history) < 2:
            raise Refusal("cannot undo")
        self._history.pop()

    def do_time_settings(self, main: str, period: str, stones: str) -> None:
        self._clocks = [Clock(read_number(main), read_number(period), read_whole(stones)) for _ in self._clocks]

    def do_kgs_time_settings(self, system: str, *times: str) -> None:
        match system.lower(), *times:
            case ("none",):
                self._clocks = [Clock(), Clock()]
            case "absolute", main:
                self.do_time_settings(main, "0", "0")
            case "canadian", main, period, stones:
                self.do_time_settings(main, period, stones)
            case "byoyomi", main, period, periods:
                overtime = (read_number(period), 1) if read_whole(periods) else (0.0, 0)
                self._clocks = [Clock(read_number(main), *overtime, is_japanese=True) for _ in self._clocks]
            case _:
                raise Refusal("syntax error")

    def do_time_left(self, colour: str, seconds: str, stones: str) -> None:
        self._clocks[read_colour(colour)].correct(read_number(seconds), read_whole(stones))

    def do_loadsgf(self, file: str, before_move: str = str(MAX_MOVES + 1)) -> str:
        moves = max(1, read_whole(before_move))
        try:
            record = read_record(Path(file), self._size, self._scoring.komi)
        except InputError as error:
            _logger.warning(str(error))
            raise Refusal("cannot load file") from None
        self._history, self._scoring = record.positions[:moves], record.scoring
        return ("black", "white")[self._history[-1].to_move]

    def do_printsgf(self, file: str = "-") -> str:
        """Write the game so far as the reply, or to a file. Only an SGF file or an empty file is overwritten."""
        record, path = write_history(self._history, self._scoring), Path(file)
        if file == "-":
            return record.decode().strip()
        try:
            if path.exists() and not (path.is_file() and (path.suffix.lower() == ".sgf" or not path.stat().st_size)):
                raise Refusal("cannot save file: it exists, and is not an .sgf file")
            path.write_bytes(record)
        except OSError as error:
            raise Refusal(f"cannot save file: {error.strerror}") from None
        return ""

    def do_list_stones(self, colour: str) -> str:
        return self._vertices(self._history[-1].stones == read_colour(colour))

    def do_showboard(self) -> str:
        return "\n" + diagram(self._history[-1].stones, self._size, self._history[-1].last)

    def do_final_score(self) -> str:
        return result_of(self._count().black_lead(self._scoring.final_komi(self._history[-1])))

    def do_final_status_list(self, status: str) -> str:
        if (status := status.lower()) not in ("alive", "dead", "seki"):
            raise Refusal("syntax error")
        dead, stones = self._count().dead, self._history[-1].stones != EMPTY
        return "" if status == "seki" else self._vertices(dead if status == "dead" else stones & ~dead)

    def do_lz_analyze(self, *arguments: str) -> Stream:
        request = read_request(arguments, self._history[-1])
        position = self._turn_of("bw"[request.colour])

        def lines(is_interrupted: Callable[[], bool]) -> Iterator[str]:
            player = self._player(position)
            batch = RestrictedBatch(position.batch(player.komi), request.restrictions)
            search, due = player.at(position).search(batch), 0.0
            while not (due and is_interrupted()):
                search.run(MAX_SIMULATIONS, time.monotonic() + _LISTEN_SECONDS)
                if time.monotonic() >= due:
                    due = time.monotonic() + request.seconds
                    yield self._info(search.candidates(), position.to_move)
                if search.simulations >= MAX_SIMULATIONS:
                    time.sleep(_LISTEN_SECONDS)

        return lines

    def do_lz_genmove_analyze(self, *arguments: str) -> Stream:
        request = read_request(arguments, self._history[-1])
        position = self._turn_of("bw"[request.colour])
        move, candidates = self._move(position, request.restrictions)
        return lambda _: filter(None, [self._info(candidates, position.to_move), f"play {move}"])

    def _player(self, position: Position) -> GoPlayer:
        return GoPlayer(self._advisor, self._scoring.area_komi(position), self._plays_out)

    def _move(
        self, position: Position, restrictions: Sequence[Restriction] = (), cleans_up: bool = False
    ) -> tuple[str, Sequence[Candidate]]:
        """Choose and play a move within the clock's allowance, and return its name with the search's candidates.

        With `cleans_up`, the engine neither passes nor resigns while a dead opposing stone is still on the board.
        """
        began, clock, player = time.monotonic(), self._clocks[position.to_move], self._player(position)
        allowed = clock.allowance(int((position.stones == EMPTY).sum()))
        batch = RestrictedBatch(position.batch(player.komi), restrictions)
        advice = player.at(position).advise(batch, deadline=began + allowed * (1 if self._plays_out else 0.5))
        last_playouts = began + allowed - 1  # playouts can take a second
        if cleans_up and (time.monotonic() > last_playouts - 1 or player.has_stones_to_capture(position)):
            player = dataclasses.replace(player, plays_out=True)
        action = player.move(position, advice, self._random, last_playouts)
        if not is_wanted(action, position, restrictions):
            action = advice.ranked()[0]
        clock.spend(time.monotonic() - began)
        if action != RESIGN:
            self._history.append(position.after(position.to_move, action))
        return "resign" if action == RESIGN else vertex(action, self._size), advice.candidates

    def _info(self, candidates: Sequence[Candidate], colour: int) -> str:
        """Format a search's candidates as one line of Leela Zero's analysis."""
        return " ".join(
            f"info move {vertex(each.action, self._size)} visits {each.visits} "
            f"winrate {round(5000 * (1 + each.outcome[RETURN, colour]))} prior {round(10_000 * each.prior)} "
            f"order {order} pv {' '.join(vertex(action, self._size) for action in each.line)}"
            for order, each in enumerate(candidates)
        )

    def _turn_of(self, colour: str) -> Position:
        """Return the current position with this colour to move, since GTP lets either colour play at any time."""
        if self._history[-1].moves >= MAX_MOVES:
            raise Refusal(f"a game may have {MAX_MOVES} moves at most")
        return self._history[-1].with_stones({}, read_colour(colour))

    def _count(self) -> Count:
        return self._player(self._history[-1]).count(self._history[-1])

    def _set_handicap(self, points: Sequence[int]) -> None:
        if (self._history[-1].stones != EMPTY).any():
            raise Refusal("board not empty")
        self._history = [Position(self._size).with_stones(dict.fromkeys(points, BLACK), WHITE)]
        self._scoring = dataclasses.replace(self._scoring, handicap=len(points))

    def _vertices(self, points: Flags) -> str:
        return " ".join(vertex(each, self._size) for each in np.flatnonzero(points).tolist())
