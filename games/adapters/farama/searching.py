"""Whether an environment may be searched: its copies must replay alike, and hold nothing that a seat cannot know.

A copy has the environment's whole state, a shuffled deck included. Only its random generators are replaced. So the
evidence against hidden state is that games which look alike to the seat to move also go on alike, given the same luck.
"""

import contextlib
import numbers
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from league.games.adapters.farama.batch import EnvironmentBatch
from league.games.adapters.farama.copying import Generator
from league.games.deadline import Deadline
from league.games.protocol import HIDDEN, Game, GameBatch, Numbers

_ONLY = np.array([0])
_SECONDS, _LOAD = 2.0, 8  # for each check. See Deadline.
_REPLAYED_GAMES, _REPLAYED_MOVES, _WHOLE_GAMES = 3, 60, 20
_OPENINGS, _OPENING_MOVES, _COMPARISONS, _COMPARED_MOVES = 200, 6, 60, 60
_DEEPEST = 6  # levels of attributes and containers in which numbers are looked for
_SHOWN = 0.999  # the correlation with an observed value at which a number counts as seen

Sight: TypeAlias = tuple[int, bytes, bytes]  # the seat to move, its observation and its mask


def why_no_search(game: Game, is_declared_open: bool) -> str | None:
    """`is_declared_open` says that the game's author vouches for what play cannot show: that nothing is hidden."""
    with contextlib.closing(game.batch(1)) as batch:
        assert isinstance(batch, EnvironmentBatch)
        try:
            if not _copies_replay_alike(batch):
                return (
                    "a copy of it does not replay alike. Keep its whole state in its attributes, and draw random "
                    "numbers only from a generator of its own, such as self.np_random"
                )
        except Exception as error:  # deepcopy runs the user's code, and any library's
            return f"its games cannot be copied ({error!r})"
        if _has_hidden_state(batch) or _has_secret_moves(batch):
            return f"{HIDDEN}: games that look the same to the seat to move go on differently"
        if not is_declared_open and _has_unseen_start(batch):
            return (
                "information may be hidden: reset() draws something that the first observation does not show. If every "
                'seat sees all that matters, put "hidden_information": False in its metadata'
            )
    return None


def _copies_replay_alike(batch: EnvironmentBatch) -> bool:
    """Each move is first made in a copy, which must leave the original alone, and then agree with it."""
    random, deadline = np.random.default_rng(0), Deadline(_SECONDS, _LOAD)
    for seed in range(_REPLAYED_GAMES):
        batch.reset(_ONLY, np.array([seed]))
        for _ in range(_REPLAYED_MOVES):
            twin, action = batch.exact_copy(0), _random_action(batch, random)
            before = _sight(batch)
            expected = _move(twin, action)
            if _sight(batch) != before or _move(batch, action) != expected:
                return False
            if expected[1] is None or deadline.has_passed():
                break
    return True


def _has_hidden_state(batch: EnvironmentBatch) -> bool:
    """Play many openings. Where two have shown the seat to move the same things all along, compare their futures."""
    random, deadline = np.random.default_rng(0), Deadline(_SECONDS, _LOAD)
    first_with: dict[tuple[Any, ...], tuple[GameBatch, list[int]]] = {}
    compared = [0] * _OPENING_MOVES
    for seed in range(_OPENINGS):
        batch.reset(_ONLY, np.array([seed]))
        known: dict[int, tuple[Any, ...]] = defaultdict(tuple)  # each seat's own observations and actions
        actions: list[int] = []
        sight: Sight | None = _sight(batch)
        while sight and len(actions) < _OPENING_MOVES:
            known[sight[0]] += (len(actions), sight)
            if known[sight[0]] not in first_with:
                first_with[known[sight[0]]] = batch.exact_copy(0), list(actions)
            else:
                other, its_actions = first_with[known[sight[0]]]
                is_telling = compared[len(actions)] < _COMPARISONS // _OPENING_MOVES or its_actions != actions
                if is_telling and compared[len(actions)] < _COMPARISONS:
                    compared[len(actions)] += 1
                    if _go_on_differently(batch, other, random):
                        return True
            actions.append(_random_action(batch, random))
            known[sight[0]] += (actions[-1],)
            sight = _move(batch, actions[-1])[1]
        if deadline.has_passed():
            break
    return False


