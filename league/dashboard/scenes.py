"""Turns a game's own rendering into something to draw: a grid of cells, cards, a picture and the rest of its text."""

import base64
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from PIL import Image

from league.eval.observations import HEADING

Cell: TypeAlias = tuple[int, int]  # a row and a column

_MOST_CHARACTERS, _MOST_LINES = 20_000, 60  # in a rendering that may hold a grid
_LONGEST_CELL, _MOST_SYMBOLS, _FEWEST_CELLS = 4, 16, 8
_BORDER = re.compile(r"\s*[-+=_─-╿]{3,}\s*|[\s|]*(?:-{2,}[\s|+]*)+")
_NUMBERED = re.compile(r"\s*(\d+)(?!\d)(.*?)(?:\s+\1)?\s*")
_CARDS = re.compile(r"\b((?:[a-z]\w*(?:'s)? )?(?:hand|cards?))(?:[:= ]*\[([^\[\]\n]*)\]|:([^\n\[\]]+)$)", re.I | re.M)


@dataclass(frozen=True, slots=True)
class Grid:
    cells: list[list[str]]
    rows: list[str]  # their labels, if the rendering has any
    columns: list[str]


@dataclass(frozen=True, slots=True)
class _Row:
    line: int
    label: str
    cells: list[str]


def scene_of(picture: Any) -> dict[str, Any]:
    """`picture` is text, [H, W, 3] pixels or an image."""
    if not isinstance(picture, str):
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture.astype("uint8"))
        image.save(png := io.BytesIO(), "PNG", compress_level=1)
        return {"image": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}
    grid, text = split_grid(picture)
    hands = [] if text.startswith(HEADING) else list(map(_hand, _CARDS.finditer(text)))
    if hands:
        text = "\n".join(filter(None, (line.rstrip(" ,;") for line in _CARDS.sub("", text).splitlines())))
    return {"grid": grid and asdict(grid), "hands": hands, "text": text.rstrip().lstrip("\n")}


def split_grid(text: str) -> tuple[Grid | None, str]:
    """Return the largest block of lines that reads as a grid, and the other lines."""
    lines = text.splitlines()
    if len(text) > _MOST_CHARACTERS or len(lines) > _MOST_LINES:
        return None, text
    found = max(_candidates(lines), key=lambda each: (bool(each[0].rows), sum(map(len, each[0].cells))), default=None)
    if not found:
        return None, text
    grid, first, end = found
    return grid, "\n".join(line for line in [*lines[:first], *lines[end:]] if not _BORDER.fullmatch(line))


def cells_by_name(grid: Grid, moves: Mapping[int, str]) -> dict[int, list[Cell]]:
    """Return the squares that each move's name has, as in `to c3` or `a2a3`."""
    labels = itertools.product(enumerate(grid.rows), enumerate(grid.columns))
    squares = {f"{letter}{number}".lower(): (row, column) for (row, number), (column, letter) in labels}
    named = {action: re.findall(r"[a-z]\d+", name.lower()) for action, name in moves.items()}
    return {action: [squares[each] for each in own] for action, own in named.items() if own and {*own} <= {*squares}}


def cells_by_effect(grid: Grid, after: Mapping[int, Grid | None], actions: int) -> dict[int, list[Cell]]:
    """Return the square of each move, given the grid after it: the one that it changes, or the one of its number."""
    height, width = len(grid.cells), len(grid.cells[0])
    changed = {action: _changes(grid, own) for action, own in after.items()}
    on_grid = {action: divmod(action, width) for action in after if action < height * width}
    if 0 <= actions - height * width <= 2 and all(cell in changed[action] for action, cell in on_grid.items()):
        return {action: [cell] for action, cell in on_grid.items()}
    single = {action: own for action, own in changed.items() if len(own) == 1}
    is_one_each = len({own[0] for own in single.values()}) == len(single) > len(after) / 2
    return single if is_one_each else {}


def _changes(before: Grid, after: Grid | None) -> list[Cell]:
    if after is None or list(map(len, after.cells)) != list(map(len, before.cells)):
        return []
    squares = itertools.product(range(len(before.cells)), range(len(before.cells[0])))
    return [(row, column) for row, column in squares if before.cells[row][column] != after.cells[row][column]]


