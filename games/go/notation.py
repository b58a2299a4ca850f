"""Points, results and boards as Go players write them."""

from typing import TypeAlias

from sgfmill.common import column_letters, format_vertex, move_from_vertex

from league.games.protocol import Integers

Point: TypeAlias = tuple[int, int] | None  # row and column from A1, or a pass


def point_of(action: int, size: int) -> Point:
    return divmod(int(action), size) if action < size * size else None


def action_at(point: Point, size: int) -> int:
    return size * size if point is None else point[0] * size + point[1]


def vertex(action: int, size: int) -> str:
    """Return an action as GTP writes it, such as D4 or pass."""
    return format_vertex(point_of(action, size))


def read_vertex(text: str, size: int) -> int:
    """Return the action for a vertex such as D4 or pass. Raise ValueError if the vertex is not on the board."""
    return action_at(move_from_vertex(text, size), size)


def result_of(black_lead: float) -> str:
    """Return a result as SGF writes it, such as B+3.5, or 0 for a draw."""
    return f"{'B' if black_lead > 0 else 'W'}+{abs(black_lead):g}" if black_lead else "0"


def diagram(stones: Integers, size: int, last: int | None = None) -> str:
    """Draw the board in text, with X for black, O for white and the last move in brackets."""
    letters = "    " + " ".join(column_letters[:size])
    lines = []
    for row in reversed(range(size)):
        marks = [*" ".join(["", *("XO."[stone] for stone in stones[row * size : (row + 1) * size]), ""])]
        if last is not None and last // size == row:
            marks[2 * (last % size)], marks[2 * (last % size) + 2] = "()"
        lines.append(f"{row + 1:>3}{''.join(marks)}{row + 1}")
    return "\n".join([letters, *lines, letters])