def _has_secret_moves(batch: EnvironmentBatch) -> bool:
    """Along whole games, try a second action or other luck. If the next seat cannot tell, compare the futures."""
    random, deadline = np.random.default_rng(0), Deadline(_SECONDS, _LOAD)
    for seed in range(_WHOLE_GAMES):
        batch.reset(_ONLY, np.array([seed]))
        sight: Sight | None = _sight(batch)
        while sight and not deadline.has_passed():
            actions = [_random_action(batch, random) for _ in range(2)]
            one, other = (batch.branches([(batch, 0)], random.random(1)) for _ in actions)
            result = _move(one, actions[0])
            if result[1] and result == _move(other, actions[1]):
                is_unknown = one.used_luck(_ONLY)[0] if actions[0] == actions[1] else result[1][0] != sight[0]
                if is_unknown and _go_on_differently(one, other, random):
                    return True
            sight = _move(batch, actions[0])[1]
    return False


def _go_on_differently(one: GameBatch, other: GameBatch, random: np.random.Generator) -> bool:
    luck = random.random(1)
    one, other = (each.branches([(each, 0)], luck) for each in (one, other))
    for _ in range(_COMPARED_MOVES):
        action = _random_action(one, random)
        if (result := _move(one, action)) != _move(other, action):
            return True
        if result[1] is None:
            break
    return False


def _has_unseen_start(batch: EnvironmentBatch) -> bool:
    """Where starts seldom look alike, there are no futures to compare. Each number that varies must then be shown."""
    sights, observations, held = [], [], []
    for seed in range(_OPENINGS):
        batch.reset(_ONLY, np.array([seed]))
        sights.append(_sight(batch))
        observations.append(batch.observe(_ONLY, batch.to_move(_ONLY))[0].ravel())
        held.append(list(_numbers_in(batch.environment(0).env.unwrapped, _DEEPEST, set())))
    if len(set(sights)) <= _OPENINGS - _COMPARISONS // _OPENING_MOVES:
        return False
    if len(set(map(len, held))) > 1:
        return True
    correlations = _standardised(np.array(held)).T @ _standardised(np.array(observations)) / _OPENINGS
    return bool((np.abs(correlations).max(1) < _SHOWN).any())


def _standardised(rows: Numbers) -> Numbers:
    """Return the columns that vary, with a mean of 0 and a standard deviation of 1."""
    rows = np.nan_to_num(rows.astype(np.float64), posinf=0, neginf=0)
    varying = rows[:, np.ptp(rows, axis=0) > 0]
    return np.asarray((varying - varying.mean(0)) / varying.std(0))


def _numbers_in(value: Any, depth: int, visited: set[int]) -> Iterator[float]:
    if isinstance(value, numbers.Real | np.bool_):
        yield float(value)
    elif isinstance(value, str):
        yield zlib.crc32(value.encode(errors="replace"))
    elif isinstance(value, np.ndarray):
        for item in value.ravel().tolist():
            yield from _numbers_in(item, depth - 1, visited)
    elif depth > 0 and id(value) not in visited and not (isinstance(value, Generator) or callable(value)):
        attributes = getattr(value, "__dict__", {})
        items = [each for name, each in attributes.items() if "seed" not in name]
        if isinstance(value, Mapping):
            items += [*value.keys(), *value.values()]
        elif hasattr(value, "__len__") and hasattr(value, "__iter__"):
            items += value
        for item in items:
            yield from _numbers_in(item, depth - 1, visited | {id(value)})


def _sight(batch: GameBatch) -> Sight:
    seats = batch.to_move(_ONLY)
    observations, masks = batch.observe(_ONLY, seats)
    return int(seats[0]), observations.tobytes(), masks.tobytes()


def _move(batch: GameBatch, action: int) -> tuple[bytes, Sight | None]:
    """Return the rewards, and what the next seat sees, or None if the game is over."""
    step = batch.step(_ONLY, np.array([action]))
    return step.rewards.tobytes(), None if step.terminated[0] or step.truncated[0] else _sight(batch)


def _random_action(batch: GameBatch, random: np.random.Generator) -> int:
    return int(random.choice(np.flatnonzero(batch.legal(_ONLY)[0])))
