"""A network's own model of the game as something to search in, and the policy that searches it before each move."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from league.core.experience import SearchPlan
from league.core.model import Nodes
from league.core.policy import PROBABILITIES, VERSIONS, Decision, Request
from league.games.protocol import Arrays, Flags, Floats, Integers, Numbers, Observations
from league.networks.base import Seen
from league.networks.distributions import LARGEST_LOGIT
from league.networks.model import ModelNetwork
from league.policies.acting import SEARCH_POLICY, SEARCH_VALUES, explored
from league.policies.network import NetworkPolicy
from league.search.gumbel import gumbel_search

Latent: TypeAlias = tuple[Floats, int]  # a state of the model, with the seat that it expects to move there


class LearnedModel:
    """Only the roots know the legal actions. No game ends for sure: the chance that it goes on joins the discount."""

    discounts_every_seat = True

    def __init__(
        self,
        policy: NetworkPolicy,
        discount: float,
        return_scale: float,
        observations: Observations,
        masks: Flags,
        seats: Integers,
    ) -> None:
        assert isinstance(policy.network, ModelNetwork)
        self._network, self._place, self._version = policy.network, policy.device.place, policy.version
        self._discount, self._return_scale = discount, return_scale
        self._observations, self._masks, self._seats = observations, masks, seats
        self.utility = np.array([1 / return_scale])

    @torch.inference_mode()
    def roots(self) -> Nodes[Latent]:
        """Initial inference."""
        seen = Seen(self._there(self._observations), self._there(self._masks))
        latents, nothing = self._network.represent(seen), np.zeros((len(self._seats), self._network.seats), np.float32)
        return self._nodes(latents, self._seats, nothing, np.ones(len(latents)), seen.masks)

    @torch.inference_mode()
    def step(self, states: Sequence[Latent], actions: Integers, luck: Numbers) -> Nodes[Latent]:
        """Recurrent inference."""
        latents, movers = np.array([latent for latent, _ in states]), np.array([seat for _, seat in states])
        after, (rewards, goes_on, turns) = self._network.advance(self._there(latents), self._there(actions))
        seats = (movers + turns.cpu().numpy().argmax(1)) % self._network.seats
        discounts = self._discount * goes_on.sigmoid().cpu().numpy().astype(np.float64)
        return self._nodes(after, seats, self._by_seat(rewards, movers), discounts)

    def _nodes(
        self, latents: Tensor, seats: Integers, rewards: Floats, discounts: Numbers, masks: Tensor | None = None
    ) -> Nodes[Latent]:
        logits, values = self._network.predict(latents)
        if not logits.abs().max() < LARGEST_LOGIT:
            raise FloatingPointError(f"the weights of step {self._version} have diverged; lower learner.learning_rate")
        priors = (logits if masks is None else logits.masked_fill(~masks, -torch.inf)).softmax(1).cpu().numpy()
        states, never = list(zip(latents.cpu().numpy(), seats.tolist(), strict=True)), np.zeros(len(seats), np.bool_)
        outcomes = self._by_seat(values, seats)[:, None].astype(np.float64)
        return Nodes(states, rewards, discounts, outcomes, never, seats, priors, never)

    def _by_seat(self, from_mover: Tensor, movers: Integers) -> Floats:
        """The network counts seats from the mover's, and in scaled units."""
        columns = (np.arange(self._network.seats) - movers[:, None]) % self._network.seats
        return np.asarray(from_mover.cpu().numpy()[np.arange(len(movers))[:, None], columns] * self._return_scale)

    def _there(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._place)


class ModelSearch:
    """A policy that makes a Gumbel search in its network's model. The temperature scales the Gumbel noise."""

    memory = 0

    def __init__(self, policy: NetworkPolicy, plan: SearchPlan, discount: float) -> None:
        self._policy, self._plan, self._discount = policy, plan, discount
        self.version = policy.version

    def load(self, version: int, weights: Arrays) -> None:
        self._policy.load(version, weights)
        self.version = version

    def weights(self) -> Arrays:
        return self._policy.weights()

    def submit(self, request: Request) -> Decision:
        """A request names no seats, so the search values count them from the mover's."""
        temperature = 0.0 if request.seed is None else 1.0 if request.temperature is None else request.temperature
        random, movers = np.random.default_rng(request.seed or 0), np.zeros(len(request), np.int64)
        model = LearnedModel(self._policy, self._discount, 1.0, request.observations, request.masks, movers)
        found = gumbel_search(model, self._plan, temperature, random)
        policies = found.policies.astype(np.float32)
        extras = {
            VERSIONS: np.full(len(request), self.version),
            PROBABILITIES: policies,
            SEARCH_POLICY: policies,
            SEARCH_VALUES: found.returns.astype(np.float32),
        }
        actions = explored(found, request, self._plan.random_share * (temperature == 1), random)
        return Decision(actions, request.memories, {name: extras[name] for name in request.extras if name in extras})
