"""Generated environments that keep a ledger of what they showed, allowed and paid, apart from how they tell it.

`generated(kind, seed)` draws one habit of each sort. Nothing here uses league's code, or Gymnasium's `flatten`.
"""

import copy
import itertools
import random
from collections import defaultdict
from dataclasses import dataclass, field
from types import SimpleNamespace

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces

MADE = []  # the worlds, newest last
OBSERVATIONS = ("vector", "discrete", "multi_discrete", "nested", "planes_first", "planes_last", "buffer")
ACTIONS = ("discrete", "multi_discrete", "two_by_two", "grid", "binary", "tuple", "dict", "integer_box")
FORMS = ("joint", "shaped", "end_to_end", "nested")
PLACES = ("nowhere", "observation", "undeclared", "rllib", "tianshou", "info", "infos", "method")
REWARD_STYLES = (
    *("proper", "never_zeroed", "never_accumulated", "never_cleared", "never_cleared_or_zeroed", "zeroed_last"),
    *("sums_only", "cleared_last", "running_total", "sums_from_score", "own_last", "copied"),
)
AEC_ENDINGS = ("dead_first", "in_turn", "abrupt")
PARALLEL_ENDINGS = ("removed", "kept", "all_key")
WAITING = ("nobody", "no_observation", "empty_mask")
# Habits that cannot be read with certainty, by the kind of environment that is given them.
MISTAKES = {
    **dict.fromkeys(["numbers", "logits", "unsaid_joint", "unsaid_parts", "boolean_switches"], "gymnasium"),
    **dict.fromkeys(["accumulated_twice", "totals_in_rewards", "totals_in_sums"], "aec"),
}
LIVES = ("whole", "early", "late", "respawn")


@dataclass
class Decision:
    agent: str
    seen: np.ndarray
    legal: list
    action: object = None
    reward: float = 0.0  # all that reached the agent before its next decision


@dataclass
class Ledger:
    decisions: list = field(default_factory=list)
    returns: dict = field(default_factory=lambda: defaultdict(float))
    cut: dict = field(default_factory=dict)  # for each agent that was truncated, what it then saw


class Sight:
    def __init__(self, kind):
        self.kind, self.buffer = kind, np.zeros(3, np.float32)
        self.space = {
            "discrete": spaces.Discrete(5, start=-2),
            "multi_discrete": spaces.MultiDiscrete([5, 5], start=[1, 0]),
            "nested": spaces.Dict(b=spaces.Tuple([spaces.Discrete(5)]), a=spaces.Box(0, 9, (2,))),
            "planes_first": spaces.Box(0, 9, (12, 5, 4)),
            "planes_last": spaces.Box(0, 9, (5, 4, 12)),
        }.get(kind, spaces.Box(0, 9, (3,)))

    def show(self, x, y):
        """The observation, and the array that a network should get for it."""
        hot, board = np.eye(5), np.zeros((12, 5, 4), np.float32)
        board[x + 5, y, x % 4] = 1 + y
        self.buffer[:] = x, y, 7
        return {
            "vector": (np.float32([x, y, 7]), [x, y, 7]),
            "buffer": (self.buffer, [x, y, 7]),
            "discrete": (x - 2, hot[x]),
            "multi_discrete": (np.array([x + 1, y]), [*hot[x], *hot[y]]),
            "nested": ({"b": (x,), "a": np.float32([y, 7])}, [*hot[x], y, 7] if self._b_first() else [y, 7, *hot[x]]),
            "planes_first": (board, board),
            "planes_last": (board.transpose(1, 2, 0), board),
        }[self.kind]

    def _b_first(self):
        return self.kind == "nested" and next(iter(self.space)) == "b"


