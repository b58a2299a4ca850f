"""Makes a game from a name such as `go9`, `kuhn_poker(players=3)`, `gym:CartPole-v1` or `my_game.py:make`."""

import dataclasses
import re
import sys
from typing import Any

from league.errors import InputError, suggestion
from league.factories import OLD_GYM, blaming, join_parameters, load_factory, split_parameters, without_parameters
from league.games.checks import check_spec
from league.games.declarations import Declarations
from league.games.guesses import with_guesses
from league.games.protocol import Game, GameSpec

_ENVIRONMENT_LIBRARIES = ("pettingzoo", "gym")
_GO_PARAMETERS = {"komi": (int, float), "max_moves": (int,)}


def make_game(name: str, stored: GameSpec | None = None) -> Game:
    """Make the named game, check its spec, and guess what it does not declare.

    `stored` is the spec of a run or a checkpoint. The game is then read as it was when those networks were trained.
    """
    if not isinstance(name, str):
        raise InputError(f"A game is given by its name, such as 'go9' or 'my_game.py:MyGame', and not as {name!r}.")
    game = _make(name.strip(), stored)
    check_spec(game.spec)
    with blaming(game.spec.name):
        game.spec = with_guesses(game, stored)
    if stored and stored.fits(game.spec):  # These were measured when the run began.
        cooperative = stored.cooperative and not game.spec.zero_sum
        found = {"cooperative": cooperative, "counts": stored.counts, "symmetries": stored.symmetries}
        game.spec = dataclasses.replace(game.spec, **found)  # type: ignore[arg-type]
    return game


def is_users_own(name: str) -> bool:
    """Return whether making this game would import a user's code, and not only a library's."""
    library, colon, rest = without_parameters(name).partition(":")
    if library.strip() in _ENVIRONMENT_LIBRARIES:
        return ":" in rest  # as in gym:module:Env-v0
    return bool(colon) and library.strip() != "openspiel"


def installed_games() -> dict[str, list[str]]:
    """Return the games of each library, under the names that `--game` takes."""
    from league.games.adapters.farama import catalogue
    from league.games.adapters.openspiel import catalogue as openspiel

    return {
        "go": [f"go{size}" for size in range(5, 20)],
        "battle": ["battle", "battle(enemy=self)"],
        "openspiel": [f"openspiel:{name}" for name in openspiel.names()],
        **{library: [f"{library}:{name}" for name in catalogue.names(library)] for library in _ENVIRONMENT_LIBRARIES},
    }


def _make(text: str, stored: GameSpec | None) -> Game:
    """Find the game's library and load the game. Libraries are slow to import, so each is imported only if needed."""
    library, _, rest = text.partition(":")
    if is_users_own(text) and library not in _ENVIRONMENT_LIBRARIES:
        return _users_own(*split_parameters(text), stored)
    if re.fullmatch(r"go\d{1,3}(\(.*)?", text):
        return _go(*split_parameters(text))
    if without_parameters(text) == "battle":
        return _battle(split_parameters(text)[1])
    if text.endswith(".py"):
        raise InputError(f"Name the class or function in it too, as in {text}:MyGame.")
    if text == "go":
        raise InputError("Give Go a board size, as in go9. OpenSpiel's own Go is openspiel:go.")
    if library in _ENVIRONMENT_LIBRARIES:
        from league.games.adapters.farama import catalogue

        return catalogue.load(library, *split_parameters(rest), stored)

    from league.games.adapters.openspiel import catalogue as openspiel

    description = text.removeprefix("openspiel:")
    family = description.partition("(")[0]
    if openspiel.has(family):
        return openspiel.load(description, stored)
    known = {"battle", "go9", "go13", "go19", *openspiel.names()} - {"go"}
    if description == text:
        from league.games.adapters.farama import catalogue

        found = {each: names[-1] for each in _ENVIRONMENT_LIBRARIES if (names := catalogue.matches(each, family))}
        if len(found) > 1:
            raise InputError(f"Two libraries have {family}. Choose {' or '.join(map(':'.join, found.items()))}.")
        if found:
            return catalogue.load(next(iter(found)), *split_parameters(text), stored)
        known = known.union(*map(catalogue.short_names, _ENVIRONMENT_LIBRARIES))
    raise InputError(f"Unknown game '{text}'.{suggestion(family, known) or ' `league games` lists them.'}")


def _go(name: str, parameters: dict[str, Any]) -> Game:
    from league.games.go.game import Go

    for key, value in parameters.items():
        if key not in _GO_PARAMETERS:
            raise InputError(f"Go has no parameter '{key}'. It takes {' and '.join(_GO_PARAMETERS)}.")
        if type(value) not in _GO_PARAMETERS[key]:
            raise InputError(f"'{value}' is not a valid {key}. Write, for example, go9(komi=6.5,max_moves=300).")
    game = Go(int(name.removeprefix("go")), **parameters)
    game.is_built_in = True
    return game


def _battle(parameters: dict[str, Any]) -> Game:
    from league.games.battle.game import Battle

    for key in parameters.keys() - {"units", "enemy"}:
        raise InputError(f"battle has no parameter '{key}'. It takes units and enemy.")
    return Battle(**parameters)


def _users_own(name: str, parameters: dict[str, Any], stored: GameSpec | None) -> Game:
    """Call a user's factory, and adapt the environment, OpenSpiel game or `league.Game` that it returns."""
    from league.games.adapters.farama.game import EnvironmentGame, Options, environment_class
    from league.games.adapters.farama.spaces import is_old_gym

    full_name = join_parameters(name, parameters)
    own = dict(parameters)
    factory = load_factory(name)
    declared = Declarations.take_from(own)
    undeclared = set(own)
    options = Options.take_from(own)
    with blaming(full_name):
        made = factory(**own)
        if environment_class(made):
            return EnvironmentGame(full_name, made, lambda **more: factory(**own | more), options, declared, stored)
        if is_old_gym(made):
            raise InputError(f"{name} is an environment of {OLD_GYM}")
        if ours := sorted(undeclared - own.keys()):
            raise InputError(
                f"league keeps {' and '.join(ours)} for PettingZoo and Gymnasium games, and {name} is neither."
            )
        if isinstance(made, Game):
            if declared.networks or declared.axes or declared.structure:
                raise InputError(f"{name} is a league.Game, whose GameSpec sets its networks and its axes.")
            spec = made.spec
            teams = declared.team_numbers(spec.seats) or spec.teams
            guessed = ("teams",) if len(spec.seats) > 2 and not (teams or spec.sides) else ()
            made.spec = dataclasses.replace(spec, name=full_name, teams=teams, inferred=guessed)
            return made
        if "pyspiel" in sys.modules and isinstance(made, sys.modules["pyspiel"].Game):
            from league.games.adapters.openspiel.game import OpenSpielGame

            return OpenSpielGame(made, full_name, declared, stored)
    raise InputError(
        f"{name} returned a {type(made).__name__}. It should return a PettingZoo or Gymnasium environment, "
        "an OpenSpiel game or a league.Game."
    )
