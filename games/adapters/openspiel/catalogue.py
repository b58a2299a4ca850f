"""Finding and loading OpenSpiel's games by name."""

import importlib

import pyspiel

from league.errors import InputError
from league.factories import join_parameters, split_at_commas, split_parameters
from league.games.adapters.openspiel.game import OpenSpielGame, native_errors_hidden
from league.games.declarations import Declarations
from league.games.protocol import GameSpec


def names() -> list[str]:
    """Return the names of all OpenSpiel's games, including the games written in Python."""
    importlib.import_module("open_spiel.python.games")  # which registers the games that are written in Python
    return sorted(pyspiel.registered_names())


def has(family: str) -> bool:
    """Return whether OpenSpiel has this game. The games written in Python are imported only if necessary."""
    return family in pyspiel.registered_names() or family in names()


def load(description: str, stored: GameSpec | None) -> OpenSpielGame:
    """Load a game from an OpenSpiel game string, which may also hold league's declarations as parameters."""
    family, _, rest = description.partition("(")
    pairs = split_at_commas(rest.removesuffix(")"))
    ours = [pair for pair in pairs if pair.partition("=")[0].strip() in Declarations.PARAMETERS]
    theirs = [pair for pair in pairs if pair not in ours]
    parameters = split_parameters(f"{family}({','.join(ours)})")[1]
    if "game=" in rest:  # a transformation, perhaps of a game in Python
        names()
    try:
        with native_errors_hidden():
            game = pyspiel.load_game(f"{family}({','.join(theirs)})" if ours else description)
    except Exception as error:  # a game in Python may raise anything
        cause = next(iter(str(error).strip().splitlines()), repr(error))
        raise InputError(f"OpenSpiel cannot load {description}: {cause}") from None
    given = [str(game).partition("(")[2].removesuffix(")"), join_parameters("", parameters)[1:-1]]
    name = f"openspiel:{str(game).partition('(')[0]}({','.join(filter(None, given))})".removesuffix("()")
    return OpenSpielGame(game, name, Declarations.take_from(parameters), stored)
