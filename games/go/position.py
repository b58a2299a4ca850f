"""A position as records and controllers have it: stones may be set up, either colour may move, and history repeats."""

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
    """It never changes, so taking a move back is keeping the position before it."""

    def __init__(
        self,
        size: int,
        boards: rules.Boards | None = None,
        to_move: int = BLACK,
        last_mover: int = WHITE,
        extra_black_stones: int = 0,
    ) -> None:
        self.size, self.to_move, self.last_mover = size, to_move, last_mover
        self.extra_black_stones = extra_black_stones  # those set up or played, less white's, captured or not
        self._boards = rules.empty_board(size) if boards is None else boards
        board = self._boards[0]
        self.stones: Integers = board["stones"][board["cells"][: size * size]].astype(np.int64)
        self.moves = int(board["moves"])
        self.last = int(board["actions"][self.moves - 1]) if self.moves else None

    def with_stones(self, changes: Mapping[int, int], to_move: int | None = None) -> Self:
        """`changes` gives BLACK, WHITE or EMPTY for some points."""
        stones, boards = self.stones.copy(), rules.copies(self._boards, 0, 1)
        stones[list(changes)] = list(changes.values())
        rules.set_up(boards, stones)
        extra = self.extra_black_stones + _black_surplus(stones) - _black_surplus(self.stones)
        return type(self)(self.size, boards, self.to_move if to_move is None else to_move, self.last_mover, extra)

    def after(self, colour: int, action: int) -> Self:
        """Raises ValueError only if the point is taken, or the game is too long. A suicide removes its chain."""
        if self.moves >= MAX_MOVES:
            raise ValueError(f"a game may have {MAX_MOVES:,} moves at most")
        stones, boards = self.stones, rules.copies(self._boards, 0, 1)
        if point := point_of(action, self.size):
            if stones[action] != EMPTY:
                raise ValueError(f"{vertex(action, self.size)} is taken")
            board = Board(self.size)
            board.board = np.array(["b", "w", None])[stones].reshape(self.size, -1).tolist()
            board.play(*point, "bw"[colour])
            stones = np.array([("b", "w", None).index(each) for row in board.board for each in row])
        boards["actions"][0, self.moves], boards["moves"] = action, self.moves + 1
        rules.set_up(boards, stones)
        extra = self.extra_black_stones + (1 - 2 * colour if point else 0)
        return type(self)(self.size, boards, 1 - colour, colour, extra)

    def objection(self, colour: int, action: int) -> str | None:
        """Why the move is illegal under the usual rules. Longer cycles than a ko are for a referee to judge."""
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
        """Our own rules from here on. Any komi decides games as some multiple of a half does."""
        points = self.size**2
        nearest = komi if komi == round(komi) else np.floor(komi) + 0.5
        return Go(self.size, float(np.clip(nearest, -points, points)), self.moves + points * 5 // 2)

    def batch(self, komi: float, passes_count: bool = True) -> GoBatch:
        """A batch of this one game. It has not ended, however many passes there have been."""
        boards = rules.copies(self._boards, 0, 1)
        boards["to_move"], boards["passes"] = self.to_move, passes_count and self.last == self.size**2
        return GoBatch(self.game(komi), boards)


def _black_surplus(stones: Integers) -> int:
    return int((stones == BLACK).sum() - (stones == WHITE).sum())