class Moves:
    def __init__(self, kind, form):
        self.kind, self.form = kind, form
        pair = [spaces.Discrete(2, start=3), spaces.MultiDiscrete([3, 2])]
        self.space, self.sizes, self.starts = {
            "discrete": (spaces.Discrete(4, start=-1), [4], [-1]),
            "multi_discrete": (spaces.MultiDiscrete([2, 3], start=[0, 5]), [2, 3], [0, 5]),
            "two_by_two": (spaces.MultiDiscrete([2, 2]), [2, 2], [0, 0]),
            "grid": (spaces.MultiDiscrete([[2, 3], [2, 2]]), [2, 3, 2, 2], [0] * 4),
            "binary": (spaces.MultiBinary(3), [2, 2, 2], [0] * 3),
            "tuple": (spaces.Tuple(pair), [2, 3, 2], [3, 0, 0]),
            "dict": (spaces.Dict({"a": pair[0], "b": pair[1]}), [2, 3, 2], [3, 0, 0]),
            "integer_box": (spaces.Box(-1, 1, (2,), np.int64), [3, 3], [-1, -1]),
        }[kind]
        self.all = list(itertools.product(*map(range, self.sizes)))

    def draw(self, rng):
        """The legal combinations, and the mask that says so."""
        parts = [np.int8([rng.random() < 0.6 for _ in range(size)]) for size in self.sizes]
        for part in parts:
            part[rng.randrange(len(part))] = 1
        legal = [each for each in self.all if all(part[choice] for part, choice in zip(parts, each, strict=True))]
        if self.form == "numbers":
            return self.all, list(range(len(self.all)))
        if self.form == "logits":
            return legal, np.where(parts[0], 0, -1e9)
        if self.form == "boolean_switches":  # true where a switch may be on
            free = [bool(part[1]) for part in parts]
            return [each for each in self.all if np.all(np.less_equal(each, free))], np.array(free)
        if self.form in ("joint", "shaped"):
            legal = rng.sample(self.all, rng.randint(1, len(self.all)))
            flags = np.array([each in legal for each in self.all])
            return legal, flags.reshape(self.sizes) if self.form == "shaped" else flags.astype(int).tolist()
        if self.form == "end_to_end" or self.kind == "discrete":
            return legal, np.concatenate(parts).astype(np.float32)
        if self.kind == "binary":
            return legal, np.int8([2 if part.all() else part[1] for part in parts])
        nested = {"grid": (tuple(parts[:2]), tuple(parts[2:])), "tuple": (parts[0], tuple(parts[1:]))}
        return legal, {**nested, "dict": {"b": tuple(parts[1:]), "a": parts[0]}}.get(self.kind, tuple(parts))

    def read(self, action):
        assert self.space.contains(action)
        values = [action["a"], action["b"]] if self.kind == "dict" else action if self.kind == "tuple" else [action]
        return tuple(np.concatenate([np.ravel(each) for each in values]) - self.starts)


