"""V-trace (IMPALA, Espeholt et al. 2018), with PPO-style clipping on the log ratio.

Each sample gets one gradient step. The actors played it with slightly older weights, and truncated importance ratios
correct for that.
"""

import math
from typing import TYPE_CHECKING, Any

from pydantic import Field

from league.algorithms.common.action_values import ActionValues
from league.algorithms.common.actor_critic import ActorCritic
from league.algorithms.common.loss import Loss
from league.algorithms.common.returns import Estimates, Transitions, vtrace
from league.config.settings import LearnerSettings, NetworkSettings
from league.core.algorithm import Replay
from league.errors import InputError
from league.games.protocol import GameSpec
from league.networks.head_names import ACTION_VALUES, CRITIC
from league.replay.queue import Queue

if TYPE_CHECKING:
    from league.algorithms.common.batch import Batch, Outputs


class VTrace(ActorCritic):
    """The default algorithm. Subclass it to change its loss."""

    class Settings(LearnerSettings):
        rho_clip: float = Field(1.0, gt=0, description="The clip on ρ, the weight of a decision's own error.")
        c_clip: float = Field(1.0, gt=0, description="The clip on c, the weight of later errors.")
        trust_region: float = Field(
            0.2,
            gt=0,
            description="A decision gives no policy gradient once its log ratio has moved this far in the direction "
            "of its advantage.",
        )
        reuse: int = Field(1, ge=1, le=64, description="Updates that each trajectory takes part in.")
        min_fill: int = Field(0, ge=0, le=1 << 24, description="Decisions to gather before the first update.")
        trained_share: float = Field(
            1.0,
            ge=0.05,
            le=1,
            description="The share of a batch's decisions that an update trains on, as "
            "[a subsample](algorithms.md#training-on-a-subsample). Below 1, it needs a built-in network with no memory "
            "and no central critic.",
        )

    def __init__(self, game: GameSpec, settings: Any, network: NetworkSettings) -> None:
        super().__init__(game, settings, network)
        if settings.trained_share < 1 and not network.is_plain:
            raise InputError(
                "learner.trained_share below 1 needs a built-in network with no memory and no central critic. "
                "Set it to 1."
            )

    def trained_of(self, decisions: int) -> int:
        return math.ceil(decisions * float(self.settings.trained_share))

    def actors_heads(self) -> dict[str, tuple[int, ...]]:
        if self.settings.trained_share == 1:
            return {}
        return {"logits": (self.game.logits,), "values": (), **self.game.final_targets}

    def make_replay(self) -> Replay:
        return Queue(self.experience_spec(), self.settings.batch_size, self.settings.reuse, self.settings.min_fill)

    def loss(self, batch: "Batch", outputs: "Outputs") -> Loss:
        settings, loss = self.settings, Loss()
        log_probs = outputs.policy.log_prob(batch["actions"])
        log_ratios = log_probs.detach() - batch["behaviour_log_probs"]
        ratios = log_ratios.exp()

        def trace(steps: Transitions, lambda_: float) -> Estimates:
            return vtrace(steps, ratios, lambda_, settings.rho_clip, settings.c_clip)

        objective, action_values = self.objective(batch, outputs), None
        if ACTION_VALUES in outputs:
            action_values = ActionValues(outputs[ACTION_VALUES], outputs.policy.probabilities(), batch["actions"])
            objective = action_values.unforeseen(objective)
        advantages = self.normalised(trace(objective, settings.advantage_lambda).advantages[:, 0])
        is_trusted = log_ratios * advantages.sign() < settings.trust_region
        gain = (ratios.clamp(max=settings.rho_clip) * advantages * is_trusted * log_probs).mean()
        loss.add("loss/policy", -(gain + action_values.gain() / self.advantage_scale if action_values else gain))

        for prediction in self.predictions(batch, outputs):
            predicted, steps = outputs[prediction.head], prediction.steps
            if action_values and prediction.head == CRITIC:
                predicted, steps = action_values.trained_with(predicted), action_values.unforeseen(steps)
            targets = trace(steps, settings.value_lambda).targets.view_as(predicted)
            loss.add(prediction.key, (predicted - targets).square().mean(), prediction.weight)

        self.add_regularisers(loss, batch, outputs)
        loss.log("policy/ratio", outputs.mean(ratios))
        loss.log("policy/truncated_ratio", outputs.mean(ratios.clamp(max=1)))
        loss.log("policy/trusted_share", outputs.mean(is_trusted.float()))
        return loss
