"""Positions from SGF records and GTP, where stones may be set up, either colour may move and positions may repeat."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from sgfmill.boards import Board

from league.games.go import rules
from league.games.go.game import Go, GoBatch
from league.games.go.notation import point_of, vertex
from league.games.go.rules import BLACK, EMPTY, WHITE
from league.games.protocol import Integers

MAX_MOVES = 1000  # the rest of a board's history is left for searches and playouts


class Position:
    """An immutable position with its history. To undo a move, keep the position before the move."""

    def __init__(
        self,
        size: int,
        boards: rules.Boards | None = None,
        to_move: int = BLACK,
        last_mover: int = WHITE,
        extra_black_stones: int = 0,
    ) -> None:
        self.size = size
        self.to_move = to_move
        self.last_mover = last_mover
        self.extra_black_stones = extra_black_stones  # black's stones less white's, set up or played, captured or not
        self._boards = rules.empty_board(size) if boards is None else boards
        board = self._boards[0]
        self.stones: Integers = board["stones"][board["cells"][: size * size]].astype(np.int64)
        self.moves = int(board["moves"])
        self.last = int(board["actions"][self.moves - 1]) if self.moves else None

    def with_stones(self, changes: Mapping[int, int], to_move: int | None = None) -> Self:
        """Return the position with stones set up or removed. `changes` maps points to BLACK, WHITE or EMPTY."""
        stones = self.stones.copy()
        boards = rules.copies(self._boards, 0, 1)
        stones[list(changes)] = list(changes.values())
        rules.set_up(boards, stones)
        extra = self.extra_black_stones + _black_surplus(stones) - _black_surplus(self.stones)
        return type(self)(self.size, boards, self.to_move if to_move is None else to_move, self.last_mover, extra)

    def after(self, colour: int, action: int) -> Self:
        """Return the position after a move, legal or not. A suicide removes its own chain.

        Raises ValueError only if the point is taken or the game is too long.
        """
        if self.moves >= MAX_MOVES:
            raise ValueError(f"a game may have {MAX_MOVES:,} moves at most")
        stones = self.stones
        boards = rules.copies(self._boards, 0, 1)
        if point := point_of(action, self.size):
            if stones[action] != EMPTY:
                raise ValueError(f"{vertex(action, self.size)} is taken")
            board = Board(self.size)
            board.board = np.array(["b", "w", None])[stones].reshape(self.size, -1).tolist()
            board.play(*point, "bw"[colour])
            stones = np.array([("b", "w", None).index(each) for row in board.board for each in row])
        boards["actions"][0, self.moves] = action
        boards["moves"] = self.moves + 1
        rules.set_up(boards, stones)
        extra = self.extra_black_stones + (1 - 2 * colour if point else 0)
        return type(self)(self.size, boards, 1 - colour, colour, extra)

    def objection(self, colour: int, action: int) -> str | None:
        """Return why a move is illegal under the usual rules, or None. A referee judges cycles longer than a ko."""
        if action == self.size**2:
            return None
        if self.stones[action] != EMPTY:
            return "the point is taken"
        after = self.after(colour, action)
        if after.stones[action] == EMPTY:
            return "it would be suicide"
        hashes = after._boards["hashes"][0]
        return "it retakes a ko" if self.moves and hashes[self.moves + 1] == hashes[self.moves - 1] else None

    def game(self, komi: float) -> Go:
        """Return the game that continues from here under league's rules.

        The komi is rounded to the multiple of a half that gives every game the same winner.
        """
        points = self.size**2
        nearest = komi if komi == round(komi) else np.floor(komi) + 0.5
        return Go(self.size, float(np.clip(nearest, -points, points)), self.moves + points * 5 // 2)

    def batch(self, komi: float, passes_count: bool = True) -> GoBatch:
        """Return a batch of one game at this position. The game is not over, however many passes there have been."""
        boards = rules.copies(self._boards, 0, 1)
        boards["to_move"] = self.to_move
        boards["passes"] = passes_count and self.last == self.size**2
        return GoBatch(self.game(komi), boards)


def _black_surplus(stones: Integers) -> int:
    return int((stones == BLACK).sum() - (stones == WHITE).sum())
