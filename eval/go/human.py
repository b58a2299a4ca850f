"""Go for people: a game against a checkpoint, and the replay of an SGF record with the checkpoint's opinions."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from league.core.policy import RESIGN
from league.errors import InputError
from league.eval.go.endgame import Count, GoPlayer
from league.eval.go.opponent import require_go
from league.eval.human import InteractiveGame, describe_advice, verdict
from league.games.go.notation import diagram, read_vertex, result_of, vertex
from league.games.go.position import MAX_MOVES, Position
from league.games.go.sgf.reading import read_record
from league.games.go.sgf.tree import text_of
from league.games.go.sgf.writing import write_game
from league.games.protocol import Action, GameSpec, Record
from league.policies.ownership import LEAD
from league.policies.search import Advice, Advisor


def replay(path: Path, advisor: Advisor) -> tuple[str, list[dict[str, Any]]]:
    """Return a heading that names a record's players, and a frame with a hint for each of its positions."""
    game = require_go(advisor.game, "SGF")
    record = read_record(path, game.size, game.komi)
    frames: list[dict[str, Any]] = []
    comments = [text_of(node, "C") for node in (record.tree.nodes[0], *(move.node for move in record.moves))]
    for number, position in enumerate(record.positions):
        played = "" if position.last is None else f"Move {number}: {vertex(position.last, game.size)}."
        player = GoPlayer(advisor, record.scoring.area_komi(position))
        hint = _hint(player.advise(position), game.spec, game.size)
        frames.append({"board": _board(position), "caption": f"{played} {comments[number]}", "hint": hint})
    if result := record.says("RE"):  # Nobody is to move.
        frames[-1]["hint"]["text"], frames[-1]["hint"]["policy"] = f"The game is over: {result}.", []
    players = f"Black {record.says('PB')}, white {record.says('PW')}: {record.says('RE')}."
    return " ".join([players, *record.notices]), frames


def _hint(advice: Advice, spec: GameSpec, size: int) -> dict[str, Any]:
    """Return the general hint, with the lead in points and the predicted ownership, which is 1 for black."""
    lead = advice.outcome[LEAD, advice.seat]
    hint = describe_advice(advice, spec, lambda action: vertex(action, size), f", with a lead of {lead:+.1f}")
    blacks_ownership = -advice.ownership if advice.seat else advice.ownership
    return hint | {"ownership": blacks_ownership.astype(float).round(2).tolist()}


def _board(position: Position) -> dict[str, Any]:
    return {"size": position.size, "stones": position.stones.tolist(), "last": position.last}


class InteractiveGo(InteractiveGame):
    """A game that ends as it does between people: after two passes, dead stones are removed before the count."""

    @property
    def to_move(self) -> int:
        return self._position.to_move

    def moves(self) -> dict[int, str]:
        legal = self._position.batch(self._komi).legal(np.array([0]))[0]
        return {each: vertex(each, self._size) for each in np.flatnonzero(legal).tolist()}

    def menu(self) -> str:
        return " ".join(self.moves().values())

    def read(self, text: str) -> int:
        try:
            return read_vertex("".join(text.split()), self._size)
        except ValueError:
            corner = vertex(self._size**2 - 1, self._size)
            raise InputError(f"'{text}' is not a point. They run from A1 to {corner}, with no I. Or pass.") from None

    def hint(self) -> dict[str, Any]:
        return _hint(self._advice(), self.spec, self._size)

    def record(self, opponent: str) -> Record:
        names = ["person", opponent][:: -1 if self.own_seats[0] else 1]
        played = [turn.action for turn in self.turns if turn.action != RESIGN]
        result = "?"
        if self.is_over:
            is_resigned = len(played) < len(self.turns)
            result = f"{'WB'[self.turns[-1].seat]}+R" if is_resigned else result_of(self._count.black_lead(self._komi))
        return Record(".sgf", write_game(self._size, self._komi, played, names, result))

    def picture(self, reveals: bool = False) -> str:
        return diagram(self._position.stones, self._size, self._position.last)

    def board(self) -> dict[str, Any]:
        is_counted = self.is_over and self.turns[-1].action != RESIGN
        illegal = set(range(self._size**2)).difference(self.moves()) if self.is_own_turn else ()
        return _board(self._position) | {
            "owners": self._count.owners.tolist() if is_counted else None,
            "objections": {point: self._objection(point) for point in illegal},
        }

    @functools.cached_property
    def _count(self) -> Count:
        """The count of the finished game, which is cached because its playouts are slow."""
        return self._player.count(self._position)

    def _start(self) -> None:
        game = require_go(self.advisor.game, "InteractiveGo")
        self._size = game.size
        self._komi = game.komi
        self._position = Position(game.size)
        self._player = GoPlayer(self.advisor, game.komi)

    def _apply(self, action: int) -> None:
        self.is_over = action == self._position.last == self._size**2 or self._position.moves + 2 >= MAX_MOVES
        self._position = self._position.after(self.to_move, action)

    def _is_legal(self, action: int) -> bool:
        return 0 <= action <= self._size**2 and bool(self._position.batch(self._komi).legal(np.array([0]))[0, action])

    def _action_name(self, action: int) -> str:
        return vertex(action, self._size)

    def _advice(self) -> Advice:
        return self._player.advise(self._position)

    def _choose(self, random: np.random.Generator) -> int:
        return self._player.move(self._position, self._advice(), random)

    def _objection(self, action: Action) -> str:
        if action not in range(self._size**2):
            return super()._objection(action)
        why = self._position.objection(self.to_move, action) or "it would repeat a position"
        return f"{vertex(action, self._size)} is illegal: {why}."

    def _verdict(self) -> str:
        lead = self._count.black_lead(self._komi)
        dead = [vertex(each, self._size) for each in np.flatnonzero(self._count.dead).tolist()]
        score = (1 + np.sign(lead) * (1 - 2 * self.own_seats[0])) / 2
        removed = f" Counted as dead: {' '.join(dead)}." if dead else ""
        return f"{verdict(score)}: {result_of(lead)} by area.{removed}"
