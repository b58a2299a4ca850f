"""Matches between two players. The game's own rules referee every move, whatever an outside engine believes."""

import contextlib
import dataclasses
import queue
import threading
import time
from collections.abc import Callable, Sequence

import numpy as np

from league.core.rollout import Rollout
from league.eval.results import Failure, FinishedGame, Match
from league.eval.teams import rotation
from league.games.protocol import Game, GameBatch, GameSpec, Integers
from league.games.revision import revised
from league.policies.players import Entrant, Player, PlayerFailure, Seating

_FAILURES_BEFORE_GIVING_UP = 3  # in a row
_WIND_DOWN_SECONDS = 1.0  # to wait for an interrupted match's threads. A slower thread is hung, and is abandoned.


def play_match(
    game: Game,
    player: Entrant,
    opponent: Entrant,
    games: int,
    seed: int,
    threads: int = 1,
    after_games: Callable[[int], None] = lambda count: None,
) -> Match:
    """Play a single match. For several matches, share a Referee so that its environments are reused."""
    with contextlib.closing(Referee(game, threads)) as referee:
        return referee.play(player, opponent, games, seed, after_games)


class Referee:
    """Plays matches of one game, and reuses its environments from one match to the next until `close`.

    Environments are built on the caller's thread, since some set signal handlers. With one thread they are stepped
    there too, so that an interrupt reaches a game that hangs.
    """

    def __init__(self, game: Game, threads: int = 1) -> None:
        self.game, self._threads = game, threads
        self._batches: list[GameBatch] = []
        self._batch_size = 0

    def play(
        self,
        player: Entrant,
        opponent: Entrant,
        games: int,
        seed: int,
        after_games: Callable[[int], None] = lambda count: None,
    ) -> Match:
        """Play a match in which `player` takes each seat in turn, along with the rest of that seat's team.

        The games depend on the seed and not on the number of threads. If their returns contradict a guess about the
        game, the game's spec is corrected and the match is played again.
        """
        corrections: list[str] = []
        while True:
            match = self._play_once(player, opponent, games, seed, after_games)
            if not (revision := revised(self.game.spec, match.evidence())):
                return dataclasses.replace(match, corrections=corrections)
            self.game.spec, notice = revision
            corrections.append(notice)

    def close(self) -> None:
        while self._batches:
            self._batches.pop().close()

    def _play_once(
        self, player: Entrant, opponent: Entrant, games: int, seed: int, after_games: Callable[[int], None]
    ) -> Match:
        spec, seats_in_turn = self.game.spec, rotation(self.game.spec)
        pairs = [(player.make_player(), opponent.make_player())]
        at_once = min(games, *(each.capacity for each in pairs[0]))
        firsts = range(0, games, at_once)
        pairs += [(player.make_player(), opponent.make_player()) for _ in firsts[1 : self._threads]]
        self._make_room(len(pairs), at_once)
        waiting, stopped = iter(firsts), threading.Event()
        outcomes: dict[int, Sequence[FinishedGame | Failure]] = {}  # each group of games, by its first game's number
        failures_in_a_row = 0

        def work(thread: int) -> None:
            nonlocal failures_in_a_row
            pair, batch = pairs[thread], self._batches[thread]
            for first in waiting:
                if stopped.is_set() or failures_in_a_row >= _FAILURES_BEFORE_GIVING_UP:
                    return
                numbers = range(first, min(first + at_once, games))
                seats = [seats_in_turn[number % len(seats_in_turn)] for number in numbers]
                try:
                    random = np.random.default_rng([seed, first])
                    for each in pair:
                        each.begin(int(random.integers(2**31)))
                    seeds = random.integers(2**31, size=len(seats))
                    outcomes[first], failures_in_a_row = _play_games(spec, batch, pair, seats, seeds, stopped), 0
                except PlayerFailure as failure:
                    outcomes[first] = [Failure(spec.seats[seat], failure.kind, failure.detail) for seat in seats]
                    _close(pair)
                    failures_in_a_row += 1
                if not stopped.is_set():
                    after_games(len(seats))

        def stop() -> None:
            stopped.set()
            for pair in pairs:
                _close(pair)  # this also wakes a thread that waits for an engine

        try:
            if self._threads == 1:
                work(0)
            else:
                _in_threads(work, len(pairs), stop)
        finally:
            stop()
        played = [outcome for first in sorted(outcomes) for outcome in outcomes[first]]
        return Match(
            self.game,
            player.name,
            opponent.name,
            finished=[each for each in played if isinstance(each, FinishedGame)],
            failures=[each for each in played if isinstance(each, Failure)],
            is_self_play=player.policy is not None and player.policy is opponent.policy,
        )

    def _make_room(self, batches: int, size: int) -> None:
        """Make sure that there are that many batches, each with room for `size` games."""
        if size > self._batch_size:
            self.close()
            self._batch_size = size
        while len(self._batches) < batches:
            self._batches.append(self.game.batch(self._batch_size))


def _in_threads(work: Callable[[int], None], count: int, stop: Callable[[], None]) -> None:
    """Run `work(number)` in that many threads, and raise the first error that any of them meets.

    The threads are daemons, because at exit Python would wait for a thread pool's hung thread.
    """
    endings: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def run(number: int) -> None:
        try:
            work(number)
        except BaseException as error:
            endings.put(error)
        else:
            endings.put(None)

    threads = [threading.Thread(target=run, args=[number], daemon=True) for number in range(count)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            if error := endings.get():
                raise error
    finally:
        stop()
        deadline = time.monotonic() + _WIND_DOWN_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0.0, deadline - time.monotonic()))


def _close(players: Sequence[Player]) -> None:
    for player in players:
        player.close()


def _play_games(
    spec: GameSpec,
    batch: GameBatch,
    pair: tuple[Player, Player],
    own_seats: Sequence[int],
    seeds: Integers,
    stopped: threading.Event,
) -> list[FinishedGame]:
    """Play one game for each of `own_seats`, all at once. The first player of the pair controls that seat's team."""
    size, seats = len(own_seats), range(len(spec.seats))
    rollout = Rollout(spec, batch, size, Seating({"player": pair[0], "opponent": pair[1]}), keeps_histories=True)
    going = np.arange(size)
    matchups = [["player" if seat in spec.team_of(own) else "opponent" for seat in seats] for own in own_seats]
    rollout.begin(going, seeds, matchups)
    turnovers, truncated = np.zeros_like(rollout.returns), np.zeros(size, np.bool_)
    resigned: dict[int, int] = {}  # the seat that resigned, by game
    while len(going):
        if stopped.is_set():
            return []
        rollout.ask(going)
        move = rollout.step()
        resigned |= zip(move.resigned_games.tolist(), move.resigned_seats.tolist(), strict=True)
        turnovers[move.games] += np.abs(move.step.rewards)
        truncated[move.games] = move.step.truncated
        going = move.games[~move.is_over]
    return [
        FinishedGame(
            seat,
            seed,
            tuple(rollout.histories[game]),
            tuple(rollout.returns[game].tolist()),
            rollout.checksums[game],
            tuple(turnovers[game].tolist()),
            resigned.get(game),
            bool(truncated[game]),
        )
        for game, (seat, seed) in enumerate(zip(own_seats, seeds.tolist(), strict=True))
    ]
