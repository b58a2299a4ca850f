"""What an environment shows to a person: the names of its actions, and what one seat may see."""

import contextlib
import inspect
import os
import re
import sys
from collections.abc import Mapping

import numpy as np

from league.games.actions import random_actions
from league.games.adapters.farama.environments import RunningEnvironment
from league.games.protocol import Game

_DEALS = 400
_FEWEST_PAIRS = 5  # of deals that a seat cannot tell apart


def action_name(environment: RunningEnvironment, action: int) -> str:
    """Return the environment's own name for an action of the seat to move, or else the action as it takes it."""
    assert environment.seat is not None
    env, own = environment.env.unwrapped, environment.spaces[environment.seat].actions.action(action)
    with contextlib.suppress(Exception):  # Training never calls these, so one may not fit this form of the game.
        if method := getattr(env, "action_to_string", None):
            parameters = inspect.signature(method).parameters.values()
            takes_agent = sum(each.default is each.empty for each in parameters) > 1
            return str(method(*[environment.agent(environment.seat)] * takes_agent, own))
        names = env.get_action_meanings() if hasattr(env, "get_action_meanings") else env.metadata["action_names"]
        return str(names[action])
    parts = own.items() if isinstance(own, Mapping) else enumerate(own) if np.ndim(np.array(own, object)) else ()
    return ", ".join(f"{key}={value}" for key, value in parts) or str(own)


def can_draw() -> bool:
    """With no display, MuJoCo's default renderer aborts the whole process."""
    has_screen = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return has_screen or "mujoco" not in sys.modules or os.environ.get("MUJOCO_GL") in ("egl", "osmesa")


def own_view(environment: RunningEnvironment, seat: int) -> str | None:
    """Return what the environment's `observation_string(agent)` says, if it has that method."""
    method = getattr(environment.env.unwrapped, "observation_string", None)
    return str(method(environment.agent(seat))) if method else None


def rendering_keeps_secrets(game: Game) -> bool:
    """Return whether each seat's first turns are rendered alike whenever the seat observes the same.

    A rendering of the whole table differs between two such deals, by the other seats' cards or pending moves. Words are
    compared in any order, since a hand may be listed as it was dealt. With too few such pairs, nothing is shown.
    """
    spec, only, random = game.spec, np.array([0]), np.random.default_rng(0)
    renderings: dict[tuple[int, bytes], object] = {}
    pairs = 0
    with contextlib.closing(game.rendering_batch()) as batch:
        for seed in range(_DEALS):
            batch.reset(only, np.array([seed]))
            waiting = set(range(len(spec.seats)))
            for _ in range(4 * len(spec.seats)):
                seats = batch.to_move(only)
                seen, masks = batch.observe(only, seats)
                if (seat := int(seats[0])) in waiting:
                    waiting.remove(seat)
                    if (shown := batch.render(0)) is None:
                        return False
                    content = sorted(re.findall(r"\w+|\S", shown)) if isinstance(shown, str) else hash(shown.tobytes())
                    pairs += (key := (seat, seen.tobytes())) in renderings
                    if renderings.setdefault(key, content) != content:
                        return False
                step = batch.step(only, random_actions(spec, masks, random))
                if not waiting or step.terminated[0] or step.truncated[0]:
                    break
    return pairs >= _FEWEST_PAIRS
