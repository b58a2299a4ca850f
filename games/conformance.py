"""Plays a game at random to find faults that would spoil training, for `league games check` and `league train`."""

import contextlib
import itertools
import random as python_random
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from league.errors import InputError
from league.factories import blaming
from league.games import checks
from league.games.actions import random_action
from league.games.adapters.layouts import kind_of_planes
from league.games.deadline import Deadline
from league.games.guesses import opposed, slack
from league.games.protocol import Game, GameBatch, GameSpec
from league.games.revision import revised
from league.games.symmetries import refuted_symmetries

# A full check ends at the first of these limits.
_GAMES = 30
_MOVES = 10_000
_SECONDS = 30.0

_BRIEF_MOVES = 3000  # the limit on the check before training
_TELLING_GAMES = 15  # decided games needed to show that declared partners are rivals
_REPLAYED_MOVES = 300  # of the first game, to test that it repeats
_DISTURBED_MOVES = 5  # of a replay, before each of which another game is reset
_GLOBAL_GENERATOR = (
    "Its games draw from one global random generator, as after np.random.seed() or random.seed(), so they disturb "
    "each other and evaluations will not repeat exactly. Give each its own: np.random.default_rng(seed)."
)


@dataclass
class Findings:
    """What a check played, and the warnings that it produced."""

    games: int = 0
    moves: int = 0
    masked: bool = False  # whether any action was ever ruled out
    warnings: list[str] = field(default_factory=list)
    moves_per_second: float = 0.0  # in one process; 0 if nothing was played


@dataclass
class _Playout:
    """The record of one random game."""

    returns: np.ndarray
    trace: list[int] = field(default_factory=list)  # by move, a checksum of what was seen and paid
    finished: bool = False
    truncated: bool = False
    masked: bool = False

    def agrees_with(self, other: "_Playout") -> bool:
        """Return whether two playouts are the same up to the end of the shorter one."""
        return all(own == theirs for own, theirs in zip(self.trace, other.trace, strict=False))


def check_game(game: Game, seconds: float | None = None) -> Findings:
    """Play random games, and raise at the first fault. Anything that is only suspicious becomes a warning.

    `seconds` asks for a brief check, as before training. A guess that the games contradict is withdrawn from
    `game.spec`.
    """
    if seconds is not None and game.is_built_in:
        return Findings()
    spec = game.spec
    findings = Findings()
    playouts = list[_Playout]()
    deadline, moves = (Deadline(_SECONDS), _MOVES) if seconds is None else (Deadline(seconds), _BRIEF_MOVES)
    with blaming(spec.name), contextlib.ExitStack() as stack:
        with deadline.enforced():
            batch = stack.enter_context(contextlib.closing(game.checking_batch(2)))
            began = time.perf_counter()
            while not playouts or (len(playouts) < _GAMES and findings.moves < moves and not deadline.has_passed(0.6)):
                playouts.append(_play(spec, batch, 0, len(playouts), moves, lambda: deadline.has_passed(0.6)))
                findings.moves += len(playouts[-1].trace)
            findings.moves_per_second = findings.moves / (time.perf_counter() - began)
            findings.warnings += _repeatability(spec, batch, playouts[0], deadline)
        findings.warnings += [*game.suspicions(), *_board_warnings(game)]
    findings.masked = any(each.masked for each in playouts)
    finished = [each for each in playouts if each.finished]
    findings.games = len(finished)
    returns = np.array([each.returns for each in finished]).reshape(-1, len(spec.seats))
    by_the_rules = returns[np.array([not each.truncated for each in finished], np.bool_)]
    _check_declarations(spec, returns, by_the_rules)
    while revision := revised(game.spec, by_the_rules):
        game.spec, notice = revision
        findings.warnings.append(notice)

    if deadline.stuck_in:
        findings.warnings.append(f"The check ran out of time in {deadline.stuck_in}, which is very slow or hangs.")
    elif not finished and (seconds is None or findings.moves >= moves):
        findings.warnings.append(f"No game ended in {findings.moves:,} random moves, so evaluations may be slow.")
    elif finished and not returns.any():
        findings.warnings.append("Random play never earned a reward, so there may be nothing to learn from at first.")
    return findings


