"""Games as a user might write them, well and badly."""

import io
import random
import time

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
from gymnasium import spaces
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import league


class Counter(gymnasium.Env):
    """Observes the number of moves, and pays 5 for each. `fault` strikes once `after` moves have been made in all."""

    total = 0

    def __init__(self, ends=6, truncates=False, fault=None, after=3):
        self.observation_space, self.action_space = spaces.Box(0, 99, (1,)), spaces.Discrete(2, start=5)
        self.ends, self.truncates, self.fault, self.after = ends, truncates, fault, after

    def reset(self, seed=None, options=None):
        self.moves = 0
        if self.fault == "shared":
            Counter.total = 0
        return np.zeros(1, np.float32) if self.fault == "old_reset" else (np.zeros(1, np.float32), {})

    def step(self, action):
        assert action in (5, 6)
        self.moves += 1
        Counter.total += 1
        fault = self.fault if Counter.total > self.after or self.fault == "shared" else None
        if fault == "raise":
            raise KeyError("the cheese is gone")
        seen = {"nan": [np.nan], "shape": [1, 2], "shared": [Counter.total], "low": [-1]}.get(fault, [self.moves])
        info = {"moves": self.moves, "action_mask": np.array([fault != "mask"] * 2)}
        over = self.moves == self.ends
        reward = np.inf if fault == "reward" else 5.0
        if fault == "old_step":
            return np.array(seen, np.float32), reward, over, info
        return np.array(seen, np.float32), reward, over and not self.truncates, over and self.truncates, info


class Hunt(pettingzoo.ParallelEnv):
    """The hare leaves after one move. The hounds, whose spaces differ from its, are cut short after three."""

    def __init__(self):
        self.metadata, self.render_mode, self.possible_agents = {}, None, ["hare", "hound_0", "hound_1"]

    def observation_space(self, agent):
        return (
            spaces.Discrete(4) if agent == "hare" else spaces.Dict(time=spaces.Box(0, 9, (1,)), last=spaces.Discrete(7))
        )

    def action_space(self, agent):
        return spaces.Discrete(2) if agent == "hare" else spaces.MultiDiscrete([2, 3])

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        return self._observe(self.agents, 6), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        rewards = {agent: float(np.sum(action)) for agent, action in actions.items()}
        terminated, truncated = {agent: agent == "hare" for agent in actions}, dict.fromkeys(actions, self.time == 3)
        self.agents = [agent for agent in actions if not (terminated[agent] or truncated[agent])]
        return (
            self._observe(actions, int(rewards["hound_0"])),
            rewards,
            terminated,
            truncated,
            {each: {} for each in actions},
        )

    def _observe(self, agents, last):
        return {
            agent: self.time if agent == "hare" else {"time": np.array([self.time]), "last": last} for agent in agents
        }


def hunt_in_turns():
    return pettingzoo.utils.parallel_to_aec(Hunt())


def clipped_connect_four():
    """A wrapper that changes the rewards, with PettingZoo's checking wrappers both inside and outside it."""
    clipped = pettingzoo.utils.wrappers.ClipRewardV1(pettingzoo.make("aec", "classic/connect_four-v3"), -0.25, 0.5)
    return pettingzoo.utils.wrappers.OrderEnforcingWrapper(clipped)


class Picture(gymnasium.Env):
    """One bright point, at row 2 and column 3 of the last plane. The first plane may be filled with ones."""

    def __init__(self, shape=(6, 7, 2), last=True, dtype="int8", actions=2, filled=False, **metadata):
        self.observation_space = spaces.Box(0, 100, shape, np.dtype(dtype))
        self.action_space, self.metadata, self.seen = spaces.Discrete(actions), metadata, np.zeros(shape, dtype)
        self.seen[np.s_[..., 0] if last else 0] = filled
        self.seen[(2, 3, -1) if last else (-1, 2, 3)] = 100

    def reset(self, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action), True, False, {}


def kuhn():
    return pyspiel.load_game("kuhn_poker")


def not_a_game():
    return 42


def broken():
    return 1 / 0


class Masked(gymnasium.Env):
    """One decision, under the mask that is given. It pays the sum of the action's parts."""

    def __init__(self, sizes=(4,), mask=None, key="action_mask", binary=False, observe="zeros", reward=None):
        self.action_space = spaces.MultiDiscrete(sizes) if len(sizes) > 1 else spaces.Discrete(sizes[0])
        self.action_space = spaces.MultiBinary(len(sizes)) if binary else self.action_space
        self.observation_space, self.info, self.reward = spaces.MultiDiscrete([3, 3]), {key: mask}, reward
        self.seen = {"zeros": np.zeros(2, int), "low": np.array([1, -1])}.get(observe)
        if observe in ("space", "text"):
            self.observation_space = spaces.Box(0, 1, (2,))
            self.seen = self.observation_space if observe == "space" else "north"

    def reset(self, seed=None, options=None):
        return self.seen, self.info

    def step(self, action):
        return self.seen, self.reward or float(np.sum(action)), True, False, {}


class Tianshou(gymnasium.Env):
    action_space = spaces.Discrete(3)
    observation_space = spaces.Dict(obs=spaces.Discrete(2), mask=spaces.MultiBinary(3))

    def reset(self, seed=None, options=None):
        return {"obs": 1, "mask": np.int8([1, 0, 1])}, {}

    def step(self, action):
        return self.reset()[0], float(action), True, False, {}


