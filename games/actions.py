"""Arrays of actions and their masks, for every kind of action that a `GameSpec` can declare."""

import numpy as np

from league.games.protocol import Action, Actions, Flags, GameSpec, Numbers


def empty_actions(spec: GameSpec, rows: int) -> Actions:
    return np.zeros((rows, *spec.action_shape), spec.action_dtype)


def as_values(actions: Actions) -> list[Action]:
    """Return each row as a plain value that can be kept in a history, hashed and printed."""
    return actions.tolist() if actions.ndim == 1 else list(map(tuple, actions.tolist()))


def has_choice(spec: GameSpec, masks: Flags) -> Flags:
    """Return, for each row, whether its mask allows some action."""
    if spec.is_discrete:
        return np.asarray(masks.any(1))
    if not spec.choices:
        return np.ones(len(masks), np.bool_)
    return np.asarray(np.logical_or.reduceat(masks, choice_starts(spec), axis=1).all(1))


def are_legal(spec: GameSpec, masks: Flags, actions: Actions) -> Flags:
    """Return, for each row, whether its action is well formed and its mask allows it."""
    columns = actions.reshape(len(actions), -1)
    chosen, reals = np.split(columns, [len(spec.choices)], axis=1)
    is_formed = ((chosen >= 0) & (chosen < spec.choices) & (chosen % 1 == 0)).all(1) & (np.abs(reals) <= 1).all(1)
    places = np.where(is_formed[:, None], chosen, 0).astype(np.int64) + choice_starts(spec)
    return np.asarray(is_formed & np.take_along_axis(masks, places, 1).all(1))


def random_actions(spec: GameSpec, masks: Flags, random: np.random.Generator) -> Actions:
    """Draw uniformly from what each row's mask allows."""
    return top_actions(spec, masks, random.random(masks.shape), random.uniform(-1, 1, (len(masks), spec.continuous)))


def top_actions(spec: GameSpec, masks: Flags, scores: Numbers, reals: Numbers) -> Actions:
    """Return the legal options with the highest scores, [B, actions], and these continuous values."""
    scores = np.where(masks, scores, -np.inf)
    if spec.is_discrete:
        return np.asarray(scores.argmax(1))
    chosen = [
        scores[:, start : start + size].argmax(1) for start, size in zip(choice_starts(spec), spec.choices, strict=True)
    ]
    return np.column_stack([*chosen, reals]).astype(np.float32)


def random_action(spec: GameSpec, masks: Flags, random: np.random.Generator) -> Actions:
    """As `random_actions` for one row, with one random number where that will do."""
    return random.choice(np.flatnonzero(masks[0]), 1) if spec.is_discrete else random_actions(spec, masks, random)


def describe_actions(spec: GameSpec) -> str:
    if spec.is_discrete:
        return f"{spec.actions:,}"
    choices = [f"a choice among each of {', '.join(map(str, spec.choices))}"] if spec.choices else []
    return ", and ".join([*choices, *([f"{spec.continuous} continuous"] if spec.continuous else [])])


def choice_starts(spec: GameSpec) -> np.ndarray:
    """Return where each choice's flags begin in a mask."""
    return np.cumsum((0, *spec.choices))[:-1]
