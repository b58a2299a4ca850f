"""PPO against Stable-Baselines3's, on one batch that Stable-Baselines3 collects."""

import gymnasium
import numpy as np
import pytest
import stable_baselines3
import torch
from stable_baselines3.common.logger import Logger

from league.algorithms.common.batch import Batch, Outputs
from league.algorithms.ppo import PPO
from league.core.experience import Experience
from league.games.registry import make_game
from tests.fakes import Uniform, algorithm_for, record_game

STEPS, DISCOUNT, LAMBDA = 256, 0.97, 0.9


def experience_of(model):
    """Cut Stable-Baselines3's buffer at the ends of episodes. The last one goes on, so it bootstraps."""
    buffer = model.rollout_buffer
    starts = np.flatnonzero(buffer.episode_starts[:, 0])
    assert len(starts) > 5 and not model._last_episode_starts[0]
    return Experience(
        {"lengths": np.diff(starts, append=STEPS), "terminated": starts < starts[-1]},
        {"observations": np.concatenate([buffer.observations[:, 0], model._last_obs])},
        {
            "masks": np.ones((STEPS, 2), bool),
            "actions": buffer.actions[:, 0, 0].astype(np.int64),
            "rewards": buffer.rewards[:, 0].copy(),
            "behaviour_log_probs": buffer.log_probs[:, 0].copy(),
        },
    )


def test_the_advantages_and_each_term_of_the_loss_agree_with_stable_baselines3():
    theirs = stable_baselines3.PPO(
        "MlpPolicy",
        gymnasium.make("CartPole-v1"),
        learning_rate=0.0,
        n_steps=STEPS,
        batch_size=STEPS,
        n_epochs=1,
        gamma=DISCOUNT,
        gae_lambda=LAMBDA,
        ent_coef=0.03,
        vf_coef=0.4,
        seed=0,
        device="cpu",
    )
    theirs.set_logger(Logger(None, []))
    theirs.collect_rollouts(theirs.env, theirs._setup_learn(STEPS)[1], theirs.rollout_buffer, STEPS)
    settings = {"discount": DISCOUNT, "value_lambda": LAMBDA, "advantage_lambda": LAMBDA, "value_weight": 0.4}
    ours = algorithm_for(make_game("gym:CartPole-v1").spec, kind=PPO, epochs=1, minibatches=1, entropy=0.03, **settings)

    def predict(batch):
        seen = torch.from_numpy(batch.experience.per_observation["observations"])
        logits = theirs.policy.get_distribution(seen).distribution.logits
        return Outputs({"logits": logits, "values": theirs.policy.predict_values(seen)[:, 0]}, batch, ours.game)

    (batch,) = ours.minibatches(Batch(experience_of(theirs)), predict, np.random.default_rng(0))
    assert batch["advantages"].numpy() == pytest.approx(theirs.rollout_buffer.advantages[:, 0], abs=1e-4)

    with torch.no_grad():  # as if some gradient steps had been taken, so that the clipping has work to do
        for weights in theirs.policy.parameters():
            weights += 0.1 * torch.randn_like(weights)
    loss = ours.loss(batch, predict(batch))
    theirs.train()
    logged = theirs.logger.name_to_value
    assert 0.1 < logged["train/clip_fraction"] < 0.9
    assert sum(loss.terms.values()).item() == pytest.approx(logged["train/loss"], rel=1e-5)
    assert {key: loss.metrics[key] for key in loss.metrics if key != "policy/ratio"} == pytest.approx(
        {
            "loss/policy": logged["train/policy_gradient_loss"],
            "loss/value": logged["train/value_loss"],
            "policy/entropy": -logged["train/entropy_loss"],
            "policy/clip_fraction": logged["train/clip_fraction"],
            "policy/approximate_kl": logged["train/approx_kl"],
        },
        rel=1e-4,
    )


def uniform_outputs(batch):
    rows = len(batch.experience.per_observation["observations"])
    heads = {"logits": torch.zeros(rows, 9, requires_grad=True), "values": torch.zeros(rows, requires_grad=True)}
    return Outputs(heads, batch, make_game("tic_tac_toe").spec)


@pytest.mark.parametrize("games", [1, 9])
def test_each_epoch_uses_every_decision_and_the_number_of_steps_is_fixed(games):
    game = make_game("tic_tac_toe")
    batch = Batch(Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=games)))
    batch = batch.having(number=torch.arange(len(batch)))
    algorithm = algorithm_for(game.spec, kind=PPO, epochs=3, minibatches=4)
    parts = list(algorithm.minibatches(batch, uniform_outputs, np.random.default_rng(0)))
    assert len(parts) == 12 and all(map(len, parts))
    for first in (0, 4, 8):
        used = torch.cat([part["number"] for part in parts[first : first + 4]]).tolist()
        assert set(used) == set(range(len(batch))) and (games == 1 or len(used) == len(batch))


def test_a_decision_from_older_weights_counts_by_how_likely_the_present_ones_are_to_make_it():
    game = make_game("tic_tac_toe")
    fresh = Batch(Experience.joined(record_game(game.spec, game.batch(1), Uniform(0), count=4)))
    factors = torch.linspace(0.25, 4, len(fresh))
    stale = fresh.having(behaviour_log_probs=fresh["behaviour_log_probs"] - factors.log())

    def slopes(batch):
        algorithm = algorithm_for(game.spec, kind=PPO, epochs=1, minibatches=1)
        (part,) = algorithm.minibatches(batch, uniform_outputs, np.random.default_rng(0))
        outputs = uniform_outputs(part)
        return torch.autograd.grad(algorithm.loss(part, outputs).terms["loss/policy"], outputs._heads["logits"])[0]

    assert slopes(fresh).any()
    torch.testing.assert_close(slopes(stale), slopes(fresh) * factors.clamp(max=2)[:, None])
