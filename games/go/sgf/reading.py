"""Reads an SGF file, and replays its main line into positions."""

import contextlib
import logging
import re
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from league.errors import InputError
from league.games.go.game import DEFAULT_KOMI
from league.games.go.notation import read_vertex, vertex
from league.games.go.position import Position
from league.games.go.rules import BLACK, EMPTY, MAX_SIZE, MIN_SIZE, WHITE
from league.games.go.scoring import Scoring
from league.games.go.sgf import conventions
from league.games.go.sgf.tree import Node, Tree, parse, text_of
from league.games.go.sgf.writing import coordinates

MAX_BYTES = 2_000_000
_SETUP = {"AB": BLACK, "AW": WHITE, "AE": EMPTY}
_COLOURS = {"B": BLACK, "W": WHITE}
_UNICODE_CHARSETS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be"]
_LEGACY_CHARSETS = ["cp1252", "latin_1", "gb18030", "big5", "cp932", "euc_jp", "cp949"]
_CHARSETS_OF_CA = {  # Each is the superset that servers really write under that name.
    **dict.fromkeys(["gb2312", "gbk", "gb18030"], "gb18030"),
    **dict.fromkeys(["shiftjis", "sjis", "cp932"], "cp932"),
    **dict.fromkeys(["euckr", "cp949"], "cp949"),
    **dict.fromkeys(["iso88591", "latin1", "windows1252", "cp1252"], "cp1252"),
    **dict.fromkeys(["windows1251", "cp1251"], "cp1251"),
    "koi8r": "koi8_r",
    "big5": "big5",
    "eucjp": "euc_jp",
}

_logger = logging.getLogger("league")


@dataclass(frozen=True, slots=True)
class Move:
    """One move of the main line, with the position before it and its SGF node."""

    before: Position  # with the mover to move
    action: int
    node: Node


@dataclass(frozen=True, slots=True)
class GameRecord:
    """A game read from an SGF file."""

    tree: Tree
    komi: float | None  # in points, if the record gives one
    scoring: Scoring
    moves: list[Move]
    final: Position
    notices: list[str]  # a sentence for each thing that was guessed or converted

    @property
    def positions(self) -> list[Position]:
        return [*(move.before for move in self.moves), self.final]

    def says(self, name: str) -> str:
        """Return a property of the whole game, such as PB."""
        return conventions.fact(self.tree.main_line(), name)


def read_record(path: Path, size: int | None = None, usual_komi: float = DEFAULT_KOMI) -> GameRecord:
    """Read the first game in an SGF file, and log its notices. Raise InputError if the file cannot be read.

    `size` is the board size that the record must have, to suit a checkpoint. `usual_komi` is used if the record gives
    no komi.
    """
    notices: list[str] = []
    try:
        if path.exists() and not path.is_file():  # a pipe could keep us waiting
            raise ValueError("it is not a file")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 10**6} MB")
        tree, has_more = parse(decode(content))
        nodes = tree.main_line()
        own = size_of(nodes)
        moves, final = _replay_with_handicap(nodes, own, notices)
        komi = conventions.komi_of(nodes, own, notices)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    if size not in (None, own):
        raise InputError(f"{path} is a game on {own}x{own}, and this checkpoint plays {size}x{size}.")
    if komi is None:
        notices.append(f"gives no komi, so it is judged with {usual_komi:g}.")
    if has_more:
        notices.append("holds several games, and only the first is read.")
    stones = _handicap_given(nodes, moves, final)
    scoring = conventions.scoring_of(nodes, usual_komi if komi is None else komi, stones, notices)
    notices = [f"{path} {notice}" for notice in notices]
    for notice in notices:
        _logger.warning(notice)
    return GameRecord(tree, komi, scoring, moves, final, notices)


def decode(content: bytes) -> str:
    """Decode a file as UTF-8 if that is a candidate, and otherwise in the charset of its `CA`, or the likeliest.

    Decoding comes before parsing, because the second byte of a Shift JIS or GBK character can be `]`.
    """
    named = re.search(rb"(?<![A-Za-z])CA\s*\[\s*([\w.:-]{1,40})\s*\]", content)
    declared = _CHARSETS_OF_CA.get(re.sub(r"[^a-z0-9]", "", named[1].decode().lower()) if named else "")
    candidates = charset_normalizer.from_bytes(
        content,
        cp_isolation=_UNICODE_CHARSETS + ([declared, "latin_1"] if declared else _LEGACY_CHARSETS),
        preemptive_behaviour=False,  # a "charset=" in a comment says nothing about the file
        threshold=3,  # SGF's punctuation scores as noise, so reject only text that is full of control characters
        language_threshold=2,  # out of reach: most letters are coordinates, whose frequencies suggest no language
    )
    preferred = (match for name in ("utf_8", declared) for match in candidates if name in match.could_be_from_charset)
    return str(next(preferred, None) or candidates.best() or "")


