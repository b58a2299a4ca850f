"""What seeded random play shows of a game. A run's defaults follow from these measures."""

import contextlib
import dataclasses
import itertools
import math
import time
import zlib
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from league.factories import blaming
from league.games import checks
from league.games.actions import random_actions
from league.games.counts import find_counts
from league.games.deadline import Deadline
from league.games.memory import Track, needs_memory
from league.games.protocol import Actions, Count, Floats, Game, GameSpec, Integers, Numbers, Step
from league.games.symmetries import verified_symmetries

_GAMES_AT_ONCE = 4
_MOVES = 4000
_SECONDS, _LOAD = 2.0, 8  # see Deadline
_MOST_VALUES = 4096  # in an observation whose history is studied
_TOGETHER = 0.8  # the least correlation between the returns of seats that cooperate
_SHARED_ODDS = 10  # shared rewards to each one that is not, such as a penalty for dying
_FEWEST_GAMES = 10
_FEWEST_PAID_ROUNDS = 50
_MOSTLY = 0.8
_DISCOUNT = 0.99


@dataclass(frozen=True, slots=True)
class Measures:
    length: float = 1.0  # a seat's decisions in a game, or all that were played if no game ended
    has_ended: bool = True  # whether any game did
    branching: float = 1.0  # legal actions, as a geometric mean. Continuous values do not count.
    reward_density: float = 0.0  # the share of decisions that bring a reward
    return_size: float = 0.0  # the root mean square of what a seat earns from a decision on, over the next 100 or so
    seconds_a_move: float = 0.0  # of the game's own work
    is_endless: bool = False  # whether every game was cut short, as by a time limit
    pays_for_time: bool = False  # whether most decisions brought one and the same gain, as for staying alive
    has_deal: bool = False  # whether games began with different observations, as when cards are dealt
    is_repeated: bool = False  # whether one round was played again and again, and paid by its actions alone
    needs_memory: bool = False
    cooperative: bool = False
    counts: tuple[Count, ...] = ()


