"""A game against a checkpoint in the terminal."""

import textwrap

from league.core.policy import RESIGN
from league.errors import InputError, suggestion
from league.eval.human import InteractiveGame

_WORDS = "hint", "undo", "moves", "resign", "quit"
_HELP = f"Type a move, or {', '.join(_WORDS[:-1])} or {_WORDS[-1]}."
_FEW_MOVES = 12  # with no more legal moves than this, they are listed at every turn


def play(game: InteractiveGame, opponent: str) -> InteractiveGame:
    """Alternate between the person and the checkpoint until the game ends or the person quits. Return the game."""
    seats = " and ".join(game.spec.seats[seat] for seat in game.own_seats)
    print(f"You play {seats} in {game.spec.name}, against {opponent}. {_HELP}")
    while True:
        game.reply()
        print("", *(f"{each}." for each in game.news()), game.text(), sep="\n")
        if game.is_over:
            print(game.result())
            return game
        if len(game.moves()) <= _FEW_MOVES:
            _list_moves(game)
        if not (after := _take_turn(game)):
            return game
        game = after


def _take_turn(game: InteractiveGame) -> InteractiveGame | None:
    """Prompt until the person moves or undoes, and return the game after that. Return None if they quit."""
    while True:
        try:
            match (typed := input(f"{game.spec.seats[game.to_move]}> ").strip()).lower():
                case "quit" | "exit":
                    return None
                case "undo":
                    return game.undone()
                case "hint":
                    print(game.hint()["text"])
                case "moves":
                    _list_moves(game)
                case "" | "help" | "?":
                    print(_HELP)
                case word:
                    game.play(RESIGN if word == "resign" else game.read(typed))
                    return game
        except InputError as error:
            print(f"{error}{suggestion(typed, _WORDS)} Type moves for a list, or help.")
        except (EOFError, KeyboardInterrupt):
            print()
            return None


def _list_moves(game: InteractiveGame) -> None:
    print(textwrap.fill(f"Moves: {game.menu()}", 100, break_long_words=False))
