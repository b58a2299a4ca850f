"""A critic's value for every action, which takes the luck of a seat's own draws out of its advantages.

The policy gradient is then a sum over all the actions, and only what the critic failed to foresee is sampled. That is
the doubly robust estimator (Jiang and Li 2016), and it is unbiased wherever the plain one is, whatever the critic says.
"""

import dataclasses
from typing import TYPE_CHECKING

from league.algorithms.common.returns import Transitions

if TYPE_CHECKING:
    from torch import Tensor


class ActionValues:
    def __init__(self, head: "Tensor", probabilities: "Tensor", actions: "Tensor") -> None:
        """`head` and `probabilities` are [T, actions]. The head is centred, so a state's value stays with its own."""
        self._probabilities = probabilities
        self._advantages = head - (probabilities.detach() * head).sum(1, keepdim=True)
        self._taken = self._advantages.gather(1, actions[:, None])

    def unforeseen(self, steps: Transitions) -> Transitions:
        """Return the transitions less each action's predicted advantage, whose mean under the policy is zero."""
        return dataclasses.replace(steps, rewards_t=steps.rewards_t - self._taken.detach())

    def gain(self) -> "Tensor":
        """Return zero, with the gradient of the policy's mean predicted advantage."""
        return (self._probabilities * self._advantages.detach()).sum(1).mean()

    def trained_with(self, values: "Tensor") -> "Tensor":
        """Return the states' values, [T], so that an error in them also moves the value of the action taken."""
        return values + (self._taken - self._taken.detach())[:, 0]
