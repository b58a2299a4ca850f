"""Stable-Baselines3's PPO and TD3 with the RL Zoo's tuned settings, trained for a given time, as a peer for the suite.

PPO's settings are those of `hyperparams/ppo.yml` in rl-baselines3-zoo, for each game's newest version there.
A schedule that the Zoo makes linear in steps is linear in time here.
"""

import itertools
import time
from typing import Any

import numpy as np

_LANDER = {"n_envs": 16, "n_steps": 1024, "batch_size": 64, "gae_lambda": 0.98, "gamma": 0.999, "n_epochs": 4}
ZOO: dict[str, dict[str, Any]] = {
    "CartPole-v1": {"n_envs": 8, "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20}
    | {"learning_rate": 0.001, "clip_range": 0.2, "decays": True},
    "Acrobot-v1": {"n_envs": 16, "n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4, "normalize": True},
    "Pendulum-v1": {"n_envs": 4, "n_steps": 1024, "gamma": 0.9, "learning_rate": 0.001}
    | {"use_sde": True, "sde_sample_freq": 4},
    "LunarLander-v3": _LANDER | {"ent_coef": 0.01},
    "LunarLanderContinuous-v3": _LANDER | {"ent_coef": 0.01},
    "Hopper-v5": {"n_envs": 1, "n_steps": 512, "batch_size": 32, "gamma": 0.999, "gae_lambda": 0.99, "n_epochs": 5}
    | {"learning_rate": 9.80828e-05, "ent_coef": 0.00229519, "max_grad_norm": 0.7, "vf_coef": 0.835671}
    | {"normalize": True, "is_wide": True},
}


def returns(name: str, minutes: float, seed: int, games: int) -> list[float]:
    """Train for this much CPU time on one core, and return what the top action earns in each of some fresh games."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import ConvertCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)  # More only slow a network this small.
    settings, began = dict(ZOO[name]), time.process_time()

    def time_left() -> float:
        return max(0.0, 1 - (time.process_time() - began) / 60 / minutes)

    if settings.pop("decays", False):
        for key in ("learning_rate", "clip_range"):
            settings[key] = lambda _, first=settings[key]: first * time_left()
    if settings.pop("is_wide", False):
        layers = {"net_arch": [256, 256], "activation_fn": torch.nn.ReLU}
        settings["policy_kwargs"] = {"log_std_init": -2, "ortho_init": False, **layers}
    envs = make_vec_env(name, settings.pop("n_envs"), seed)
    if settings.pop("normalize", False):
        envs = VecNormalize(envs, gamma=settings.get("gamma", 0.99))
    model = PPO("MlpPolicy", envs, seed=seed, device="cpu", **settings)
    model.learn(1 << 40, ConvertCallback(lambda *_: time_left() > 0))
    envs.training = False
    envs.seed(seed + 1_000_000)
    return list(map(float, np.ravel(evaluate_policy(model, envs, games, return_episode_rewards=True)[0])))


def td3_returns(minutes: list[float], seed: int, games: int) -> list[list[float]]:
    """Train TD3 on the continuous lander with the Zoo's `td3.yml`, and play some games at each of these CPU times."""
    import torch
    from stable_baselines3 import TD3
    from stable_baselines3.common.callbacks import ConvertCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.noise import NormalActionNoise

    torch.set_num_threads(1)
    name, noise = "LunarLanderContinuous-v3", NormalActionNoise(np.zeros(2), np.full(2, 0.1))
    settings = {"gamma": 0.98, "buffer_size": 200_000, "learning_starts": 10_000, "learning_rate": 0.001}
    model = TD3("MlpPolicy", name, action_noise=noise, policy_kwargs={"net_arch": [400, 300]}, seed=seed, **settings)
    earned = []
    for before, total in itertools.pairwise([0, *minutes]):
        end = time.process_time() + 60 * (total - before)
        model.learn(1 << 40, ConvertCallback(lambda *_, end=end: time.process_time() < end), reset_num_timesteps=False)
        fresh = make_vec_env(name, 1, seed + 1_000_000)
        earned.append(list(map(float, np.ravel(evaluate_policy(model, fresh, games, return_episode_rewards=True)[0]))))
    return earned
