"""From an SGF file to the positions of its main line."""

import logging
import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from league.errors import InputError
from league.games.go.notation import read_vertex
from league.games.go.position import Position
from league.games.go.rules import BLACK, EMPTY, MAX_SIZE, MIN_SIZE, WHITE
from league.games.go.sgf.charsets import decode
from league.games.go.sgf.tree import Node, Tree, parse, text_of

MAX_BYTES = 2_000_000
_SETUP = {"AB": BLACK, "AW": WHITE, "AE": EMPTY}
_COLOURS = {"B": BLACK, "W": WHITE}

_logger = logging.getLogger("league")


@dataclass(frozen=True, slots=True)
class Move:
    before: Position  # with the mover to move
    action: int
    node: Node


@dataclass(frozen=True, slots=True)
class GameRecord:
    tree: Tree
    komi: float | None
    moves: list[Move]
    final: Position

    @property
    def positions(self) -> list[Position]:
        return [*(move.before for move in self.moves), self.final]

    def says(self, name: str) -> str:
        """A property of the whole game, such as PB."""
        return next((text_of(node, name) for node in self.tree.main_line() if name in node), "")


def read_record(path: Path, size: int | None = None) -> GameRecord:
    """`size` is that of the checkpoint that will look at it."""
    try:
        if path.exists() and not path.is_file():  # a pipe could keep us waiting
            raise ValueError("it is not a file")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 10**6} MB")
        tree, has_more = parse(decode(content))
        record = _replay(tree)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    if size not in (None, own := record.final.size):
        raise InputError(f"{path} is a game on {own}x{own}, and this checkpoint plays {size}x{size}.")
    if has_more:
        _logger.warning(f"{path} holds several games, and only the first is read.")
    return record


def _replay(tree: Tree) -> GameRecord:
    nodes = tree.main_line()
    facts = {name: text_of(node, name) for node in reversed(nodes) for name in ("GM", "SZ", "KM") if name in node}
    if (facts.get("GM") or "1") != "1":
        raise ValueError(f"it is not a game of Go, but GM[{facts['GM'][:12]}]")
    sides = re.fullmatch(r"([0-9]{1,2})(:\1)?", facts.get("SZ") or "19")
    if not (sides and MIN_SIZE <= int(sides[1]) <= MAX_SIZE):
        raise ValueError(f"its board is SZ[{facts['SZ'][:12]}], and not a square from {MIN_SIZE} to {MAX_SIZE} lines")
    position, moves = Position(size := int(sides[1])), list[Move]()
    for node in nodes:
        try:
            changes = {each: stone for name, stone in _SETUP.items() for each in _points(node.get(name, []), size)}
            if changes or "PL" in node:
                handicap = not moves and set(changes.values()) - {EMPTY} == {BLACK} and WHITE not in position.stones
                turn = _COLOURS.get(text_of(node, "PL").upper(), WHITE if handicap else None)
                position = position.with_stones(changes, turn)
            for name in (name for name in node if name in _COLOURS):
                for value in node[name]:
                    moves.append(Move(position.with_stones({}, _COLOURS[name]), _action(value, size), node))
                    position = position.after(_COLOURS[name], moves[-1].action)
        except ValueError as error:
            raise ValueError(f"after move {position.moves}, {error}") from None
    return GameRecord(tree, _komi(facts.get("KM", "")), moves, position)


def _komi(text: str) -> float | None:
    if not text:
        return None
    try:
        komi = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        komi = math.nan
    if not math.isfinite(komi):
        raise ValueError(f"its komi, KM[{text[:12]}], is not a number")
    return komi


def _action(value: str, size: int) -> int:
    text = value.strip()
    if text in ("", "tt"):
        return size * size
    if re.fullmatch("[a-z]{2}", text) and max(text) < chr(ord("a") + size):
        return (size - 1 - (ord(text[1]) - ord("a"))) * size + ord(text[0]) - ord("a")
    try:
        return read_vertex(text, size)  # some programs write D4 and Pass
    except ValueError:
        raise ValueError(f"[{text[:12]}] is not a point of its {size}x{size} board") from None


def _points(values: list[str], size: int) -> set[int]:
    """A value such as `aa:cc` is a rectangle."""
    points: set[int] = set()
    for value in dict.fromkeys(values):
        corners = [divmod(_action(corner, size), size) for corner in value.split(":", 1)]
        rows, columns = (range(min(each), max(each) + 1) for each in zip(*corners, strict=True))
        points.update(row * size + column for row in rows for column in columns if row < size)
    return points
