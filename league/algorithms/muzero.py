"""MuZero (Schrittwieser et al. 2020), with Gumbel's search and EfficientZero's consistency loss.

The server searches in the network's own model, so the game is never copied. A trajectory follows the whole game, since
the model has to know what every seat's actions do. Each of its decisions starts an unroll along those that followed.
"""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from league.algorithms.common.loss import Loss
from league.algorithms.common.returns import Transitions, n_step_targets
from league.algorithms.common.searching import SearchAlgorithm, SearchSettings
from league.config import replay_presets
from league.config.presets import Preset
from league.config.settings import NetworkSettings
from league.core.experience import ExperienceSpec, places
from league.core.policy import LoadablePolicy
from league.games.measures import Measures
from league.games.protocol import HIDDEN, Flags, Game, Integers
from league.policies.acting import SEARCH_POLICY, SEARCH_VALUES
from league.replay.records import IMITATED

if TYPE_CHECKING:
    from torch import Tensor

    from league.algorithms.common.batch import Batch, Outputs


class MuZero(SearchAlgorithm):
    """Subclass it to change its loss."""

    network_kind = "model"

    class Settings(SearchSettings):
        unused: ClassVar = SearchSettings.unused | {"ownership_weight"}

        model_steps: int = Field(5, ge=1, le=32, description="Steps of the model that are unrolled from a decision.")
        reward_weight: float = Field(4.0, ge=0, description="Weight of the rewards' squared error.")
        consistency_weight: float = Field(
            2.0, ge=0, description="Weight of the distance from an unrolled state to that of the real observation."
        )

    @classmethod
    def why_not(cls, game: Game) -> str | None:
        if not game.spec.is_discrete:
            return "its actions cannot be listed"
        is_guessed = "hidden_information" in game.spec.inferred
        if game.spec.hidden_information or (is_guessed and (game.why_no_search() or "").startswith(HIDDEN)):
            return "its seats hide something from each other or move at once, and a model follows one shared state"
        return None

    @classmethod
    def presets(cls, values: Mapping[str, Any], game: Game, measures: Measures) -> dict[str, Preset]:
        return replay_presets.for_muzero(game.spec, measures)

    def experience_spec(self) -> ExperienceSpec:
        return dataclasses.replace(self._spec_with_targets((len(self.game.seats),)), follows_game=True)

    def make_policy(self, network: NetworkSettings, device: str = "cpu", threads: int = 1) -> LoadablePolicy:
        """A guest without a model plays as it is."""
        from league.networks.devices import Device
        from league.policies.learned_model import ModelSearch
        from league.policies.network import NetworkPolicy

        policy = NetworkPolicy(self.game, network, Device.named(device, threads))
        return ModelSearch(policy, self._plan(), self.settings.discount) if network.model else policy

    def imitation_batches(self, batch: "Batch") -> list["Batch"]:
        """Give each observation the actions that followed it, along which the network unrolls."""
        experience, steps = batch.experience, self.settings.model_steps
        next_actions = np.zeros((len(experience.per_observation["seats"]), steps), np.int64)
        next_actions[batch.rows.numpy()] = experience.per_decision["actions"][ahead(experience.lengths, steps - 1)[0]]
        unrolled = type(batch)(experience.having(next_actions=next_actions), batch.budget_used)
        return super().imitation_batches(unrolled)

    def imitation_loss(self, batch: "Batch", outputs: "Outputs") -> Loss:
        return self.loss(batch, outputs)

    def loss(self, batch: "Batch", outputs: "Outputs") -> Loss:
        import torch
        from torch.nn import functional

        settings, loss, seats = self.settings, Loss(), batch["seats"]
        later, is_real = map(torch.from_numpy, ahead(batch.experience.lengths, settings.model_steps))
        # The first state counts in full, and the unrolled ones together count as much again.
        shares = torch.tensor([1.0, *[1 / settings.model_steps] * settings.model_steps])
        weights = self._weights(batch)[:, None] * is_real / len(batch)
        at_states, at_steps = weights * shares, weights[:, :-1] * shares[1:]
        policies, values = self.targets(batch, outputs)

        if IMITATED in batch.experience.per_decision:
            policies = policies * batch[IMITATED][:, None]
        surprises = -(policies[later] * outputs["policies"].log_softmax(2)).sum(2)
        loss.add("loss/policy", (at_states * surprises).sum())
        errors = outputs["seat_values"] - values[later]
        loss.add("loss/value", (at_states * errors.square().mean(2)).sum(), settings.value_weight)
        loss.errors = errors[:, 0, 0]

        taken = later[:, :-1]
        errors = outputs["rewards"] - from_mover(batch["rewards"], seats)[taken]
        loss.add("loss/reward", (at_steps * errors.square().mean(2)).sum(), settings.reward_weight)
        goes_on = (~batch.terminal)[taken].float()
        surprises = functional.binary_cross_entropy_with_logits(outputs["goes_on"], goes_on, reduction="none")
        loss.add("loss/ending", (at_steps * surprises).sum())
        turns = (seats[later[:, 1:]] - seats[taken]) % len(self.game.seats)
        surprises = functional.cross_entropy(outputs["turns"].transpose(1, 2), turns, reduction="none")
        loss.add("loss/turn", (at_states[:, 1:] * surprises).sum())

        latents = outputs["latents"]  # Their root mean square is 1, so half the squared error is 1 - their cosine.
        distances = (latents[:, 1:] - latents[:, 0].detach()[later[:, 1:]]).square().mean(2) / 2
        loss.add("loss/consistency", (at_states[:, 1:] * distances).sum(), settings.consistency_weight)
        self._add_entropy(loss, batch, outputs)
        return loss

    def targets(self, batch: "Batch", outputs: "Outputs") -> tuple["Tensor", "Tensor"]:
        """Return the policy, [T, actions], and the values counted from the mover, [T, seats], for each decision.

        A move that no search chose, as a guest's or a record's, is its own target, and the network gives its values.
        """
        import torch

        is_searched = batch[SEARCH_POLICY].any(1, keepdim=True)
        played = torch.nn.functional.one_hot(batch["actions"], self.game.actions).float()
        policies = batch[SEARCH_POLICY].where(is_searched, played)
        values = batch[SEARCH_VALUES].where(is_searched, outputs["seat_values"][:, 0].detach())
        next_seats = torch.from_numpy(batch.experience.per_observation["seats"])[batch.rows + ~batch.terminal]
        steps = Transitions(
            values_t=from_mover(values, -batch["seats"]),
            values_tp1=from_mover(outputs.at_next("seat_values")[:, 0], -next_seats),
            rewards_t=batch["rewards"],
            discounts_t=self.settings.discount * ~batch.terminal,
            last_t=batch.last,
        )
        returns = n_step_targets(steps, self._traces(policies, batch["actions"]), self.settings.target_steps)
        return policies, from_mover(returns, batch["seats"])


def ahead(lengths: Integers, steps: int) -> tuple[Integers, Flags]:
    """Return the decision k later than each, [T, steps + 1], and whether its trajectory is that long."""
    trajectories, place = places(lengths)
    left, offsets = (lengths[trajectories] - place - 1)[:, None], np.arange(steps + 1)
    return np.arange(len(place))[:, None] + np.minimum(offsets, left), offsets <= left


def from_mover(by_seat: "Tensor", movers: "Tensor") -> "Tensor":
    """Turn each row of [T, seats] so that the mover's column comes first. Minus the movers turns it back."""
    seats = by_seat.shape[1]
    return by_seat.gather(1, (movers[:, None] + movers.new_tensor(range(seats))) % seats)
