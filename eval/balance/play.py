"""Plays the games of a balance report, with one policy in every seat, and counts what happens to each action."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from league.core.policy import Decision, Policy, Request
from league.core.rollout import Move, Rollout
from league.eval.balance.contrast import Contrast
from league.eval.balance.items import Items
from league.eval.results import FinishedGame
from league.games.actions import choice_starts, random_actions
from league.games.protocol import Flags, GameBatch, GameSpec, Integers, Numbers

_MOST_NAMED = 4096  # pairs of an action and a seat, since each name is a call into the game


@dataclass(frozen=True, slots=True)
class Player:
    policy: Policy
    temperature: float
    return_scale: float  # the return that one of its values of 1 stands for


class Table:
    """Room for a wave of games, which all begin together."""

    def __init__(self, spec: GameSpec, batch: GameBatch, player: Player, seed: int) -> None:
        self.spec, self.memory = spec, player.policy.memory
        self._batch, self._player, self._random = batch, player, np.random.default_rng(seed)
        self._trial_rate = 0.0
        self.names = defaultdict[int, list[str]](list)  # by action
        self._named = np.zeros((len(spec.seats), spec.actions), np.bool_)

    def play(self, games: int, on_move: Callable[[Move], None], trial_rate: float = 0.0) -> list[FinishedGame]:
        """Play one wave. At `trial_rate` of the decisions, a legal action is drawn at random in the policy's place."""
        self._trial_rate, going = trial_rate, np.arange(games)
        rollout = Rollout(self.spec, self._batch, games, self, ("values",), keeps_histories=True)
        rollout.begin(going, self._random.integers(2**31, size=games), "")
        turnovers, truncated = np.zeros_like(rollout.returns), np.zeros(games, np.bool_)
        while len(going):
            rollout.ask(going)
            on_move(move := rollout.step())
            turnovers[going] += np.abs(move.step.rewards)
            truncated[going] = move.step.truncated
            going = going[~move.is_over]
        columns = rollout.seeds.tolist(), rollout.histories, rollout.returns.tolist(), rollout.checksums, turnovers
        return [
            FinishedGame(0, seed, tuple(actions), tuple(returns), checksum, tuple(paid.tolist()), None, bool(is_cut))
            for seed, actions, returns, checksum, paid, is_cut in zip(*columns, truncated, strict=True)
        ]

    def submit(self, request: Request) -> Decision:
        """Add the extra `tried`, which has the flag of each action that was drawn at random."""
        self._learn_names(request)
        seed = int(self._random.integers(2**63))
        asked = dataclasses.replace(request, temperature=self._player.temperature, seed=seed)
        decision, spec = self._player.policy.submit(asked).result(), self.spec
        actions, tried = decision.actions.copy(), np.zeros_like(request.masks)
        if spec.choices and len(rows := np.flatnonzero(self._random.random(len(request)) < self._trial_rate)):
            choices = self._random.integers(len(spec.choices), size=len(rows))  # One part is tried at a time.
            drawn = random_actions(spec, request.masks[rows], self._random).reshape(len(rows), -1)
            options = drawn[np.arange(len(rows)), choices]
            actions.reshape(len(actions), -1)[rows, choices] = options
            tried[rows, choice_starts(spec)[choices] + options.astype(np.int64)] = True
        extras = {"tried": tried, "values": decision.extras["values"].astype(np.float64) * self._player.return_scale}
        return Decision(actions, decision.memories, extras)

    def _learn_names(self, request: Request) -> None:
        positions = request.positions
        if not (positions and self.spec.is_discrete and self._named.sum() < _MOST_NAMED):
            return
        for row, action in np.argwhere(request.masks & ~self._named[positions.seats]).tolist():
            if not self._named[positions.seats[row], action]:
                self._named[positions.seats[row], action] = True
                if (name := self._batch.action_name(positions.games[row], action)) not in self.names[action]:
                    self.names[action].append(name)


