"""How often a Go player loses to GNU Go after its own value has called the game won."""

from pathlib import Path

import numpy as np

from league.api.tournament import Tournament
from league.core.policy import Policy, Request
from league.eval.results import FinishedGame
from league.games.protocol import Game
from league.games.registry import make_game
from league.store import lookup

WON_ABOVE, FROM_MOVE = 0.8, 30


def against_gnugo(checkpoint: Path | str, games: int) -> dict[str, int]:
    """Return the games played and won, those that the player called won, and those of the last that it lost."""
    game, found = make_game("go9"), lookup.checkpoint(str(checkpoint), None)
    with Tournament(game) as tournament:
        policy = tournament.policy(found)
        ((gnugo, _),) = tournament.opponents(["gnugo:1"], found, policy)
        played = tournament.play(tournament.entrant("player", policy), gnugo, games, seed=0).finished
    called = [each for each in played if _calls_it_won(game, policy, each)]
    return {
        "games": len(played),
        "wins": sum(each.returns[each.seat] > 0 for each in played),
        "called": len(called),
        "thrown": sum(each.returns[each.seat] < 0 for each in called),
    }


def _calls_it_won(game: Game, policy: Policy, played: FinishedGame) -> bool:
    batch, first, seen = game.batch(1), np.array([0]), []
    for number, action in enumerate(played.actions):
        if number >= FROM_MOVE and number % 2 == played.seat:
            seen.append(batch.observe(first, np.array([played.seat])))
        batch.step(first, np.array([action]))
    observations, masks = (np.concatenate(each) for each in zip(*seen, strict=True))
    request = Request(observations, masks, np.zeros((len(masks), 0), np.float32), extras=("values",))
    return bool(policy.submit(request).result().extras["values"].max() > WON_ABOVE)
