"""The one loop that plays games. Actors, guests, matches and deterministic runs all step their games through it."""

import zlib
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from league.core.policy import RESIGN, Decision, Pending, Policy, Positions, Request
from league.games import checks
from league.games.actions import are_legal, as_values
from league.games.protocol import Action, Actions, Arrays, Flags, Floats, GameBatch, GameSpec, Integers, Step

_NO_GAMES = np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class Move:
    """One action in each of G games, and what it led to. Games that ended by resignation are listed apart."""

    games: Integers  # [G]
    seats: Integers  # [G]
    request: Request
    decision: Decision
    step: Step
    resigned_games: Integers
    resigned_seats: Integers
    states: Floats | None = None  # [G, state_size], before the actions, if the rollout reads them

    @property
    def is_over(self) -> Flags:
        return self.step.terminated | self.step.truncated


class Rollout:
    """A batch of games in play: `begin` some, `ask` the policy about them, and `step` them with its answer.

    Several groups of games may be asked about before the first is stepped, so that one is answered while another steps.
    """

    def __init__(
        self,
        spec: GameSpec,
        batch: GameBatch,
        size: int,
        policy: Policy,
        extras: tuple[str, ...] = (),
        keeps_histories: bool = False,
        reads_states: bool = False,
    ) -> None:
        """Engines and replays need histories, and a team's critic needs states. Each costs a little for each move."""
        self._spec, self.batch = spec, batch
        self._policy, self._extras = policy, extras
        self._keeps_histories, self._reads_states = keeps_histories, reads_states
        self._asked: deque[tuple[Integers, Integers, Request, Pending]] = deque()
        seats = (size, len(spec.seats))
        self._memories = np.zeros((*seats, policy.memory), np.float32)
        self._matchups = np.full(seats, "", object)
        self.seeds = np.zeros(size, np.int64)
        self.returns = np.zeros(seats)
        self.lengths = np.zeros(size, np.int64)
        self.histories: list[list[Action]] = [[] for _ in range(size)]  # each game's actions
        self.checksums = [0] * size  # of each game's observations, kept along with its history

    def begin(self, games: Integers, seeds: Integers, matchups: ArrayLike) -> None:
        """Start new games. `matchups`, [G, seats], names the member in each seat."""
        self.batch.reset(games, seeds)
        self.seeds[games] = seeds
        self._matchups[games] = matchups
        self._memories[games] = self.returns[games] = self.lengths[games] = 0
        if self._keeps_histories:
            for game in games.tolist():
                self.histories[game], self.checksums[game] = [], 0

    def ask(self, games: Integers) -> None:
        seats, observations, masks = checks.next_turns(self._spec, self.batch, games)
        histories = self.histories if self._keeps_histories else ()
        positions = Positions(self.batch, games, seats, histories, self._spec, self.seeds)
        request = Request(
            observations,
            masks,
            self._memories[games, seats],
            temperature=None,
            extras=self._extras,
            members=self._matchups[games, seats].tolist(),
            positions=positions,
        )
        self._asked.append((games, seats, request, self._policy.submit(request)))

    def step(self) -> Move:
        """Wait for the answer to the oldest request, and play it."""
        games, seats, request, pending = self._asked.popleft()
        decision = pending.result()
        resigned_games = resigned_seats = _NO_GAMES
        if self._spec.is_discrete and (resigns := decision.actions == RESIGN).any():
            resigned_games, resigned_seats = games[resigns], seats[resigns]
            self._score_resignations(resigned_games, resigned_seats)
            rows = np.flatnonzero(~resigns)
            games, seats, request, decision = games[rows], seats[rows], request.rows(rows), decision.rows(rows)
        self._memories[games, seats] = decision.memories
        states = checks.state(self._spec, self.batch, games, seats) if self._reads_states and len(games) else None
        step = self._play(games, request.observations, decision.actions)
        return Move(games, seats, request, decision, step, resigned_games, resigned_seats, states)

    def state(self) -> Arrays:
        """Return what `replay` needs. A game itself cannot be stored, so this holds its seed and its actions."""
        assert self._keeps_histories and not self._asked
        return {
            "seeds": self.seeds,
            "lengths": self.lengths,
            "actions": np.array([action for history in self.histories for action in history], self._spec.action_dtype),
            "checksums": np.array(self.checksums, np.int64),
            "memories": self._memories,
        }

    def replay(self, state: Arrays, games: Integers, matchups: ArrayLike) -> bool:
        """Play these games again, up to where they stood. Return False if the seed and actions do not fix a game."""
        self.begin(games, state["seeds"][games], matchups)
        lengths, starts = state["lengths"], state["lengths"].cumsum() - state["lengths"]
        for move in range(lengths[games].max()):
            going = games[lengths[games] > move]
            _, observations, masks = checks.next_turns(self._spec, self.batch, going)
            actions = state["actions"][starts[going] + move]
            if not are_legal(self._spec, masks, actions).all():
                return False
            step = self._play(going, observations, actions)
            if (step.terminated | step.truncated).any():
                return False
        self._memories[games] = state["memories"][games]
        return np.array_equal(np.take(self.checksums, games), state["checksums"][games])

    def _play(self, games: Integers, observations: np.ndarray, actions: Actions) -> Step:
        if not len(games):
            nothing = np.zeros(0, np.bool_)
            return Step(np.zeros((0, len(self._spec.seats)), np.float32), nothing, nothing)
        if self._keeps_histories:
            for game, seen, action in zip(games.tolist(), observations, as_values(actions), strict=True):
                self.histories[game].append(action)
                self.checksums[game] = zlib.crc32(seen.tobytes(), self.checksums[game])
        step = checks.step(self._spec, self.batch, games, actions)
        self.returns[games] += step.rewards
        self.lengths[games] += 1
        return step

    def _score_resignations(self, games: Integers, seats: Integers) -> None:
        for game, seat in zip(games.tolist(), seats.tolist(), strict=True):
            self.returns[game] = 1
            self.returns[game, self._spec.team_of(seat)] = -1
