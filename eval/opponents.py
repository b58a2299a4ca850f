"""From `random`, `mcts:N`, `gnugo:LEVEL` or `gtp:COMMAND` to a side in a match."""

from league.errors import InputError
from league.eval import gtp
from league.eval.players import Entrant, RandomPlayer
from league.games.protocol import Game

EXAMPLES = ("random", "mcts:100", "gnugo:1", "gtp:COMMAND")
ENGINE_TIMEOUT = 60.0  # seconds for one answer


def builtin_opponent(name: str, game: Game, engine_timeout: float = ENGINE_TIMEOUT) -> Entrant | None:
    """None if `name` is of none of these kinds, and so may be a checkpoint."""
    kind, _, argument = name.partition(":")
    if name == "random":
        return Entrant(name, RandomPlayer)
    if kind == "mcts":
        from league.eval.mcts import MctsPlayer

        simulations = _number(argument, 2, 1_000_000, "mcts:N takes a number of simulations")
        return Entrant(f"mcts:{simulations}", lambda: MctsPlayer(game, simulations))
    if kind == "gnugo":
        return gtp.gnugo_entrant(game, _number(argument, 0, 10, "gnugo:LEVEL takes a level"), engine_timeout)
    if kind == "gtp":
        return gtp.gtp_entrant(game, argument, engine_timeout)
    return None


def default_opponents(game: Game) -> list[str]:
    """Random play, an earlier snapshot, and the fixed opponent that says most about this game on this machine."""
    try:
        yardstick = gtp.gnugo_entrant(game, 1, ENGINE_TIMEOUT).name
    except InputError:
        yardstick = "mcts:100"
    return ["random", "earlier", yardstick]


def _number(text: str, low: int, high: int, rule: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and low <= int(text) <= high):
        raise InputError(f"{rule} from {low} to {high:,}, not '{text}'.")
    return int(text)
