"""Who plays whom, and in which seat."""

import random
from dataclasses import dataclass

from league.population.roster import MAIN, Roster, snapshot_name

SERIES_GAMES = 32


@dataclass(frozen=True, slots=True)
class Matchup:
    id: int
    slots: tuple[str, ...]  # by seat
    snapshot: int | None  # the step of the frozen opponent; None in self-play


class Matchmaker:
    """Self-play, and a share of games against a snapshot from the newer half of the roster.

    Those come in series against one snapshot, with the live policy taking the seats in turn. Every slot in play costs
    the inference server a forward pass of its own, and a series keeps that to one or two, for part of the time.
    """

    def __init__(self, roster: Roster, seats: int, snapshot_share: float, seed: int) -> None:
        self._roster, self._seats, self._share = roster, seats, snapshot_share
        self._random = random.Random(seed)
        self._open: dict[int, Matchup] = {}
        self._games = self._snapshot_games = 0
        self._opponent = 0

    def next(self) -> Matchup:
        in_series = self._snapshot_games % SERIES_GAMES > 0
        self._games += 1
        if in_series or self._snapshot_games < self._share * self._games:
            if not in_series:
                self._opponent = self._random.choice(self._roster.steps[len(self._roster.steps) // 2 :])
            own_seat = self._snapshot_games % self._seats
            self._snapshot_games += 1
            slots = tuple(MAIN if seat == own_seat else snapshot_name(self._opponent) for seat in range(self._seats))
            matchup = Matchup(self._games, slots, self._opponent)
        else:
            matchup = Matchup(self._games, (MAIN,) * self._seats, None)
        self._open[matchup.id] = matchup
        return matchup

    def finish(self, matchup_id: int) -> Matchup:
        return self._open.pop(matchup_id)

    def in_play(self) -> set[int]:
        return {self._opponent, *(each.snapshot for each in self._open.values() if each.snapshot is not None)}
