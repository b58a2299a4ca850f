"""Gumbel AlphaZero (Danihelka et al. 2022): each actor searches the real rules, and sends its leaves to the slots.

The policy learns the search's improved policy, and the value learns n-step returns that bootstrap from its values.
"""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from league.algorithms.common.loss import Loss
from league.algorithms.common.returns import gae, n_step_targets
from league.algorithms.common.searching import SearchAlgorithm
from league.config import replay_presets
from league.config.presets import Preset
from league.config.settings import NetworkSettings
from league.core.experience import Acting, ExperienceSpec
from league.errors import InputError
from league.games.measures import Measures
from league.games.protocol import Game, GameSpec
from league.networks.ownership import OWNERSHIP
from league.policies.acting import SEARCH_POLICY, SEARCH_VALUES

if TYPE_CHECKING:
    from league.algorithms.common.batch import Batch, Outputs


class Gumbel(SearchAlgorithm):
    """Subclass it to change its loss."""

    def __init__(self, game: GameSpec, settings: Any, network: NetworkSettings) -> None:
        if network.memory:
            raise InputError("A network with a memory cannot search the real rules. Try --algorithm vtrace.")
        super().__init__(game, settings, network)

    @classmethod
    def why_not(cls, game: Game) -> str | None:
        if not game.spec.is_discrete:
            return "its actions cannot be listed"
        reason = game.why_no_search()
        return reason and f"it searches the real rules, and {reason}"

    @classmethod
    def presets(cls, values: Mapping[str, Any], game: Game, measures: Measures) -> dict[str, Preset]:
        return replay_presets.for_gumbel(game, measures)

    def experience_spec(self) -> ExperienceSpec:
        return dataclasses.replace(self._spec_with_targets(()), acting=Acting(("values", OWNERSHIP), self._plan()))

    def loss(self, batch: "Batch", outputs: "Outputs") -> Loss:
        settings, loss, weights, improved = self.settings, Loss(), self._weights(batch), batch[SEARCH_POLICY]
        log_probs = outputs["logits"].masked_fill(~batch["masks"], -1e9).log_softmax(1)
        loss.add("loss/policy", -(weights * (improved * log_probs).sum(1)).mean())

        for prediction in self.predictions(batch, outputs):
            if prediction.head == "values":
                steps = dataclasses.replace(prediction.steps, values_t=batch[SEARCH_VALUES][:, None])
                targets = n_step_targets(steps, self._traces(improved, batch["actions"]), settings.target_steps)
                loss.errors = outputs["values"] - targets[:, 0]
            else:
                targets = gae(prediction.steps, settings.value_lambda).targets
            errors = (outputs[prediction.head].view_as(targets) - targets).square().mean(1)
            loss.add(prediction.key, (weights * errors).mean(), prediction.weight)

        self._add_entropy(loss, batch, outputs)
        return loss
