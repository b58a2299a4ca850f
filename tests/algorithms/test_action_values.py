"""The doubly robust gradient, against the exact gradient of a small game whose every line can be summed."""

import itertools

import numpy as np
import pytest
import torch

from league.algorithms.common.batch import Batch, Outputs
from league.core.experience import Experience
from league.games.protocol import GameSpec
from league.networks.head_names import ACTION_VALUES, CRITIC
from tests.fakes import algorithm_for

# One seat decides twice between two actions. Its states are the root, and one after each first action.
SPEC = GameSpec(seats=("a",), observation_shape=(1,), actions=2, return_bound=1)
PAY = torch.tensor([[0.9, -0.4], [-0.2, 0.3]])
POLICY = torch.tensor([[0.25, 0.75], [0.5, 0.5], [0.75, 0.25]])  # so 32 games hold each line as often as it is likely
LINES = [
    (first, second)
    for first, second in itertools.product((0, 1), repeat=2)
    for _ in range(round(32 * (POLICY[0, first] * POLICY[1 + first, second]).item()))
]
TRUE_VALUES = torch.cat([(POLICY[1:] * PAY).sum(1)[None], PAY])  # [states, actions]


def gradients(lines, action_values, state_values, **settings):
    """Return the gradients of V-trace's loss on these games, by the policy's logits and by the critic's two heads."""
    states = torch.tensor([state for first, _ in lines for state in (0, 1 + first)])
    actions, count = torch.tensor(lines).flatten(), len(lines)
    decisions = {
        "actions": actions,
        "masks": torch.ones(2 * count, 2, dtype=torch.bool),
        "rewards": torch.tensor([reward for line in lines for reward in (0, PAY[line])]),
        "behaviour_log_probs": POLICY[states, actions].log(),
    }
    experience = Experience(
        {"lengths": np.full(count, 2), "terminated": np.ones(count, bool)},
        {"observations": states[:, None].float().numpy()},
        {name: each.numpy() for name, each in decisions.items()},
    )
    tables = [each.clone().requires_grad_() for each in (POLICY.log(), action_values, state_values)]
    heads = {name: each[states] for name, each in zip(("logits", ACTION_VALUES, CRITIC), tables, strict=True)}
    batch = Batch(experience)
    algorithm = algorithm_for(SPEC, entropy=0.0, advantage_scale=0.5, **settings)
    loss = algorithm.loss(batch, Outputs(heads | {"values": torch.zeros(2 * count, requires_grad=True)}, batch, SPEC))
    return torch.autograd.grad(loss.terms["loss/policy"] + loss.terms["loss/critic"], tables)


def exact_gradient():
    """Of minus the mean return, for each of a game's two decisions, over the advantages' scale."""
    logits = POLICY.log().requires_grad_()
    policy = logits.softmax(1)
    return torch.autograd.grad(-(policy[0, :, None] * policy[1:] * PAY).sum() / 2 / 0.5, logits)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_policy_gradient_is_unbiased_whatever_the_critic_says(seed):
    guesses = torch.randn(3, 3, generator=torch.Generator().manual_seed(seed))
    found = gradients(LINES, guesses[:, :2], guesses[:, 2], advantage_lambda=1.0)[0]
    torch.testing.assert_close(found, exact_gradient())


def test_with_a_true_critic_the_gradient_at_a_state_does_not_depend_on_what_was_drawn():
    state_values = (POLICY * TRUE_VALUES).sum(1)
    for line in set(LINES):
        policy, actions, states = gradients([line], TRUE_VALUES, state_values)
        torch.testing.assert_close(policy[0], exact_gradient()[0])
        torch.testing.assert_close(torch.cat([actions.flatten(), states]), torch.zeros(9))


def test_the_critic_learns_the_true_advantages():
    actions, states = torch.zeros(3, 2), torch.zeros(3)
    for _ in range(150):
        _, by_actions, by_states = gradients(LINES, actions, states)
        actions, states = actions - 0.9 * by_actions, states - 0.9 * by_states
    torch.testing.assert_close(actions.diff(), TRUE_VALUES.diff(), atol=0.01, rtol=0)
    torch.testing.assert_close(states, (POLICY * TRUE_VALUES).sum(1), atol=0.01, rtol=0)
