"""A game against a checkpoint in the terminal."""

import textwrap

from league.core.policy import RESIGN
from league.errors import InputError, suggestion
from league.eval.human import Table

_WORDS = "hint", "undo", "moves", "resign", "quit"
_HELP = f"Type a move, or {', '.join(_WORDS[:-1])} or {_WORDS[-1]}."
_FEW_MOVES = 12  # are listed unasked


def play(table: Table, opponent: str) -> None:
    seats = " and ".join(table.spec.seats[seat] for seat in table.own_seats)
    print(f"You play {seats} in {table.spec.name}, against {opponent}. {_HELP}")
    while True:
        table.reply()
        print("", *(f"{each}." for each in table.news()), table.text(), sep="\n")
        if table.is_over:
            print(table.result())
            return
        if len(table.moves()) <= _FEW_MOVES:
            _list_moves(table)
        if not (after := _take_turn(table)):
            return
        table = after


def _take_turn(table: Table) -> Table | None:
    """The table after the person's move or undo, or None if they have left."""
    while True:
        try:
            match (typed := input(f"{table.spec.seats[table.to_move]}> ").strip()).lower():
                case "quit" | "exit":
                    return None
                case "undo":
                    return table.undone()
                case "hint":
                    print(table.hint()["text"])
                case "moves":
                    _list_moves(table)
                case "" | "help" | "?":
                    print(_HELP)
                case word:
                    table.play(RESIGN if word == "resign" else table.read(typed))
                    return table
        except InputError as error:
            print(f"{error}{suggestion(typed, _WORDS)} Type moves for a list, or help.")
        except (EOFError, KeyboardInterrupt):
            print()
            return None


def _list_moves(table: Table) -> None:
    print(textwrap.fill(f"Moves: {table.menu()}", 100, break_long_words=False))
