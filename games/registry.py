"""From a name such as `go9`, `go13(komi=6.5)` or `openspiel:tic_tac_toe` to a game."""

import re
from typing import Any

from league.errors import InputError, suggestion
from league.games.protocol import Game

_GO_PARAMETERS = {"komi": float, "max_moves": int}


def make_game(name: str) -> Game:
    name = name.strip()
    if go := re.fullmatch(r"go(\d{1,3})(?:\((.*)\))?", name):
        from league.games.go.game import Go

        return Go(int(go[1]), **_go_parameters(go[2] or ""))

    from league.games import openspiel

    if name == "go":
        raise InputError("Give Go a board size, as in go9. OpenSpiel's own Go is openspiel:go.")
    description = name.removeprefix("openspiel:")
    family = description.partition("(")[0]
    if family not in openspiel.names():
        hint = suggestion(family, ["go9", "go13", "go19", *set(openspiel.names()) - {"go"}])
        raise InputError(f"Unknown game '{name}'.{hint or ' Try go9 or tic_tac_toe.'}")
    return openspiel.OpenSpielGame(description)


def _go_parameters(text: str) -> dict[str, Any]:
    parameters = {}
    for pair in filter(str.strip, text.split(",")):
        key, _, value = (part.strip() for part in pair.partition("="))
        if key not in _GO_PARAMETERS:
            raise InputError(f"Go has no parameter '{key}'. It takes {' and '.join(_GO_PARAMETERS)}.")
        try:
            parameters[key] = _GO_PARAMETERS[key](value)
        except ValueError:
            raise InputError(
                f"'{value}' is not a valid {key}. Write, for example, go9(komi=6.5,max_moves=300)."
            ) from None
    return parameters
