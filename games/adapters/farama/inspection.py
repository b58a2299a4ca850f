"""Looks at an environment's play, to guess its layout and to find faults in its observations and masks."""

import contextlib
import math
from typing import Any

import numpy as np
import pettingzoo
from numpy.typing import NDArray

from league.errors import InputError
from league.games.adapters.farama.environments import RunningEnvironment
from league.games.adapters.farama.spaces import Notes, unread_masks
from league.games.deadline import Deadline

MASK_ADVICE = "If some actions are illegal, give info['action_mask'], with a 0 or a 1 for each action."
_LARGEST_STATE = 4096
_SAMPLE_MOVES = 10
_SAMPLE_SECONDS = 1.0
_LOAD = 8  # the most processes that may share a core: see Deadline


class MoveInspector:
    """Inspects each move of a conformance check for faults that are too slow to look for in training."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._outside: str | None = None
        self._unread: list[str] | None = None
        self._doubts: set[str | None] = set()

    def before_move(self, environment: RunningEnvironment, seat: int) -> None:
        """Note an observation outside its space, a doubtful mask, and masks that league does not read."""
        own = environment.spaces[seat]
        mask = environment.given_mask(seat)
        self._outside = self._outside or own.outside(environment.seen[seat])
        self._doubts.add(own.actions.doubt(mask))
        if self._unread is None:
            self._unread = unread_masks(environment.env, environment.seen[seat], environment.infos.get(seat))

    def verdict(self, name: str) -> list[str]:
        """Return the warnings. Raise InputError if every mask seen was probably meant in another form."""
        if self._doubts and None not in self._doubts:
            raise InputError(f"The action mask of {name} never left a choice. {self._doubts.pop()}")
        warnings = [self._outside] if self._outside else []
        if self._unread and not self._notes.mask_source:
            warnings.append(f"No action mask is read, though it has {' and '.join(self._unread)}. {MASK_ADVICE}")
        return warnings


def sample_observations(environment: RunningEnvironment) -> list[NDArray[Any]]:
    """Play a few seeded random moves, and return the movers' observations."""
    random = np.random.default_rng(0)
    deadline = Deadline(_SAMPLE_SECONDS, _LOAD)
    seen = list[NDArray[Any]]()
    with deadline.enforced():
        environment.reset(0)
        while (seat := environment.seat) is not None:
            actions, allowed = environment.spaces[seat].actions, environment.allowed(seat)
            if not actions.has_choice(allowed):
                break
            seen.append(environment.look(seat).copy())
            if len(seen) == _SAMPLE_MOVES or deadline.has_passed():
                break
            environment.play(actions.action(actions.random(allowed, random)))
    return seen


def find_state(environment: RunningEnvironment) -> tuple[int, bool]:
    """Return the size of the state for a team's critic, and whether it is the environment's own `state()`."""
    observed = sum(math.prod(own.shape) for own in environment.spaces)
    if getattr(type(environment.env), "state", None) not in (pettingzoo.AECEnv.state, pettingzoo.ParallelEnv.state):
        # A wrapper may still hand the call on to one of those two, which only raise.
        with Deadline(_SAMPLE_SECONDS, _LOAD).enforced(), contextlib.suppress(Exception):
            environment.reset(0)
            state = environment.state(is_own=True)
            if 0 < len(state) <= _LARGEST_STATE and np.isfinite(state).all():
                # If it is only the observations end to end, those that a step has already made cost nothing.
                observations = [np.ravel(environment.look(seat)) for seat in range(len(environment.spaces))]
                return len(state), not np.array_equal(state, np.concatenate(observations, dtype=np.float32))
    return observed if observed <= _LARGEST_STATE else 0, False
