"""The protocol between a tree search and what it looks ahead with: a game's real rules, or a learned model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeAlias, TypeVar

from league.games.protocol import Flags, Floats, Integers, Numbers

State = TypeVar("State")  # whatever a model needs to go on from a position. Search only stores it and hands it back.

# [..., kinds, seats]: how a game is expected to end for each seat. The first kind is the discounted return. A model may
# add others that describe the final position, such as a winning margin, and those are never discounted.
Outcomes: TypeAlias = Numbers
RETURN = 0


@dataclass(frozen=True, slots=True)
class Nodes(Generic[State]):
    """N positions, each with the step that led to it."""

    states: Sequence[State]  # [N]
    rewards: Floats  # [N, seats], paid by the step. A root has zeros.
    discounts: Numbers  # [N], from the decision of the seat that took the step to that seat's next decision
    values: Outcomes  # [N, kinds, seats], from here on. In a finished game, only a truncated seat has a return left.
    is_over: Flags  # [N]
    seats: Integers  # [N], the seat to move. It means nothing where the game is over.
    priors: Floats  # [N, actions], that seat's policy. An action is legal only if its prior is above zero.
    is_by_chance: Flags  # [N], whether the step might have led elsewhere with other luck


class Model(Protocol[State]):
    """Looks ahead from one position in each of several games."""

    utility: Numbers  # [kinds], the weight of each kind of outcome in what a seat maximises. A win is worth about 1.
    discounts_every_seat: bool  # at each step. Otherwise a seat's return is discounted only at its own decisions.

    def roots(self) -> Nodes[State]:
        """Return the positions that the search starts from. None is over."""

    def step(self, states: Sequence[State], actions: Integers, luck: Numbers) -> Nodes[State]:
        """Take one action in each of N unfinished states. A state is never changed, and may be given many times.

        `luck`, [N], is uniform from 0 to 1, and decides whatever the step leaves to chance.
        """