def size_of(nodes: list[Node]) -> int:
    game = conventions.fact(nodes, "GM") or "1"
    size = conventions.fact(nodes, "SZ") or "19"
    if game != "1":
        raise ValueError(f"it is not a game of Go, but GM[{game[:12]}]")
    square = re.fullmatch(r"([0-9]{1,2})(:\1)?", size)
    if not (square and MIN_SIZE <= int(square[1]) <= MAX_SIZE):
        raise ValueError(f"its board is SZ[{size[:12]}], and not a square from {MIN_SIZE} to {MAX_SIZE} lines")
    return int(square[1])


def _replay_with_handicap(nodes: list[Node], size: int, notices: list[str]) -> tuple[list[Move], Position]:
    """Replay the main line, adding handicap stones that the record declares but lacks.

    Some servers write only HA. The root then gains stones on the usual points, unless the moves contradict that
    placement.
    """
    if conventions.lacks_handicap(nodes):
        lack = f"has HA[{conventions.handicap_of(nodes)}] but lacks the handicap stones"
        if points := conventions.usual_handicap(nodes, size):
            stones = {"AB": [coordinates(point, size) for point in points]}
            with contextlib.suppress(ValueError):  # a move on one of those points shows that the stones were elsewhere
                replayed = _replay([stones, *nodes], size)
                nodes[0] |= stones
                notices.append(f"{lack}, so they are put on {' '.join(vertex(point, size) for point in points)}.")
                return replayed
        notices.append(f"{lack}, and is judged without them. Add them with AB.")
    return _replay(nodes, size)


def _handicap_given(nodes: list[Node], moves: list[Move], final: Position) -> int:
    """Return the handicap that was really given: HA, or 0 if its stones are missing.

    Without HA, the handicap is the number of black stones at white's first turn, provided white has no stones.
    """
    if (declared := conventions.handicap_of(nodes)) >= 2:
        return 0 if conventions.lacks_handicap(nodes) else declared
    opening = next((move.before for move in moves if move.before.to_move == WHITE), final)
    return opening.extra_black_stones if opening.extra_black_stones >= 2 and WHITE not in opening.stones else 0


def _replay(nodes: list[Node], size: int) -> tuple[list[Move], Position]:
    """Return the moves of these nodes, and the final position."""
    position = Position(size)
    moves = list[Move]()
    for node in nodes:
        try:
            changes = {each: stone for name, stone in _SETUP.items() for each in points_of(node.get(name, []), size)}
            if changes or "PL" in node:
                handicap = not moves and set(changes.values()) - {EMPTY} == {BLACK} and WHITE not in position.stones
                turn = _COLOURS.get(text_of(node, "PL").upper(), WHITE if handicap else None)
                position = position.with_stones(changes, turn)
            for name in (name for name in node if name in _COLOURS):
                for value in node[name]:
                    moves.append(Move(position.with_stones({}, _COLOURS[name]), action_of(value, size), node))
                    position = position.after(_COLOURS[name], moves[-1].action)
        except ValueError as error:
            raise ValueError(f"after move {position.moves}, {error}") from None
    return moves, position


def action_of(value: str, size: int) -> int:
    text = value.strip()
    if text in ("", "tt"):
        return size * size
    if re.fullmatch("[a-z]{2}", text) and max(text) < chr(ord("a") + size):
        return (size - 1 - (ord(text[1]) - ord("a"))) * size + ord(text[0]) - ord("a")
    try:
        return read_vertex(text, size)  # some programs write D4 and Pass
    except ValueError:
        raise ValueError(f"[{text[:12]}] is not a point of its {size}x{size} board") from None


def points_of(values: list[str], size: int) -> set[int]:
    """Return the points that a property's values name. A value such as `aa:cc` is a rectangle."""
    points: set[int] = set()
    for value in dict.fromkeys(values):
        corners = [divmod(action_of(corner, size), size) for corner in value.split(":", 1)]
        rows, columns = (range(min(each), max(each) + 1) for each in zip(*corners, strict=True))
        points.update(row * size + column for row in rows for column in columns if row < size)
    return points