class Study:
    """Three contrasts for each item. A decision's surprise is its seat's return less what was expected of the game.

    `chosen` is the share of the decisions that chose the item, of those where it was legal. `having` compares the
    surprise, since the seat's decision before, of decisions where the item first became legal with those where it
    still was not, at the same move of other games. `playing` compares the surprise of decisions where it was drawn at
    random with those where it was legal and the policy chose. That draw is a randomised trial, so the expectations only
    take noise away.
    """

    def __init__(self, table: Table, items: Items) -> None:
        self._table, self._items, self._spec = table, items, table.spec
        self.chosen, self.having, self.playing = (Contrast(len(items.names)) for _ in range(3))

    def play_normally(self, games: int, first_expectations: Numbers) -> list[FinishedGame]:
        """`first_expectations` is each seat's usual return."""
        shape = games, len(self._spec.seats), len(self._items.names)
        chosen, has_had = np.zeros((games, 4, shape[2])), np.zeros(shape, np.bool_)
        tally, expected = _Surprises(shape), np.tile(first_expectations, (games, 1))

        def on_move(move: Move) -> None:
            own, legal = (move.games, move.seats), self._items.of(move.request.masks)
            chosen[move.games, 0] += self._items.of(_flags_of(self._spec, move))
            chosen[move.games, 1] += legal
            tally.add(own, expected[own], *_matched(move.seats, legal & ~has_had[own], ~legal & ~has_had[own]))
            expected[own] = tally.expectations(move)
            has_had[own] |= legal

        finished = self._table.play(games, on_move)
        self.chosen.add(chosen)
        self.having.add(tally.totals())
        return finished

    def play_trials(self, games: int, rate: float) -> None:
        tally = _Surprises((games, len(self._spec.seats), len(self._items.names)))

        def on_move(move: Move) -> None:
            tried = move.decision.extras["tried"]
            usual = self._items.of(move.request.masks) & ~tried.any(1, keepdims=True)
            tally.add((move.games, move.seats), tally.expectations(move), self._items.of(tried), usual)

        self._table.play(games, on_move, rate)
        self.playing.add(tally.totals())


class _Surprises:
    """Sums the expectations of two groups of decisions, for each game, seat and item, until the returns are known."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        self._counts, self._expected = np.zeros((2, 2, *shape))
        self._returns = np.zeros(shape[:2])

    def expectations(self, move: Move) -> Numbers:
        """Return what each mover expected of the whole game before this move. Call this once for every move."""
        expected = self._returns[move.games, move.seats] + move.decision.extras["values"]
        self._returns[move.games] += move.step.rewards
        return np.asarray(expected)

    def add(self, own: tuple[Integers, Integers], expected: Numbers, *groups: Flags | Numbers) -> None:
        for number, group in enumerate(groups):
            self._counts[number][own] += group
            self._expected[number][own] += group * expected[:, None]

    def totals(self) -> Numbers:
        sums = (self._counts * self._returns[..., None] - self._expected).sum(2)
        counts = self._counts.sum(2)
        return np.stack([sums[0], counts[0], sums[1], counts[1]], 1)


def waves(games: int, size: int) -> Iterator[int]:
    return (min(size, games - first) for first in range(0, games, size))


def _matched(seats: Integers, first: Flags, second: Flags) -> tuple[Numbers, Numbers]:
    """Weigh each seat's two groups of decisions equally, as Mantel and Haenszel do.

    A network's values may be wrong by more at one stage of a game than at another. Unweighted, that would pass for an
    effect of whatever tends to become legal at that stage.
    """
    shares = np.zeros(first.shape)
    for seat in np.unique(seats):
        own = seats == seat
        shares[own] = first[own].sum(0) / (first[own] | second[own]).sum(0).clip(1)
    return first * (1 - shares), second * shares


def _flags_of(spec: GameSpec, move: Move) -> Flags:
    """Return the move's actions laid out as a mask is."""
    options = move.decision.actions.reshape(len(move.games), -1)[:, : len(spec.choices)].astype(np.int64)
    flags = np.zeros_like(move.request.masks)
    np.put_along_axis(flags, options + choice_starts(spec), True, 1)
    return flags
