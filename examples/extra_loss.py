"""An extra loss term, with a setting and a metric of its own: a penalty on large logits."""

from pydantic import Field

import league


class SmallLogits(league.VTrace):
    class Settings(league.VTrace.Settings):
        logit_penalty: float = Field(0.01, ge=0, description="Weight of the mean squared logit.")

    def loss(self, batch, outputs):
        loss = super().loss(batch, outputs)
        logits = outputs["logits"][batch["masks"]]  # those of the legal actions
        loss.add("loss/logits", logits.square().mean(), self.settings.logit_penalty)
        loss.log("policy/largest_logit", logits.abs().max())
        return loss
