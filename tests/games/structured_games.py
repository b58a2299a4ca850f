"""Small games with structured observations or actions."""

import copy

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces

import league
from league.games.adapters.farama.game import EnvironmentGame, Options
from league.games.declarations import Declarations

UNIT = spaces.Box(-1, 1, (3,))


class Sampled(gymnasium.Env):
    """Observes random values of any space for four moves, and checks each action against its space."""

    def __init__(self, observations=UNIT, actions=None, mask=None, **metadata):
        self.observation_space, self.action_space = copy.deepcopy(observations), actions or spaces.Discrete(3)
        self.metadata, self.info = metadata, {} if mask is None else {"action_mask": mask}

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        self.moves = 0
        return self.observation_space.sample(), self.info

    def step(self, action):
        assert action in self.action_space
        self.moves += 1
        return self.observation_space.sample(), 1.0, self.moves == 4, False, self.info


def adapted(make, **options):
    """Return a game for a function that makes an environment."""
    return EnvironmentGame("sampled", make(), make, Options(**options), Declarations(), None)


class Archer(gymnasium.Env):
    """Each of three shots pays 1 for the right arrow, and up to 1 for aiming at the target. Stance 0 is never legal."""

    def __init__(self):
        self.observation_space = spaces.Dict(
            arrow=spaces.Discrete(3), grid=spaces.Box(0, 3, (4, 5), np.int64), target=spaces.Box(1000, 1010, (1,))
        )
        self.action_space = spaces.Dict(aim=spaces.Box(0, 10, (1,)), pick=spaces.MultiDiscrete([3, 4]))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.shots = 0
        return self.look()

    def look(self):
        self.seen = {
            "arrow": int(self.np_random.integers(3)),
            "grid": self.np_random.integers(4, size=(4, 5)),
            "target": self.np_random.uniform(1000, 1010, 1).astype(np.float32),
        }
        return self.seen, {"action_mask": {"pick": (np.ones(3, np.int8), np.array([0, 1, 1, 1], np.int8))}}

    def step(self, action):
        assert action in self.action_space and action["pick"][1] != 0
        miss = abs(action["aim"][0] - (self.seen["target"][0] - 1000))
        reward = float(action["pick"][0] == self.seen["arrow"]) + max(0.0, 1 - miss / 5)
        self.shots += 1
        seen, info = self.look()
        return seen, reward, self.shots == 3, False, info


class Duel(pettingzoo.ParallelEnv):
    """For three rounds, a rider with a choice and two reals meets a walker with two choices. Higher gains."""

    def __init__(self, has_state=False):
        self.possible_agents, self.metadata = ["rider", "walker"], {"zero_sum": True}
        self.actions = {
            "rider": spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 4, (2,))]),
            "walker": spaces.MultiDiscrete([5, 3]),
        }
        self.has_state = has_state

    def observation_space(self, agent):
        return spaces.Box(0, 9, (2,))

    def action_space(self, agent):
        return self.actions[agent]

    def state(self):
        return np.array([100.0 + self.rounds]) if self.has_state else super().state()

    def look(self):
        return {agent: np.array([self.rounds, seat], np.float32) for seat, agent in enumerate(self.possible_agents)}

    def reset(self, seed=None, options=None):
        self.agents, self.rounds = list(self.possible_agents), 0
        return self.look(), {}

    def step(self, actions):
        assert all(actions[agent] in self.actions[agent] for agent in self.agents)
        lead = float(actions["rider"][1][0] - actions["walker"][0])
        self.rounds += 1
        ended, cut = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, self.rounds == 3)
        self.agents = [] if self.rounds == 3 else self.agents
        return self.look(), {"rider": lead, "walker": -lead}, ended, cut, {}


class Strongest:
    """A bot for `Duel`, in the game's own terms."""

    def act(self, observation, seat):
        assert observation.shape == (2,)
        return (1, [4.0, 0.0]) if seat == "rider" else [4, 2]


class Cheat:
    def act(self, observation, seat):
        return (1, [np.nan, 0.0]) if seat == "rider" else [5, 0]


class Stones(league.Game):
    """One seat puts four stones on an empty board. Each pays 1, but `favoured` pays 2 for the points that it lists."""

    def __init__(self, favoured=(), layout="board", **declared):
        self.spec = league.GameSpec(seats=("only",), observation_shape=(1, 4, 4), layout=layout, actions=16, **declared)
        self.pays = 1 + np.isin(np.arange(16), favoured).astype(np.float32)

    def batch(self, size):
        return _Boards(self.pays, size)


class _Boards(league.GameBatch):
    def __init__(self, pays, size):
        self.pays, self.stones = pays, np.zeros((size, 16), np.float32)

    def reset(self, games, seeds):
        self.stones[games] = 0

    def to_move(self, games):
        return np.zeros_like(games)

    def observe(self, games, seats):
        return self.stones[games].reshape(-1, 1, 4, 4), self.stones[games] == 0

    def step(self, games, actions):
        self.stones[games, actions] = 1
        over = self.stones[games].sum(1) == 4
        return league.Step(self.pays[actions, None], over, np.zeros_like(over))


def blind_cart_pole():
    """CartPole without its two velocities."""
    space = spaces.Box(-5, 5, (2,))
    return gymnasium.wrappers.TransformObservation(gymnasium.make("CartPole-v1"), lambda seen: seen[::2], space)
