"""DDPG (Lillicrap et al. 2016) and TD3 (Fujimoto et al. 2018), each as an ensemble of heads on one replay.

A head is a deterministic actor with its own critic, and with its own learning rates. One head plays each game, and all
learn from every game. The update is in `common/ensemble_learner.py`.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from league.algorithms.common import replaying
from league.algorithms.common.replaying import ReplaySettings
from league.config import replay_presets
from league.config.presets import Preset
from league.config.settings import NetworkSettings
from league.core.algorithm import Algorithm, Learner, Replay
from league.core.experience import Acting, ArraySpec, ExperienceSpec
from league.core.policy import LoadablePolicy
from league.errors import InputError
from league.games.measures import Measures
from league.games.protocol import Game, GameSpec
from league.policies.acting import NOISE, PROPOSALS


class DDPG(Algorithm):
    network_kind = "ensemble"
    has_twins: ClassVar = False

    class Settings(ReplaySettings):
        unused: ClassVar = (
            ReplaySettings.unused
            | {"entropy", "final_entropy", "value_lambda", "value_weight", "ownership_weight"}
            | {"optimiser", "muon_rate_ratio", "whitening", "weight_decay", "gradient_clip", "average_rate"}
        )

        noise: float = Field(0.2, ge=0, le=1, description="σ at the start, where an action's range is from -1 to 1.")
        final_noise: float = Field(0.05, ge=0, le=1, description="σ at the end of the budget. It moves linearly.")
        target_rate: float = Field(
            0.01, gt=0, le=1, description="τ: the targets' EMA rate, at each step of the actors."
        )
        actor_rate_ratio: float = Field(0.5, ge=0, description="The actors' rate, as a multiple of `learning_rate`.")
        actor_rate_step: float = Field(0.05, ge=0, le=1 / 16, description="Head k's actor has 1 - k times this of it.")
        critic_rate_step: float = Field(0.1, ge=0, description="Head k's critic has 1 + k times this of its rate.")
        actor_delay: int = Field(1, ge=1, le=100, description="Steps of the critics for each step of the actors.")
        target_noise: float = Field(0.0, ge=0, le=1, description="σ of the noise that smooths a target's action.")
        from_head: int = Field(
            -1, ge=-1, le=15, description="The head of `--init` that every head starts from. At -1 each takes its own."
        )

    def __init__(self, game: GameSpec, settings: Any, network: NetworkSettings) -> None:
        super().__init__(game, settings, network)
        if network.twins != self.has_twins:
            raise InputError(
                "TD3's network has twin critics and DDPG's has none, so neither can start from the other's."
            )

    @classmethod
    def why_not(cls, game: Game) -> str | None:
        if game.spec.choices or not game.spec.continuous:
            return "it needs an action that is made of continuous values alone"
        return "it has no network for pixels" if game.spec.trunk == "pixels" else None

    @classmethod
    def presets(cls, values: Mapping[str, Any], game: Game, measures: Measures) -> dict[str, Preset]:
        return replay_presets.for_ensemble(game.spec, measures, cls.has_twins)

    @property
    def sample_size(self) -> int:
        return int(self.settings.batch_size * self.settings.gradient_steps)

    def experience_spec(self) -> ExperienceSpec:
        return ExperienceSpec(
            self.game,
            self.settings.unroll_length,
            from_policy={"values": ArraySpec()},
            discount=self.settings.discount,
            acting=Acting((PROPOSALS, NOISE)),
        )

    def make_policy(self, network: NetworkSettings, device: str = "cpu", threads: int = 1) -> LoadablePolicy:
        from league.networks.devices import Device
        from league.policies.network import NetworkPolicy

        return NetworkPolicy(self.game, network, Device.named(device, threads))

    def make_replay(self) -> Replay:
        return replaying.make_replay(self.experience_spec(), self.settings, "values")

    def make_learner(self, seed: int, device: str = "cpu") -> Learner:
        from league.algorithms.common.ensemble_learner import EnsembleLearner
        from league.networks.devices import Device

        return EnsembleLearner(self.game, self.settings, self.network, seed, Device.named(device))


class TD3(DDPG):
    """Each head's target takes the lower of two critics, at a smoothed action, and its actor learns half as often."""

    has_twins: ClassVar = True