def _candidates(lines: Sequence[str]) -> Iterator[tuple[Grid, int, int]]:
    """Yield each reading of a block of lines as a grid, with the block's first line and its end."""
    splits: list[Callable[[str], list[str]]] = [_at_bars, str.split, _by_character]
    for split, is_numbered in itertools.product(splits, (True, False)):
        for width, group in itertools.groupby(_rows(lines, split, is_numbered), lambda row: len(row.cells)):
            block = list(group)
            if not is_numbered:
                block = [row for row in block if row not in (block[0], block[-1]) or not _is_heading(row.cells)]
            grid = Grid([row.cells for row in block], [row.label for row in block if is_numbered], [])
            if len(block) > 1 and len(block) * width >= _FEWEST_CELLS and _is_board(grid, split is _by_character):
                yield _with_heading(grid, lines, block[0].line, block[-1].line + 1)


def _rows(lines: Sequence[str], split: Callable[[str], list[str]], is_numbered: bool) -> Iterator[_Row]:
    """Yield each line but the borders. A line that cannot be a row has no cells."""
    for number, line in enumerate(lines):
        is_empty_row = split is _by_character and set(line.strip()) in ({"-"}, {"_"})
        if is_empty_row or not _BORDER.fullmatch(line):
            match = _NUMBERED.fullmatch(line) if is_numbered else None
            cells = split(match[2].strip() if match else "" if is_numbered else line)
            is_row = len(cells) > 1 and max(map(len, cells)) <= _LONGEST_CELL
            yield _Row(number, match[1] if match else "", cells if is_row else [])


def _at_bars(line: str) -> list[str]:
    return [each.strip() for each in re.split("[|│]", line.strip("|│"))]


def _by_character(line: str) -> list[str]:
    return list(line.strip()) if len(line.split()) == 1 else []


def _with_heading(grid: Grid, lines: Sequence[str], first: int, end: int) -> tuple[Grid, int, int]:
    columns: list[str] = []
    for number in (first - 2, first - 1, end, end + 1):
        line = lines[number].replace("|", " ") if 0 <= number < len(lines) else ""
        labels = line.split() if len(line.split()) > 1 else list(line.strip())
        is_beside = number in (first - 1, end) or _BORDER.fullmatch(
            lines[first - 1 if number < first else end] if labels else ""
        )
        if is_beside and len(labels) == len(grid.cells[0]) and _is_heading(labels):
            columns, first, end = labels, min(first, number), max(end, number + 1)
    return Grid(grid.cells, grid.rows, columns), first, end


def _is_heading(labels: Sequence[str]) -> bool:
    """A heading counts up from the start, in letters or in numbers."""
    counts = [[chr(ord("a") + each) for each in range(len(labels))]]
    counts += [[str(start + each) for each in range(len(labels))] for start in (0, 1)]
    return [each.lower() for each in labels] in counts


def _is_board(grid: Grid, is_by_character: bool) -> bool:
    """Lines of prose can split evenly too, but have words, and do not repeat a few symbols."""
    symbols = Counter(itertools.chain(*grid.cells))
    steps = {int(later) - int(earlier) for earlier, later in itertools.pairwise(grid.rows)}
    if steps not in (set(), {1}, {-1}) or any(set(each) & set("[]:,|│") for each in symbols):
        return False
    may_be_prose = is_by_character or any(map(_is_word, symbols))
    return not may_be_prose or len(symbols) <= min(_MOST_SYMBOLS, symbols.total() / 2)


def _is_word(symbol: str) -> bool:
    return symbol.isalpha() and len(symbol) > 2


def _hand(match: re.Match[str]) -> dict[str, Any]:
    """A name that begins the line, as in `red: 3 gold, hand [...]`, is the hand's owner."""
    owner = re.match(r"\s*([\w ]+):", match.string[: match.start()].rpartition("\n")[2])
    return {"label": f"{owner[1]}: {match[1]}" if owner else match[1], "cards": _cards(match[2] or match[3] or "")}


def _cards(listed: str) -> list[str]:
    return [
        card for each in listed.split("," if "," in listed or "'" in listed else None) if (card := each.strip(" '\""))
    ]
