"""The rules of Go: area scoring, positional superko and no suicide.

A board is one numpy record, so a batch is an array and copying a game is an assignment. Action `row * size + column`
plays at that point, counted from A1, and action `size * size` passes. Inside a board, points are *cells* of a grid with
a border, which spares every bounds check.
"""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from league.compiling import compiled, inner
from league.games.protocol import Flags, Floats, Integers

MIN_SIZE, MAX_SIZE = 5, 19
MAX_MOVES = 2000

BLACK, WHITE, EMPTY, BORDER = 0, 1, 2, 3  # a colour is also its seat
STRIDE = MAX_SIZE + 2
CELLS = STRIDE * STRIDE
SIDES = (-STRIDE, -1, 1, STRIDE)

BOARD = np.dtype(
    [
        ("size", np.int64),
        ("to_move", np.int64),
        ("passes", np.int64),  # in a row
        ("moves", np.int64),
        ("actions", np.int16, MAX_MOVES),
        ("hashes", np.uint64, MAX_MOVES + 1),  # of the position after each number of moves
        ("cells", np.int16, MAX_SIZE * MAX_SIZE),  # the cell of each action
        ("stones", np.int8, CELLS),
        ("ever_held", np.uint8, (2, CELLS)),  # by each colour
        ("chain", np.int16, CELLS),  # a stone's chain, named by one of its cells
        ("liberties", np.int16, CELLS),  # by chain
        ("chain_hash", np.uint64, CELLS),  # by chain
        # Scratch space for flood fills: a cell has been visited when its mark equals the stamp.
        ("stamp", np.int64),
        ("marks", np.int64, CELLS),
        ("queue", np.int16, CELLS),
    ],
    align=True,
)
Board: TypeAlias = Any  # one record of dtype BOARD
Boards: TypeAlias = NDArray[np.void]

_KEYS = np.random.default_rng(0).integers(0, 2**64, size=(2, CELLS), dtype=np.uint64)


@functools.cache
def empty_board(size: int) -> Boards:
    """Return a read-only batch of one empty board, with black to move, for callers to copy."""
    board = np.zeros(1, BOARD)
    rows, columns = np.divmod(np.arange(size * size), size)
    cells = (rows + 1) * STRIDE + columns + 1
    board["size"] = size
    board["cells"][0, : size * size] = cells
    board["stones"] = BORDER
    board["stones"][0, cells] = EMPTY
    board.flags.writeable = False
    return board


def copies(boards: Boards, game: int, count: int) -> Boards:
    """Return `count` copies of one board. Copying bytes is much faster than copying field by field."""
    return np.tile(boards[game : game + 1].view(np.uint8), count).view(BOARD)


@inner()
def start_fill(board: Board, cell: int) -> None:
    """Begin a flood fill at this cell."""
    board.stamp += 1
    board.marks[cell] = board.stamp
    board.queue[0] = cell


@inner()
def first_visit(board: Board, cell: int) -> bool:
    """Mark a cell as visited by the current flood fill, and return whether it was unvisited."""
    if board.marks[cell] == board.stamp:
        return False
    board.marks[cell] = board.stamp
    return True


@inner()
def _trace_chain(board: Board, root: int) -> int:
    """Label the chain at `root`, and count its liberties. Return its size, and leave its stones in the queue."""
    colour = board.stones[root]
    start_fill(board, root)
    done, found, liberties, key = 0, 1, 0, np.uint64(0)
    while done < found:
        cell = board.queue[done]
        done += 1
        board.chain[cell] = root
        key ^= _KEYS[colour, cell]
        for side in SIDES:
            if first_visit(board, cell + side):
                if board.stones[cell + side] == EMPTY:
                    liberties += 1
                elif board.stones[cell + side] == colour:
                    board.queue[found] = cell + side
                    found += 1
    board.liberties[root] = liberties
    board.chain_hash[root] = key
    return found


@inner()
def liberties_at(board: Board, cell: int) -> int:
    return board.liberties[board.chain[cell]]


@inner()
def captured_by(board: Board, cell: int, colour: int, stone: int) -> bool:
    """Whether `colour`, playing at `cell`, captures whatever is at the cell `stone`."""
    if board.stones[stone] != 1 - colour or liberties_at(board, stone) != 1:
        return False
    for side in SIDES:
        if board.stones[cell + side] == 1 - colour and board.chain[cell + side] == board.chain[stone]:
            return True
    return False


@inner()
def _hash_after(board: Board, cell: int, colour: int) -> np.uint64:
    """Return the Zobrist hash of the position after this move, without playing the move."""
    key = board.hashes[board.moves] ^ _KEYS[colour, cell]
    start_fill(board, 0)
    for side in SIDES:
        if captured_by(board, cell, colour, cell + side) and first_visit(board, board.chain[cell + side]):
            key ^= board.chain_hash[board.chain[cell + side]]
    return key


