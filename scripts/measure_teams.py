"""Does a team game give the same score however its seats are numbered? `python scripts/measure_teams.py RUN...`

Each run's latest checkpoint plays random play, with the seats in several orders, and then a second copy of itself.
"""

import sys
from pathlib import Path

from league.api.tournament import Tournament
from league.cli.formatting import interval, table
from league.policies.players import Entrant, RandomPlayer
from league.store import lookup, playable

sys.path.append(str(Path(__file__).parents[1]))
from tests.eval.small_games import Relabelled

GAMES = 4000
ORDERS = {"as dealt": (0, 1, 2, 3), "partners swapped": (2, 3, 0, 1), "seats relabelled": (1, 3, 0, 2)}


def main(runs: list[str]) -> None:
    rows = [["Game", "Against", "Seats", "Score", "95% interval", "Return", "95% interval"]]
    for run in runs:
        found = lookup.checkpoint("latest", run)
        game = playable.game_of(found, None)
        own = Tournament(game)
        player, copy = (own.entrant(name, own.policy(found)) for name in ("latest", "a copy"))
        fixtures = [*((Entrant("random", RandomPlayer), seats) for seats in ORDERS), (copy, "as dealt")]
        for seed, (opponent, seats) in enumerate(fixtures):
            with Tournament(Relabelled(game, ORDERS[seats])) as tournament:
                result = tournament.play(player, opponent, GAMES, seed).summary()
            score = f"{result['score']:.3f}", interval(*result["interval"], style=".3f")
            money = f"{result['mean_return']:.2f}", interval(*result["return_interval"])
            rows.append([game.spec.name, opponent.name, seats, *score, *money])
    print(table(rows, 3))


if __name__ == "__main__":
    main(sys.argv[1:])
