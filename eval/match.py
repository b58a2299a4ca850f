"""Games between two sides, refereed by our own rules."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from league.eval.players import RESIGN, Entrant, Player, PlayerFailure, Turns
from league.eval.results import Failure, FinishedGame, Match
from league.games.protocol import Game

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
    """`player` takes the seats in turn. The games depend on the seed, and not on the number of threads."""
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
            for side, side_seed in zip(pair, np.random.default_rng([seed, first]).integers(2**31, size=2), strict=True):
                side.begin(int(side_seed))
            outcomes, failures_in_a_row = _play_tables(game, pair, seats), 0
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


def _play_tables(game: Game, pair: tuple[Player, Player], own_seats: Sequence[int]) -> list[FinishedGame]:
    """Play one game for each of `own_seats`, all at once. The first of the pair has that seat."""
    batch, own = game.batch(len(own_seats)), np.array(own_seats)
    histories: list[list[int]] = [[] for _ in own]
    returns = np.zeros((len(own), len(game.spec.seats)))
    resigned: dict[int, int] = {}
    playing = np.ones(len(own), np.bool_)
    while playing.any():
        for is_own, side in zip((True, False), pair, strict=True):
            live = np.flatnonzero(playing)
            tables = live[(batch.to_move(live) == own[live]) == is_own]
            if not len(tables):
                continue
            seats = batch.to_move(tables)
            observations, masks = batch.observe(tables, seats)
            actions = side.act(Turns(seats, observations, masks, batch.legal(tables), [histories[t] for t in tables]))
            for table, seat, action in zip(tables.tolist(), seats.tolist(), actions.tolist(), strict=True):
                if action == RESIGN:
                    resigned[table], playing[table] = seat, False
                    returns[table] = np.where(np.arange(returns.shape[1]) == seat, -1, 1)
                else:
                    histories[table].append(action)
            tables, actions = tables[actions != RESIGN], actions[actions != RESIGN]
            step = batch.step(tables, actions)
            returns[tables] += step.rewards
            playing[tables] = ~(step.terminated | step.truncated)
    return [
        FinishedGame(seat, tuple(histories[table]), tuple(returns[table].tolist()), resigned.get(table))
        for table, seat in enumerate(own_seats)
    ]
