"""Games between two sides, refereed by our own rules."""

import queue
import threading
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from league.eval.players import RESIGN, Entrant, Player, PlayerFailure, Turns
from league.eval.results import Failure, FinishedGame, Match
from league.games import checks
from league.games.protocol import Game, Integers

_FAILURES_BEFORE_GIVING_UP = 3  # in a row


def play_match(
    game: Game,
    player: Entrant,
    opponent: Entrant,
    games: int,
    seed: int,
    threads: int = 1,
    after_games: Callable[[int], None] = lambda count: None,
) -> Match:
    """`player` takes the seats in turn, each with the rest of its side. The games follow the seed, not the threads."""
    pairs = [(player.make_player(), opponent.make_player()) for _ in range(min(threads, games))]
    tables = min(side.tables for side in pairs[0])
    idle: queue.SimpleQueue[tuple[Player, Player]] = queue.SimpleQueue()
    for pair in pairs:
        idle.put(pair)
    given_up = threading.Event()
    failures_in_a_row = 0

    def play_from(first: int) -> Sequence[FinishedGame | Failure]:
        nonlocal failures_in_a_row
        if given_up.is_set():
            return []
        seats = [number % len(game.spec.seats) for number in range(first, min(first + tables, games))]
        pair = idle.get()
        outcomes: Sequence[FinishedGame | Failure]
        try:
            random = np.random.default_rng([seed, first])
            for side in pair:
                side.begin(int(random.integers(2**31)))
            outcomes, failures_in_a_row = _play_tables(game, pair, seats, random.integers(2**31, size=len(seats))), 0
        except PlayerFailure as failure:
            outcomes = [Failure(game.spec.seats[seat], failure.kind, failure.detail) for seat in seats]
            _close(pair)
            failures_in_a_row += 1
            if failures_in_a_row >= _FAILURES_BEFORE_GIVING_UP:
                given_up.set()
        finally:
            idle.put(pair)
        after_games(len(seats))
        return outcomes

    pool = ThreadPoolExecutor(len(pairs))
    try:
        played = [outcome for outcomes in pool.map(play_from, range(0, games, tables)) for outcome in outcomes]
    finally:
        given_up.set()
        for pair in pairs:
            _close(pair)  # on an interrupt, this wakes the threads that wait for an engine
        pool.shutdown()
        for pair in pairs:
            _close(pair)
    finished = [outcome for outcome in played if isinstance(outcome, FinishedGame)]
    return Match(game, player.name, opponent.name, finished, [each for each in played if isinstance(each, Failure)])


def _close(players: Sequence[Player]) -> None:
    for player in players:
        player.close()


def _play_tables(
    game: Game, pair: tuple[Player, Player], own_seats: Sequence[int], seeds: Integers
) -> list[FinishedGame]:
    """Play one game for each of `own_seats`, all at once. The first of the pair has that seat's side."""
    spec, size = game.spec, len(own_seats)
    batch, live = game.batch(size), np.arange(size)
    batch.reset(live, seeds)
    own = np.array([[seat in spec.team_of(own_seat) for seat in range(len(spec.seats))] for own_seat in own_seats])
    histories: list[list[int]] = [[] for _ in live]
    returns, checksums = np.zeros(own.shape), [0] * size
    resigned: dict[int, int] = {}
    while len(live):
        seats, observations, masks = checks.next_turns(spec, batch, live)
        actions = np.empty(len(live), np.int64)
        for side, rows in zip(pair, (own[live, seats], ~own[live, seats]), strict=True):
            if len(tables := live[rows]):
                so_far = [histories[table] for table in tables]
                actions[rows] = side.act(Turns(tables, seats[rows], observations[rows], masks[rows], so_far, batch))
        for row, (table, seat, action) in enumerate(zip(live.tolist(), seats.tolist(), actions.tolist(), strict=True)):
            checksums[table] = zlib.crc32(observations[row].tobytes(), checksums[table])
            if action == RESIGN:
                resigned[table], returns[table] = seat, np.where(np.arange(len(spec.seats)) == seat, -1, 1)
            else:
                histories[table].append(action)
        if len(live := live[actions != RESIGN]):
            step = checks.step(spec, batch, live, actions[actions != RESIGN])
            returns[live] += step.rewards
            live = live[~(step.terminated | step.truncated)]
    return [
        FinishedGame(
            seat, seed, tuple(histories[table]), tuple(returns[table].tolist()), checksums[table], resigned.get(table)
        )
        for table, (seat, seed) in enumerate(zip(own_seats, seeds.tolist(), strict=True))
    ]
