"""Checks of a game's spec and outputs. Training and matches check every move, to report a fault where it happens."""

import math
from typing import Any

import numpy as np

from league.errors import GameError, InputError
from league.games.actions import has_choice
from league.games.protocol import Actions, Flags, Floats, GameBatch, GameSpec, Integers, Observations, Step

MAX_OBSERVATION_VALUES = 250_000
MAX_ACTIONS = 100_000
MAX_ACTION_PARTS = 1024


def check_spec(spec: GameSpec) -> None:
    """Raise InputError if the spec is inconsistent or over the size limits."""
    shape = spec.observation_shape
    values = math.prod(spec.observation_shape)
    seats = len(spec.seats)
    faults = {
        f"an observation has {values:,} values, past the size limit of {MAX_OBSERVATION_VALUES:,}": (
            values > MAX_OBSERVATION_VALUES
        ),
        f"it has {spec.actions:,} actions, past the size limit of {MAX_ACTIONS:,}": spec.actions > MAX_ACTIONS,
        "it needs at least one seat, one action and one observed value": min(seats, spec.logits, values) < 1,
        "each of its factors needs an option, and continuous cannot be negative": (
            min((*spec.factors, spec.continuous + 1)) < 1
        ),
        f"its action has more parts than the size limit of {MAX_ACTION_PARTS:,}": (
            math.prod(spec.action_shape) > MAX_ACTION_PARTS
        ),
        "its combinations must multiply to its number of discrete actions": (
            spec.combinations and not (spec.is_discrete and math.prod(spec.combinations) == spec.actions)
        ),
        "its parts need a flat observation that holds them": (
            spec.parts
            and (spec.layout != "flat" or not all(0 <= part.start < part.end <= values for part in spec.parts))
        ),
        "a list of units must be [units, features], and any other part must have three axes": any(
            len(part.shape) != (2 if part.kind == "units" else 3) for part in spec.parts
        ),
        f"its state_size must be from 0 to {MAX_OBSERVATION_VALUES:,}": not 0
        <= spec.state_size
        <= MAX_OBSERVATION_VALUES,
        "its seats need different names": len(set(spec.seats)) < seats,
        "its observation_dtype must be float32 or uint8": spec.observation_dtype not in ("float32", "uint8"),
        "its layout must be flat, board or pixels": spec.layout not in ("flat", "board", "pixels"),
        f"a {spec.layout} observation must be [planes, H, W]": spec.layout != "flat" and len(shape) != 3,
        "sides needs seat_marks, and one entry a seat": spec.sides
        and not (spec.seat_marks and len(spec.sides) == seats),
        "teams needs one number a seat": spec.teams
        and (len(spec.teams) != seats or not all(isinstance(team, int) for team in spec.teams)),
        "per_point_actions needs a board, and an action for each point": (
            spec.per_point_actions
            and (spec.layout != "board" or spec.actions < math.prod(shape[1:]) or not spec.is_discrete)
        ),
        "symmetric needs per_point_actions, and a square board": (
            spec.symmetric and not (spec.per_point_actions and len(set(shape[1:])) == 1)
        ),
        "ownership needs per_point_actions": spec.ownership and not spec.per_point_actions,
        "its return_bound must be above 0": spec.return_bound is not None and not 0 < spec.return_bound < math.inf,
    }
    if fault := next((fault for fault, applies in faults.items() if applies), None):
        raise InputError(f"league cannot train {spec.name}: {fault}.")


def next_turns(spec: GameSpec, batch: GameBatch, games: Integers) -> tuple[Integers, Observations, Flags]:
    """Return the seats to move, with their observations and masks, all checked."""
    seats = batch.to_move(games)
    _check_array(spec, "seats to move", seats, (len(games),), "int64")
    if not 0 <= seats.min() <= seats.max() < len(spec.seats):
        raise GameError(f"{spec.name} has {len(spec.seats)} seats, but named {sorted(set(seats.tolist()))} to move.")
    observations, masks = observe(spec, batch, games, seats)
    if not (free := has_choice(spec, masks)).all():
        raise GameError(f"{spec.name} gave {spec.seats[seats[~free][0]]} the move, with a mask that allows nothing.")
    return seats, observations, masks


def observe(spec: GameSpec, batch: GameBatch, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
    """Call `batch.observe`, and check the shapes, dtypes and values that it returns."""
    observations, masks = batch.observe(games, seats)
    _check_array(spec, "observations", observations, (len(games), *spec.observation_shape), spec.observation_dtype)
    _check_array(spec, "masks", masks, (len(games), spec.actions), "bool")
    return observations, masks


def state(spec: GameSpec, batch: GameBatch, games: Integers, seats: Integers) -> Floats:
    """Call `batch.state`, and check the shape, dtype and values that it returns."""
    states = batch.state(games, seats)
    _check_array(spec, "states", states, (len(games), spec.state_size), "float32")
    return states


def step(spec: GameSpec, batch: GameBatch, games: Integers, actions: Actions) -> Step:
    """Call `batch.step`, and check the shapes, dtypes and values that it returns."""
    result = batch.step(games, actions)
    _check_array(spec, "rewards", result.rewards, (len(games), len(spec.seats)), "float32")
    _check_array(spec, "terminated", result.terminated, (len(games),), "bool")
    _check_array(spec, "truncated", result.truncated, (len(games),), "bool")
    return result


def _check_array(spec: GameSpec, what: str, array: Any, shape: tuple[int, ...], dtype: str) -> None:
    if not isinstance(array, np.ndarray) or array.shape != shape or array.dtype != dtype:
        found = f"{array.dtype} {array.shape}" if isinstance(array, np.ndarray) else f"a {type(array).__name__}"
        raise GameError(f"{spec.name} gave {what} as {found}, where a {dtype} array of shape {shape} was expected.")
    if dtype == "float32" and not np.isfinite(array).all():
        raise GameError(
            f"{spec.name} gave NaN or infinity in its {what}, at index {np.argwhere(~np.isfinite(array))[0, 1:]}."
        )