class World:
    """The game itself: who is in it at each tick, what they see and may do, and what they are paid."""

    def __init__(self, kind, seed, mistake=None):
        rng = random.Random(f"{kind} {seed}")
        self.habits = habits = SimpleNamespace(
            place=rng.choice(PLACES),
            form=rng.choice(FORMS),
            reward_style=REWARD_STYLES[seed % len(REWARD_STYLES)],
            ending=rng.choice(AEC_ENDINGS if kind == "aec" else PARALLEL_ENDINGS),
            waiting=rng.choice(WAITING),
            reward_type=rng.choice([float, np.float32, lambda value: np.array([value]) if kind != "aec" else value]),
            truncates=rng.random() < 0.4,
        )
        self.ticks, self.max_moves = rng.randint(6, 10), rng.choice([100, 100, rng.randint(2, 7)])
        if habits.reward_style == "own_last":  # which tells an agent nothing until its turn
            self.max_moves, habits.ending = 100, "dead_first"
        self.agents = ["player"] if kind == "gymnasium" else [f"p_{number}" for number in range(rng.randint(2, 4))]
        self.lives = {agent: rng.choice(LIVES) for agent in self.agents} | {self.agents[0]: "whole"}
        sights, moves = (rng.choices(each, k=rng.choice([1, 1, 2])) for each in (OBSERVATIONS, ACTIONS))
        if MISTAKES.get(mistake) == "aec":
            habits.reward_style, self.max_moves = mistake, 100
        elif mistake:
            habits.place, habits.form = (
                "info",
                {"unsaid_joint": "joint", "unsaid_parts": "end_to_end"}.get(mistake, mistake),
            )
            moves = [
                {"numbers": "discrete", "logits": "discrete", "boolean_switches": "binary"}.get(mistake, "two_by_two")
            ]
        self.sights = {agent: Sight(rng.choice(sights)) for agent in self.agents}
        self.moves = {agent: Moves(rng.choice(moves), habits.form) for agent in self.agents}
        if habits.place == "nowhere" and habits.waiting == "empty_mask":
            habits.waiting = "nobody"
        self.parameters = f"max_moves={self.max_moves}"
        # A flat mask for two by two has to be declared, unless it comes by SB3's method.
        if (
            "two_by_two" in moves
            and MISTAKES.get(mistake) != "gymnasium"
            and (habits.form in ("joint", "shaped") or habits.place != "method")
        ):
            self.parameters += f",mask_form={'joint' if habits.form in ('joint', 'shaped') else 'parts'}"
        self.metadata = {"zero_sum": False, "teams": [[agent] for agent in self.agents]}

    def start(self, seed):
        self.rng, self.tick, self.ledger, self.shown = random.Random(seed), 0, Ledger(), {}
        self.deal()

    def is_in(self, agent, tick=None):
        tick = self.tick if tick is None else tick
        away = {"whole": (), "early": range(3, 99), "late": range(2), "respawn": (2, 3, 4)}[self.lives[agent]]
        return 0 <= tick < self.ticks and tick not in away

    def deal(self, waiting=()):
        for agent in self.agents:
            legal, mask = self.moves[agent].draw(self.rng)
            if self.habits.place == "nowhere":
                legal = self.moves[agent].all
            if agent in waiting:
                legal, mask = [], np.zeros(len(self.moves[agent].all), np.int8)
            observation, seen = self.sights[agent].show(self.rng.randrange(5), self.rng.randrange(5))
            self.shown[agent] = SimpleNamespace(observation=observation, seen=np.array(seen), legal=legal, mask=mask)

    def decide(self, agent, action):
        shown, action = self.shown[agent], self.moves[agent].read(action)
        ante = 0 if self.ledger.decisions else self.ledger.returns[agent]  # only a move's result can report one
        self.ledger.decisions.append(Decision(agent, shown.seen, shown.legal, action, ante))

    def pay(self, agents):
        """Small amounts that often repeat, and that are often all zero."""
        amounts = self.rng.choice([[0], [1], [0, 0, 1], [0, 1, 1, -1, 0.5]])
        paid = {agent: self.rng.choice(amounts) for agent in agents}
        for agent, amount in paid.items():
            self.ledger.returns[agent] += amount
            if own := [each for each in self.ledger.decisions if each.agent == agent]:
                own[-1].reward += amount
        return paid

    def end(self, agent):
        """Returns whether it is terminated, and whether it is truncated. Now and then it is both."""
        if self.habits.truncates and self.rng.random() < 0.8:
            self.ledger.cut[agent] = self.shown[agent].seen
            return False, True
        return True, self.habits.truncates

    def observation_space(self, agent):
        space, mask = self.sights[agent].space, spaces.MultiBinary(len(self.moves[agent].all))
        return {
            "observation": spaces.Dict(observation=space, action_mask=mask),
            "rllib": spaces.Dict(action_mask=mask, observations=space),
            "tianshou": spaces.Dict(agent_id=spaces.Text(6), obs=space, mask=mask),
        }.get(self.habits.place, space)

    def observation(self, agent):
        value, mask = self.shown[agent].observation, self.shown[agent].mask
        return {
            "observation": {"observation": value, "action_mask": mask},
            "undeclared": {"observation": value, "action_mask": mask},
            "rllib": {"observations": value, "action_mask": mask},
            "tianshou": {"agent_id": agent, "obs": value, "mask": mask},
        }.get(self.habits.place, value)

    def info(self, agent):
        key = {"info": "action_mask", "infos": "action_masks"}.get(self.habits.place)
        return {key: self.shown[agent].mask} if key else {}


