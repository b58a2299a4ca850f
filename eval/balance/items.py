"""What a balance report has rows for: each action, and each part that several actions' names share."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from league.games.protocol import Flags, GameSpec

_BETWEEN_PARTS = re.compile(r",?\s+(?:\+|at|on|to|from|with)\s+|,\s+")  # as in "pawn A + DASH" and "Wheat at b2"
_NAMES_SHOWN = 2


@dataclass(frozen=True, slots=True)
class Items:
    """The first `spec.actions` items are the flags of a mask. The rest are parts, such as a card."""

    names: list[str]
    members: sparse.csr_array  # [flags, parts]: which flags each part stands for

    def of(self, flags: Flags) -> Flags:
        """Extend [rows, flags] to [rows, items]. A part is set if any of its actions is."""
        return np.column_stack([flags, flags @ self.members > 0]) if self.members.shape[1] else flags


def items_of(spec: GameSpec, names: dict[int, list[str]]) -> Items:
    """`names` has what each action was called in some games. An action that never came up keeps its number."""
    if spec.is_discrete:
        own = [" / ".join(names.get(action, [str(action)])[:_NAMES_SHOWN]) for action in range(spec.actions)]
    else:
        own = [f"{choice}={option}" for choice, size in enumerate(spec.choices) for option in range(size)]
    holders = defaultdict[str, set[int]](set)
    for action, called in names.items():
        for part in _BETWEEN_PARTS.split(called[0]) if len(called) == 1 else ():
            holders[part].add(action)
    parts = {part: actions for part, actions in sorted(holders.items()) if len(actions) > 1}
    members = sparse.dok_array((spec.actions, len(parts)), dtype=np.float32)
    for column, actions in enumerate(parts.values()):
        members[sorted(actions), column] = 1
    return Items([*own, *parts], members.tocsr())
