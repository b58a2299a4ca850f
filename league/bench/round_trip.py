"""A request for actions and its answer, between two processes, with no network behind it."""

import sys

import numpy as np

from league.bench.timing import per_second
from league.games.protocol import Arrays, Game
from league.processes import ProcessGroup
from league.runtime.messages import Actions, Observed
from league.transport.sockets import Client, Server, private_addresses

ROWS = 40


def round_trips_per_second(game: Game, seconds: float) -> float:
    games, group = np.arange(ROWS), ProcessGroup()
    observations, masks = game.batch(ROWS).observe(games, games * 0)
    request = Observed(0, ["main"] * ROWS, observations, masks, np.zeros((ROWS, 0), np.float32), None, ["versions"])
    with private_addresses() as addresses, Client(addresses + "echo") as client:

        def trip() -> int:
            client.send(request)
            client.expect(Actions, seconds=60)
            return 1

        try:
            group.start([sys.executable, "-P", "-m", __name__, addresses + "echo"])
            return per_second(trip, seconds)
        finally:
            group.close()


def _answer(address: str) -> None:
    whole, floats = np.zeros(ROWS, np.int64), np.zeros(ROWS, np.float32)
    extras: Arrays = {"versions": whole, "behaviour_log_probs": floats, "settled": floats}
    with Server(address) as server:
        while True:
            server.send(server.receive()[0], Actions(0, whole, np.zeros((ROWS, 0), np.float32), extras, 0.0))


if __name__ == "__main__":
    _answer(sys.argv[1])