class Alone(gymnasium.Env):
    def __init__(self, world):
        self.world = world
        self.observation_space, self.action_space = world.observation_space("player"), world.moves["player"].space
        if world.habits.place == "method":
            self.action_masks = lambda: world.shown["player"].mask

    def reset(self, seed=None, options=None):
        self.world.start(seed)
        return self.world.observation("player"), self.world.info("player")

    def step(self, action):
        world = self.world
        world.decide("player", action)
        reward = world.habits.reward_type(world.pay(["player"])["player"])
        world.tick += 1
        world.deal()
        flags = (False, False) if world.is_in("player") else world.end("player")
        return world.observation("player"), reward, *map(np.bool_, flags), world.info("player")


class Several:
    def __init__(self, world):
        self.world, self.possible_agents, self.metadata = world, world.agents, world.metadata
        if world.habits.place == "method":
            self.action_masks = lambda agent: world.shown[agent].mask

    def observation_space(self, agent):
        return self.world.observation_space(agent)

    def action_space(self, agent):
        return self.world.moves[agent].space


class AtOnce(Several, pettingzoo.ParallelEnv):
    def reset(self, seed=None, options=None):
        self.world.start(seed)
        self.agents, self.ended = [], {}
        return self._next([])

    def step(self, actions):
        world = self.world
        live = [agent for agent in world.agents if world.is_in(agent)]
        assert set(actions) == set(live) - set(self.waiting if world.habits.waiting == "no_observation" else ())
        for agent in self.agents:
            if agent in live and agent not in self.waiting:
                world.decide(agent, actions[agent])
        rewards = {agent: world.habits.reward_type(paid) for agent, paid in world.pay(live).items() if paid}
        world.tick += 1
        observations, infos = self._next(live)
        leaving = {agent: world.end(agent) for agent in live if not world.is_in(agent)}
        self.ended = {agent: flags for agent, flags in self.ended.items() if not world.is_in(agent)} | leaving
        told = self.ended if world.habits.ending == "kept" else leaving
        flags = [{agent: told.get(agent, (0, 0))[which] for agent in {*self.agents, *live}} for which in (0, 1)]
        if world.habits.ending == "all_key" and world.tick == world.ticks and not world.habits.truncates:
            self.agents, flags = live, world.rng.choice([[{"__all__": True}, {"__all__": False}], [True, False]])
        return observations, rewards, *flags, infos

    def _next(self, before):
        world = self.world
        live = [agent for agent in world.agents if world.is_in(agent)]
        self.waiting = world.rng.sample(live, len(live) // 2) if world.habits.waiting != "nobody" else []
        if world.habits.waiting == "no_observation" and world.max_moves < 100:  # a cut needs everyone's observation
            self.waiting = []
        world.deal(self.waiting)
        kept = self.agents if world.habits.ending == "kept" else []
        self.agents = [agent for agent in world.agents if agent in live or agent in kept]
        for agent in live:
            world.ledger.cut.pop(agent, None)
        shown = {*live, *before} - set(self.waiting if world.habits.waiting == "no_observation" else ())
        infos = {agent: world.info(agent) for agent in shown}
        if world.habits.place == "infos":
            infos = {"action_masks": {agent: world.shown[agent].mask for agent in shown}}
        return {agent: world.observation(agent) for agent in shown}, infos


class InTurn(Several, pettingzoo.AECEnv):
    def reset(self, seed=None, options=None):
        self.world.start(seed)
        self.agents, self.score = [], defaultdict(float)
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations, self.infos = {}, {}, {}, {}, {}
        self.last_sight = {}
        self._admit()
        self.agent_selection = self.agents[0]
        if self.world.habits.reward_style == "proper":  # an ante
            self._book(self.agent_selection, self.world.pay(self.agents))

    def observe(self, agent):
        return self.last_sight[agent] if agent in self.last_sight else self.world.observation(agent)

    def step(self, action):
        world, mover = self.world, self.agent_selection
        if self._is_done(mover):
            return self._was_dead_step(action)
        world.decide(mover, action)
        live = [agent for agent in self.agents if not self._is_done(agent)]
        self._book(mover, dict.fromkeys(self.agents, 0) | world.pay(live))
        world.tick += 1
        world.deal()
        for agent in live:
            if not world.is_in(agent):
                self.terminations[agent], self.truncations[agent] = world.end(agent)
                self.last_sight[agent] = copy.deepcopy(world.observation(agent))
        self._admit()
        self.agent_selection = world.rng.choice([each for each in self.agents if not self._is_done(each)] or [mover])
        if world.habits.ending == "abrupt" and world.tick == world.ticks:
            self.agents = []
        elif world.habits.ending != "in_turn" or world.rng.random() < 0.5 or any(map(self._is_due_back, self.agents)):
            self._deads_step_first()
        return None

    def _is_done(self, agent):
        return self.terminations[agent] or self.truncations[agent]

    def _is_due_back(self, agent):
        return self._is_done(agent) and self.world.is_in(agent, self.world.tick + 1)

    def _admit(self):
        for agent in filter(self.world.is_in, self.world.agents):
            if agent not in self.agents:
                self.agents.append(agent)
                self.rewards[agent] = self._cumulative_rewards[agent] = self.score[agent] = 0
                self.terminations[agent] = self.truncations[agent] = False
                self.world.ledger.cut.pop(agent, None)
                self.last_sight.pop(agent, None)
            self.infos[agent] = self.world.info(agent)

    def _book(self, mover, paid):
        habit, sums = self.world.habits.reward_style, self._cumulative_rewards
        paid = {agent: self.world.habits.reward_type(amount) for agent, amount in paid.items()}
        if habit not in ("never_zeroed", "never_cleared_or_zeroed", "zeroed_last", "sums_from_score"):
            sums[mover] = 0
        if habit in ("never_cleared", "never_cleared_or_zeroed", "copied") and not any(paid.values()):
            if habit == "copied" and sum(map(bool, self.rewards.values())) > 1:
                self.rewards = {agent: float(value) for agent, value in self.rewards.items()}
            return
        for agent, amount in paid.items():
            self.score[agent] += amount
            if habit == "totals_in_sums":
                sums[agent] = float(self.score[agent])
            elif habit == "totals_in_rewards":
                self.rewards[agent] = self.score[agent]
            elif habit == "sums_only":
                sums[agent] += amount
            elif habit == "running_total":
                self.rewards[agent] += amount
            else:
                self.rewards[agent] = amount / 2 if habit == "own_last" else amount
        if habit == "sums_from_score":
            sums.update({agent: self.score[agent] for agent in self.agents})
        elif habit in ("running_total", "totals_in_rewards"):
            if self.world.tick + 1 == self.world.ticks:
                self._accumulate_rewards()
        elif habit != "never_accumulated":
            for _ in range(1 + (habit == "accumulated_twice")):
                self._accumulate_rewards()
        if habit == "zeroed_last":
            sums[mover] = 0
        if habit == "cleared_last":
            self._clear_rewards()


class Doubled(InTurn):
    def last(self, observe=True):
        observation, reward, *rest = super().last(observe)
        return observation, 2 * reward, *rest


def generated(kind, seed, mistake=None):
    MADE.append(world := World(kind, seed, mistake))
    if kind == "gymnasium":
        return gymnasium.Wrapper(Alone(world)) if seed % 2 else Alone(world)
    if kind == "parallel":
        return AtOnce(world)
    env = Doubled(world) if world.habits.reward_style == "own_last" else InTurn(world)
    return pettingzoo.utils.OrderEnforcingWrapper(env) if seed % 5 == 0 and type(env) is InTurn else env