class Dice(gymnasium.Env):
    """Shows three rolls of a global generator."""

    action_space, observation_space = spaces.Discrete(2), spaces.Discrete(1000)

    def __init__(self, library="numpy"):
        self.generator = np.random if library == "numpy" else random

    def reset(self, seed=None, options=None):
        self.generator.seed(seed)
        self.rolls = 0
        return self.step(0)[0], {}

    def step(self, action):
        self.rolls += 1
        return int(1000 * self.generator.random()), 1.0, self.rolls > 3, False, {}


class Simulator(Counter):
    """Is told when it is made and closed, renders into a StringIO, and may take its time over a step."""

    metadata = {"render_modes": ["ansi"]}  # noqa: RUF012
    running, steps = set(), 0

    def __init__(self, seconds=0.0, render_mode=None, **parameters):
        super().__init__(**parameters)
        self.seconds, self.render_mode = seconds, render_mode
        Simulator.running.add(self)

    def step(self, action):
        Simulator.steps += 1
        time.sleep(self.seconds)
        return super().step(action)

    def render(self):
        return io.StringIO(f"{self.moves} sheep")

    def close(self):
        Simulator.running.remove(self)


class Cards(pettingzoo.ParallelEnv):
    """One round, in which each agent sees a card of its own that does not show its seat.

    `pays` gives the returns that a game may have, and one of them is drawn. `later` replaces it after that many games.
    """

    games = 0

    def __init__(self, names=("red", "blue"), pays=((1, -1), (-1, 1)), later=None, after=0, seconds=0, **metadata):
        self.possible_agents, self.metadata = list(names), metadata
        self.pays, self.later, self.after, self.seconds = pays, later, after, seconds

    def observation_space(self, agent):
        return spaces.Discrete(9)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        Cards.games += 1
        self.agents, self.random = list(self.possible_agents), np.random.default_rng(seed)
        self.cards = {agent: int(self.random.integers(9)) for agent in self.agents}
        return self.cards, {}

    def step(self, actions):
        time.sleep(self.seconds)
        pays = self.later if self.later and Cards.games > self.after else self.pays
        rewards = dict(zip(self.agents, pays[self.random.integers(len(pays))], strict=True))
        infos = {agent: {"card": card} for agent, card in self.cards.items()}
        infos[self.agents[-1]]["dealer"] = True
        self.agents = []
        return self.cards, rewards, dict.fromkeys(rewards, True), dict.fromkeys(rewards, False), infos


class Turns(pettingzoo.AECEnv):
    """Each of two players is paid 1 for each of its three moves, and `mistake` is made in telling of it."""

    def __init__(self, mistake=None):
        self.possible_agents, self.metadata, self.mistake = ["p_0", "p_1"], {}, mistake

    def observation_space(self, agent):
        return spaces.Discrete(7)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return self.moves

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents if self.mistake == "shared_agents" else list(self.possible_agents)
        self.moves, self.agent_selection, self.infos = 0, "p_0", {agent: {} for agent in self.agents}
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False)

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover] and self.mistake != "no_dead_step":
            return None if self.mistake == "never_leaves" else self._was_dead_step(action)
        self.moves += 1 + 0 * action
        self._cumulative_rewards[mover] = 0
        if self.mistake != "never_cleared":
            self._clear_rewards()
        self.rewards[mover] = 1
        if self.mistake == "totals":
            self.rewards = {"p_0": (self.moves + 1) // 2, "p_1": self.moves // 2}
        for _ in range({"twice": 2, "totals": self.moves == 6}.get(self.mistake, 1)):
            self._accumulate_rewards()
        if self.mistake == "one_reward":
            self.rewards = {mover: 1}
        self.agent_selection = self.agents[self.moves % 2]
        self.terminations = dict.fromkeys(self.agents, self.moves == 6)
        return None


class Unsure(Hunt):
    def __init__(self, mistake):
        super().__init__()
        self.mistake = mistake

    def step(self, actions):
        if self.mistake == "reads_the_dead":
            actions["hare"]
        observations, rewards, terminated, truncated, infos = super().step(actions)
        return (
            observations,
            sum(rewards.values()) if self.mistake == "one_reward" else rewards,
            terminated,
            truncated,
            infos,
        )


class Flickers(Cards):
    """Red is terminated for one step, and never leaves `agents`."""

    def step(self, actions):
        return self.cards, {}, {"red": "red" in actions, "blue": False}, {}, {}


def tic_tac_toe_as_parallel():
    return turn_based_aec_to_parallel(pettingzoo.make("aec", "classic/tictactoe-v3"))


def leduc_as_parallel():
    return turn_based_aec_to_parallel(pettingzoo.make("aec", "classic/leduc_holdem-v4"))


class Pairs(league.Game):
    """North's one move wins or loses for north and south."""

    def __init__(self, **declared):
        seats = ("north", "east", "south", "west")
        self.spec = league.GameSpec(seats=seats, observation_shape=(1,), actions=2, zero_sum=True, **declared)

    def batch(self, size):
        return PairsBatch()


class PairsBatch(league.GameBatch):
    def reset(self, games, seeds):
        pass

    def to_move(self, games):
        return np.zeros(len(games), np.int64)

    def observe(self, games, seats):
        return np.zeros((len(games), 1), np.float32), np.ones((len(games), 2), bool)

    def step(self, games, actions):
        over = np.ones(len(games), bool)
        return league.Step(np.float32(np.outer(2 * actions - 1, [1, -1, 1, -1])), over, ~over)


class Helpers(Masked):
    """Has attributes that are named like SB3's method and are something else."""

    @property
    def action_masks(self):
        raise TypeError("there is no board yet")

    def action_mask(self, board):
        return board


class Either(Masked):
    def __init__(self):
        super().__init__(mask=([0, 1], [1, 0, 1]))
        self.action_space = spaces.OneOf([spaces.Discrete(2), spaces.Discrete(3, start=4)])
