"""From `random`, `mcts:N`, `gnugo:LEVEL`, `gtp:COMMAND` or `file.py:factory` to a side in a match."""

import contextlib
import logging
from collections.abc import Sequence

from league.config.stored import names_a_bot, player_runs_code
from league.errors import InputError
from league.eval.bots import bot_entrant
from league.eval.go import opponent as gtp
from league.games.protocol import Game
from league.policies.players import Entrant, RandomPlayer

EXAMPLES = ("random", "mcts:100", "gnugo:1", "gtp:COMMAND")
ENGINE_TIMEOUT = 60.0  # seconds for one answer
NOBODY = "none"  # the opponent in a game with one seat

_logger = logging.getLogger("league")


def builtin_opponent(name: str, game: Game, engine_timeout: float = ENGINE_TIMEOUT) -> Entrant | None:
    """None if `name` is of none of these kinds, and so may be a checkpoint."""
    kind, _, argument = name.partition(":")
    if name == "random" or (name == NOBODY and len(game.spec.seats) == 1):
        return Entrant(name, RandomPlayer)
    if kind == "mcts":
        from league.eval.mcts import MctsPlayer, why_no_rollouts

        simulations = _number(argument, 2, 1_000_000, "mcts:N takes a number of simulations")
        if reason := why_no_rollouts(game):
            raise InputError(f"mcts cannot play {game.spec.name}: {reason}.")
        return Entrant(f"mcts:{simulations}", lambda: MctsPlayer(game, simulations))
    if kind == "gnugo":
        return gtp.gnugo_entrant(game, _number(argument, 0, 10, "gnugo:LEVEL takes a level"), engine_timeout)
    if kind == "gtp":
        return gtp.gtp_entrant(game, argument, engine_timeout)
    return bot_entrant(name, game) if names_a_bot(name) else None


def is_builtin(name: str) -> bool:
    return name == "random" or name.startswith(("mcts:", "gnugo:")) or player_runs_code(name)


def opponents_for(game: Game, named: Sequence[str] = (), pretrained: str | None = None) -> list[str]:
    """By default: random play, an earlier snapshot, and the fixed opponent that says most, if any can play here."""
    if len(game.spec.seats) == 1:
        if set(named) - {NOBODY}:
            _logger.warning(f"{game.spec.name} has one seat, so it is played with no opponent.")
        return [NOBODY]
    if named:
        return list(named)
    if not game.spec.zero_sum:
        return ["self", "random"]
    for yardstick in filter(None, ["gnugo:1", pretrained, "mcts:100"]):
        with contextlib.suppress(InputError):
            builtin_opponent(yardstick, game)
            return ["random", "earlier", yardstick]
    return ["random", "earlier"]


def _number(text: str, low: int, high: int, rule: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and low <= int(text) <= high):
        raise InputError(f"{rule} from {low} to {high:,}, not '{text}'.")
    return int(text)