def measure(game: Game) -> Measures:
    """Play at random for a few thousand moves, or two seconds. Only `seconds_a_move` depends on the machine."""
    spec = game.spec
    if game.is_built_in and spec.per_point_actions:
        return Measures()  # Its preset needs none, and playing it would compile it before a run's workers start.
    with blaming(spec.name):
        play = _RandomPlay(game)
    tracks = play.tracks()
    if not tracks:
        return Measures()
    observations = np.concatenate([each.observations for each in tracks])
    rewards = np.concatenate([each.rewards for each in tracks])
    decisions, usual = len(rewards), np.median(rewards)
    # OpenSpiel's tensors, and those of a game with nothing hidden from its seats, hold all that matters.
    may_forget = game.as_openspiel() is None and (len(spec.seats) == 1 or spec.hidden_information)
    return Measures(
        length=decisions / max(1, sum(each.is_whole for each in tracks)),
        has_ended=bool(play.returns),
        branching=math.exp(play.log_options / play.moves),
        reward_density=np.count_nonzero(rewards) / decisions,
        return_size=math.sqrt(sum(np.square(_returns(each.rewards)).sum() for each in tracks) / decisions),
        seconds_a_move=float(np.mean(play.seconds[len(play.seconds) // 10 :])) / _GAMES_AT_ONCE,  # after any warm-up
        is_endless=not play.has_terminated,
        pays_for_time=bool(usual > 0 and np.mean(rewards == usual) > _MOSTLY),
        has_deal=len(play.beginnings) > 1,
        is_repeated=play.rounds.repeat(),
        needs_memory=may_forget and not game.is_built_in and needs_memory(tracks, with_motion=len(spec.seats) == 1),
        counts=spec.counts or find_counts(spec, observations),
        cooperative=spec.cooperative or (not spec.zero_sum and _go_together(play)),
    )


def with_measures(game: Game, measures: Measures) -> GameSpec:
    """Return the game's spec with the facts that a new run adds to it. Stored ones keep those that they began with."""
    with blaming(game.spec.name):
        symmetries = verified_symmetries(game)
    return dataclasses.replace(
        game.spec, cooperative=measures.cooperative, counts=measures.counts, symmetries=symmetries
    )


def _returns(rewards: Numbers) -> list[float]:
    return list(itertools.accumulate(rewards[::-1].tolist(), lambda later, now: now + _DISCOUNT * later))


def _go_together(play: "_RandomPlay") -> bool:
    """Return whether the seats nearly always share their rewards, or their returns rise and fall together."""
    if play.paid_alike[True] >= _FEWEST_GAMES + _SHARED_ODDS * play.paid_alike[False]:
        return True
    returns = np.array(play.returns)
    if len(returns) < _FEWEST_GAMES or returns.shape[1] < 2 or not np.ptp(returns, axis=0).all():
        return False
    return bool(np.corrcoef(returns.T).min() > _TOGETHER)


class _Rounds:
    """What each round paid, where a round is the latest moves, one for each seat."""

    def __init__(self, seats: int) -> None:
        self._latest = [deque[bytes](maxlen=seats) for _ in range(_GAMES_AT_ONCE)]
        self._paid: dict[tuple[int, bytes], list[Floats]] = defaultdict(list)  # by the last mover and the actions

    def note(self, seats: Integers, actions: Actions, rewards: Floats) -> None:
        for latest, seat, action, paid in zip(self._latest, seats.tolist(), actions, rewards.copy(), strict=True):
            latest.append(action.tobytes())
            self._paid[seat, b"".join(latest)].append(paid)

    def repeat(self) -> bool:
        """Return whether rounds that were seen again always paid the same, and some of those paid at all."""
        again = [np.array(each) for each in self._paid.values() if len(each) > 1]
        paying = sum(len(each) for each in again if each.any())
        return paying >= _FEWEST_PAID_ROUNDS and all(np.allclose(each, each[0], atol=1e-4) for each in again)


class _RandomPlay:
    def __init__(self, game: Game) -> None:
        self._spec = spec = game.spec
        self._going: dict[tuple[int, int], list[list[Any]]] = defaultdict(list)  # decisions, by game and seat
        self._tracks: list[Track] = []
        self.returns: list[Numbers] = []
        self.paid_alike = Counter[bool]()
        self.beginnings: set[int] = set()  # checksums of the first observations
        self.rounds = _Rounds(len(spec.seats))
        self.seconds: list[float] = []
        self.moves, self.log_options, self.has_terminated = 0, 0.0, False
        random, games = np.random.default_rng(0), np.arange(_GAMES_AT_ONCE)
        over, returns = games, np.zeros((len(games), len(spec.seats)))
        with contextlib.closing(game.batch(len(games))) as batch, (deadline := Deadline(_SECONDS, _LOAD)).enforced():
            while self.moves < _MOVES and not deadline.has_passed():
                if len(over):
                    batch.reset(over, random.integers(2**31, size=len(over)))
                began = time.perf_counter()
                seats, observations, masks = checks.next_turns(spec, batch, games)
                step = checks.step(spec, batch, games, actions := random_actions(spec, masks, random))
                self.seconds.append(time.perf_counter() - began)
                self.beginnings.update(zlib.crc32(observations[game].tobytes()) for game in over)
                self._note(seats, observations, actions, step.rewards)
                self.log_options += sum(
                    np.log(own.sum(1).clip(1)).sum() for own in np.split(masks, np.cumsum(spec.choices)[:-1], 1)
                )
                self._compare_pay(step)
                self.rounds.note(seats, actions, step.rewards)
                returns += step.rewards
                self.has_terminated |= bool(step.terminated.any())
                for ended in (over := games[step.terminated | step.truncated]):
                    self._tracks += self._taken(ended, is_whole=True)
                    self.returns.append(returns[ended].copy())
                    returns[ended] = 0

    def tracks(self) -> list[Track]:
        return self._tracks + [track for game in range(_GAMES_AT_ONCE) for track in self._taken(game, is_whole=False)]

    def _note(self, seats: Any, observations: Any, actions: Actions, rewards: Any) -> None:
        flat = observations.reshape(len(seats), -1)
        flat = flat.astype(np.float64) if flat.shape[1] <= _MOST_VALUES else np.zeros((len(seats), 1))
        for game, seat in enumerate(seats.tolist()):
            self._going[game, seat].append([flat[game], actions[game], 0.0])
        for game, seat in zip(*np.nonzero(rewards), strict=True):
            if decisions := self._going[game, seat]:
                decisions[-1][2] += float(rewards[game, seat])
        self.moves += len(seats)

    def _compare_pay(self, step: Step) -> None:
        """Count the moves that paid all the seats still in the game alike, and those that did not."""
        present = np.ones(step.rewards.shape, np.bool_) if step.absent_seats is None else ~step.absent_seats
        for rewards, own in zip(step.rewards, present, strict=True):
            if own.sum() > 1 and rewards[own].any():
                self.paid_alike[bool(np.ptp(rewards[own]) == 0)] += 1

    def _taken(self, game: int, is_whole: bool) -> list[Track]:
        own = (self._going.pop((game, seat), None) for seat in range(len(self._spec.seats)))
        columns = (map(np.array, zip(*decisions, strict=True)) for decisions in own if decisions)
        return [Track(seen, self._as_columns(acted), paid, is_whole) for seen, acted, paid in columns]

    def _as_columns(self, actions: Actions) -> Numbers:
        """Return actions with each choice as a one-hot. A long list of options is folded onto a short one."""
        parts, choices = actions.reshape(len(actions), -1), self._spec.choices
        one_hots = [parts[:, [index]] % 64 == np.arange(min(size, 64)) for index, size in enumerate(choices)]
        return np.column_stack([*one_hots, parts[:, len(choices) :]]).astype(np.float64)
