"""A new array from the policy to the loss: the actor's whole distribution, for an exact KL penalty."""

from pydantic import Field

import league


class KLPenalty(league.VTrace):
    class Settings(league.VTrace.Settings):
        kl_weight: float = Field(1.0, ge=0, description="Weight of KL(actor's policy || learner's policy).")

    def recorded(self):
        probs = league.FromPolicy(lambda choice: choice.policy.probabilities(), shape=(self.game.actions,))
        return super().recorded() | {"behaviour_probs": probs}

    def loss(self, batch, outputs):
        loss = super().loss(batch, outputs)
        then, now = batch["behaviour_probs"], outputs.policy.probabilities()  # each [T, actions]
        log_ratios = (then + 1e-8).log() - (now + 1e-8).log()  # An illegal action has probability 0.
        loss.add("loss/kl", (then * log_ratios).sum(1).mean(), self.settings.kl_weight)
        return loss