@inner()
def is_legal(board: Board, cell: int, colour: int) -> bool:
    if board.stones[cell] != EMPTY:
        return False
    breathes = False
    for side in SIDES:
        stone = board.stones[cell + side]
        if stone == EMPTY:
            breathes = True
        elif stone != BORDER:  # joins a chain that has another liberty, or captures one that has none
            breathes |= (liberties_at(board, cell + side) > 1) == (stone == colour)
    if breathes and board.ever_held[colour, cell]:  # otherwise no earlier position has this stone
        key = _hash_after(board, cell, colour)
        for move in range(board.moves):
            if board.hashes[move] == key:
                return False
    return breathes


@inner()
def _place(board: Board, cell: int, colour: int) -> None:
    """Place a stone, remove the stones that it captures, and update the chains."""
    board.stones[cell] = colour
    board.ever_held[colour, cell] = 1
    start_fill(board, 0)
    for side in SIDES:
        if board.stones[cell + side] == 1 - colour and first_visit(board, board.chain[cell + side]):
            board.liberties[board.chain[cell + side]] -= 1
    captures = False
    for side in SIDES:
        if board.stones[cell + side] == 1 - colour and liberties_at(board, cell + side) == 0:
            captures = True
            for index in range(_trace_chain(board, cell + side)):
                board.stones[board.queue[index]] = EMPTY
    _trace_chain(board, cell)
    if captures:  # any chain of the mover's may have gained liberties
        for action in range(board.size * board.size):
            root = np.int64(board.cells[action])
            if board.stones[root] == colour and board.chain[root] == root:
                _trace_chain(board, root)


@compiled()
def set_up(boards: Boards, stones: Integers) -> None:
    """Set the stones, [points], of a batch's only board at its current move, without checking the rules."""
    board, key = boards[0], np.uint64(0)
    for action in range(len(stones)):
        board.stones[board.cells[action]] = stones[action]
    for action in range(len(stones)):
        cell = np.int64(board.cells[action])
        if stones[action] != EMPTY:
            board.ever_held[stones[action], cell] = 1
            key ^= _KEYS[stones[action], cell]
            _trace_chain(board, cell)
    board.hashes[board.moves] = key


@compiled()
def legal_actions(boards: Boards, games: Integers, legal: Flags) -> None:
    """Fill `legal`, [G, points + 1], for the colour to move."""
    for row in range(len(games)):
        board = boards[games[row]]
        for action in range(board.size * board.size):
            legal[row, action] = is_legal(board, np.int64(board.cells[action]), board.to_move)
        legal[row, -1] = True


@compiled()
def play(boards: Boards, games: Integers, actions: Integers, max_moves: int, over: Flags) -> int:
    """Play one action in each game, fill `over` and return -1. If any is illegal, play none and return its row."""
    for row in range(len(games)):
        board, action = boards[games[row]], actions[row]
        points = board.size * board.size
        if board.passes >= 2 or board.moves >= max_moves or not 0 <= action <= points:
            return row
        if action < points and not is_legal(board, np.int64(board.cells[action]), board.to_move):
            return row
    for row in range(len(games)):
        board, action = boards[games[row]], actions[row]
        if action == board.size * board.size:
            board.passes += 1
            board.hashes[board.moves + 1] = board.hashes[board.moves]
        else:
            cell = np.int64(board.cells[action])
            board.passes = 0
            board.hashes[board.moves + 1] = _hash_after(board, cell, board.to_move)
            _place(board, cell, board.to_move)
        board.actions[board.moves] = action
        board.moves += 1
        board.to_move = 1 - board.to_move
        over[row] = board.passes >= 2 or board.moves >= max_moves
    return -1


@compiled()
def area(boards: Boards, game: int, owners: Floats) -> None:
    """Add to `owners`, [points], 1 where only black's stones stand or reach, and -1 where only white's do."""
    board = boards[game]
    for colour in range(2):
        start_fill(board, 0)
        done, found = 0, 0
        for action in range(len(owners)):
            if board.stones[board.cells[action]] == colour and first_visit(board, board.cells[action]):
                board.queue[found] = board.cells[action]
                found += 1
        while done < found:
            cell = board.queue[done]
            done += 1
            for side in SIDES:
                if board.stones[cell + side] == EMPTY and first_visit(board, cell + side):
                    board.queue[found] = cell + side
                    found += 1
        for action in range(len(owners)):
            if board.marks[board.cells[action]] == board.stamp:
                owners[action] += 1 - 2 * colour
