"""Makes an opponent from a name: `random`, `mcts:N`, `roshambo:NAME`, an engine, or a user's `file.py:factory`."""

import contextlib
import logging
from collections.abc import Sequence

from league.config.stored import names_a_bot, player_runs_code
from league.errors import InputError, parse_whole_number
from league.eval import roshambo
from league.eval.bots import bot_entrant
from league.eval.extensions import EXTENSIONS, extension_for
from league.games.protocol import Game
from league.policies.players import Entrant, RandomPlayer

_ENGINES = {kind: extension for extension in EXTENSIONS for kind in extension.engines}
EXAMPLES = ("random", "mcts:100", *(f"{kind}:{extension.engines[kind]}" for kind, extension in _ENGINES.items()))
ENGINE_TIMEOUT = 60.0  # seconds for one answer
NOBODY = "none"  # the opponent in a game with one seat

_logger = logging.getLogger("league")


def builtin_opponent(name: str, game: Game, engine_timeout: float = ENGINE_TIMEOUT) -> Entrant | None:
    """Return the named opponent, or None if the name is of no built-in kind and so may be a checkpoint's."""
    kind, _, argument = name.partition(":")
    if name == "random" or (name == NOBODY and len(game.spec.seats) == 1):
        return Entrant(name, RandomPlayer)
    if kind == "mcts":
        from league.eval.mcts import MctsPlayer, why_no_rollouts

        simulations = parse_whole_number(argument, 2, 1_000_000, "mcts:N takes a number of simulations")
        if reason := why_no_rollouts(game):
            raise InputError(f"mcts cannot play {game.spec.name}: {reason}.")
        return Entrant(f"mcts:{simulations}", lambda: MctsPlayer(game, simulations))
    if name.startswith(roshambo.PREFIX):
        return roshambo.roshambo_entrant(name, game)
    if kind in _ENGINES:
        return _ENGINES[kind].engine(kind, argument, game, engine_timeout)
    return bot_entrant(name, game) if names_a_bot(name) else None


def is_builtin(name: str) -> bool:
    """Return whether a name stands for a player that is not a checkpoint."""
    prefixes = tuple(f"{kind}:" for kind in ("mcts", "roshambo", *_ENGINES))
    return name == "random" or name.startswith(prefixes) or player_runs_code(name)


def opponents_for(game: Game, named: Sequence[str] = (), pretrained: str | None = None) -> list[str]:
    """Return the names of the opponents to evaluate against.

    The default for a zero-sum game is random play, an earlier snapshot, and the first of these that can play here:
    the game's usual engine, the pretrained checkpoint, and MCTS.
    """
    if len(game.spec.seats) == 1:
        if set(named) - {NOBODY}:
            _logger.warning(f"{game.spec.name} has one seat, so it is played with no opponent.")
        return [NOBODY]
    if named:
        return [each for name in named for each in (roshambo.names() if name == roshambo.ALL else [name])]
    if not game.spec.zero_sum:  # A win against the game itself is the whole team's, with no strangers in it.
        return ["self"] if game.spec.has_winners else ["self", "random"]
    extension = extension_for(game)
    for baseline in filter(None, [extension.default_engine if extension else None, pretrained, "mcts:100"]):
        with contextlib.suppress(InputError):
            builtin_opponent(baseline, game)
            return ["random", "earlier", baseline]
    return ["random", "earlier"]