def _check_declarations(spec: GameSpec, returns: np.ndarray, by_the_rules: np.ndarray) -> None:
    """Raise InputError if the returns contradict a declared zero sum, declared teams or the return bound.

    `by_the_rules` leaves out truncated games, which may not have paid out their constant sum yet.
    """
    sums = (by_the_rules if len(by_the_rules) else returns).sum(1)
    is_declared = spec.zero_sum and "zero_sum" not in spec.inferred
    if is_declared and len(sums) and np.ptp(sums) > slack(returns).max() * len(spec.seats):
        raise InputError(
            f"{spec.name} declares zero_sum, but its returns summed to {sums.min():g} and to {sums.max():g}. "
            "Declare it false, or make the returns of every game add up to the same."
        )
    if spec.zero_sum and "teams" not in spec.inferred:
        _check_partners(spec, returns[np.ptp(returns, axis=1) > slack(returns)])
    if spec.return_bound and np.abs(returns).max(initial=0) > spec.return_bound * 1.0001:
        raise InputError(f"{spec.name} declares return_bound={spec.return_bound}, but paid {np.abs(returns).max():g}.")


def _check_partners(spec: GameSpec, decided: np.ndarray) -> None:
    """Raise InputError if one declared partner always wins when the other loses. Their rewards may differ."""
    for one, other in itertools.combinations(range(len(spec.seats)), 2):
        if other in spec.team_of(one) and len(decided) >= _TELLING_GAMES and opposed(decided, one, other).all():
            raise InputError(
                f"{spec.name} declares {spec.seats[one]} and {spec.seats[other]} partners, but in each of "
                f"{len(decided)} games one won and the other lost. Correct its teams, or its rewards."
            )


def _board_warnings(game: Game) -> list[str]:
    """Warn of a board that is not declared as one, and of a declared symmetry that play does not bear out."""
    spec, shape = game.spec, game.spec.observation_shape
    if spec.layout == "flat" and not spec.parts and len(shape) == 3 and kind_of_planes(shape, False) != "flat":
        return [
            "Its observations have three axes, and are read as a plain vector. A board learns much faster as "
            '[planes, H, W], with layout="board" in the GameSpec, and a picture with layout="pixels".'
        ]
    if spec.symmetric and not game.is_built_in and (refuted := refuted_symmetries(game)):
        return [
            f"It declares symmetric, but games went differently under {refuted} of the board's 8 symmetries. Unless "
            "chance explains that, remove the declaration: the network could not tell those positions apart."
        ]
    return []


def _repeatability(spec: GameSpec, batch: GameBatch, first: _Playout, deadline: Deadline) -> list[str]:
    """Replay the first game at another index of the batch, and return warnings if the game goes differently.

    The game is replayed alone, and then while the game beside it is reset, which reveals shared state.
    """

    def repeats(disturb: Callable[[], None] = lambda: None) -> bool:
        return first.agrees_with(_play(spec, batch, 1, 0, _REPLAYED_MOVES, deadline.has_passed, disturb))

    def start_another() -> None:
        batch.reset(np.array([0]), np.array([1]))

    if not repeats():
        return ["The same seed and actions gave another game, so evaluations will not repeat exactly."]
    if repeats(start_another):
        return []
    if repeats(_keeping_global_generators()(start_another)):
        return [_GLOBAL_GENERATOR]
    raise InputError(
        f"Two games of {spec.name} share state: starting one changed the other. Keep each game's state in its own "
        "object, and not in its class or its module."
    )


@contextlib.contextmanager
def _keeping_global_generators() -> Iterator[None]:
    """Restore numpy's and Python's global random generators after the block."""
    numpys = np.random.get_state()
    pythons = python_random.getstate()
    yield
    np.random.set_state(numpys)
    python_random.setstate(pythons)


def _play(
    spec: GameSpec,
    batch: GameBatch,
    index: int,
    seed: int,
    moves: int,
    is_late: Callable[[], bool],
    disturb: Callable[[], None] = lambda: None,
) -> _Playout:
    """Play one seeded random game at this index of the batch. `disturb` is called before each of the first moves."""
    games = np.array([index])
    random = np.random.default_rng(seed)
    played = _Playout(np.zeros(len(spec.seats)))
    if index and is_late():
        return played
    batch.reset(games, np.array([seed]))
    while not played.finished and len(played.trace) < moves and not (played.trace and is_late()):
        if len(played.trace) < _DISTURBED_MOVES:
            disturb()
        seats, observations, masks = checks.next_turns(spec, batch, games)
        if (masks > batch.legal(games)).any():
            raise InputError(f"{spec.name} offers {spec.seats[seats[0]]} an action that it does not call legal.")
        if spec.state_size and not played.trace:
            checks.state(spec, batch, games, seats)
        checksum = zlib.crc32((observations + 0).tobytes())  # Adding 0 makes -0.0 the same as 0.0.
        played.masked = played.masked or not masks.all()
        step = checks.step(spec, batch, games, random_action(spec, masks, random))
        played.trace.append(zlib.crc32((step.rewards + 0).tobytes(), checksum))
        played.returns += step.rewards[0]
        played.finished = bool(step.terminated[0] or step.truncated[0])
        played.truncated = bool(step.truncated[0])
    return played
