"""One running environment of each of the three kinds, as a game in which one seat moves at a time."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium
import pettingzoo

from league.errors import GameError, InputError
from league.games.farama.spaces import SeatSpaces


class Table(ABC):
    seat: int | None  # to move; None once the game is over
    seen: dict[int, tuple[Any, Any]]  # each seat's newest observation and info
    truncated: set[int]  # the seats that have been cut short

    def __init__(self, env: Any, action_repeat: int) -> None:
        self.env, self._repeat = env, action_repeat
        if isinstance(env, gymnasium.Env):
            self._agents, self.spaces = ["player"], [SeatSpaces("player", env.observation_space, env.action_space)]
        elif agents := list(getattr(env, "possible_agents", [])):
            self._agents = agents
            self.spaces = [
                SeatSpaces(str(each), env.observation_space(each), env.action_space(each)) for each in agents
            ]
        else:
            raise InputError("it lists no possible_agents, so its seats cannot be known.")
        self.names = tuple(map(str, self._agents))
        self._seats = {agent: seat for seat, agent in enumerate(self._agents)}

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def play(self, action: Any) -> list[float]:
        """Returns each seat's reward."""

    def look(self, seat: int) -> tuple[Any, Any]:
        return self.seen[seat]

    def cut_short(self) -> None:
        """End the game now, as a truncation for every seat that is still in it."""
        for seat in [self._seats[agent] for agent in getattr(self.env, "agents", self._agents)]:
            self.seen[seat] = self.look(seat)
            self.truncated.add(seat)
        self.seat = None


class GymnasiumTable(Table):
    def reset(self, seed: int) -> None:
        self.seat, self.seen, self.truncated = 0, {0: _from_reset(self.env.reset(seed=seed))}, set()

    def play(self, action: Any) -> list[float]:
        total = 0.0
        for _ in range(self._repeat):
            observation, reward, terminated, truncated, info = _from_step(self.env.step(action))
            total += float(reward)
            self.seen[0] = observation, info
            if terminated or truncated:
                self.seat, self.truncated = None, set() if terminated else {0}
                break
        return [total]


class ParallelTable(Table):
    def reset(self, seed: int) -> None:
        self.seen, self.truncated = {}, set()
        self._ended: set[Any] = set()
        self._see(*_from_reset(self.env.reset(seed=seed)))

    def play(self, action: Any) -> list[float]:
        totals = [0.0] * len(self._agents)
        self._joint[self._live[len(self._joint)]] = action
        if len(self._joint) < len(self._live):
            self.seat = self._seats[self._live[len(self._joint)]]
            return totals
        joint = self._joint
        for _ in range(self._repeat):
            observations, rewards, terminated, truncated, infos = _from_step(
                self.env.step({each: joint[each] for each in self._live})
            )
            for agent, reward in rewards.items():
                if agent not in self._seats:
                    raise GameError(f"step() rewards {agent!r}, which is not among possible_agents: {self._agents}.")
                totals[self._seats[agent]] += float(reward)
            for agent in self._live:
                if terminated.get(agent) or truncated.get(agent):
                    self._ended.add(agent)
                    self.truncated |= set() if terminated.get(agent) else {self._seats[agent]}
            self._see(observations, infos)
            if not self._live or not joint.keys() >= set(self._live):
                break
        return totals

    def _see(self, observations: Any, infos: Any) -> None:
        self.seen |= {
            self._seats[each]: (observations[each], infos.get(each)) for each in self._agents if each in observations
        }
        self._live = [agent for agent in self.env.agents if agent not in self._ended]
        self._joint: dict[Any, Any] = {}
        self.seat = self._seats[self._live[0]] if self._live else None


class TurnTable(Table):
    """PettingZoo's AEC API. A reward is read when its agent is next selected, since `step(None)` deletes it."""

    def __init__(self, env: Any, action_repeat: int) -> None:
        if action_repeat > 1:
            raise InputError("action_repeat needs a Gymnasium or Parallel environment, and this one takes turns.")
        super().__init__(env, action_repeat)

    def reset(self, seed: int) -> None:
        self.seen, self.truncated = {}, set()
        self.env.reset(seed=seed)
        self._unpaid = self._advance()

    def play(self, action: Any) -> list[float]:
        self.env.step(action)
        rewards = [new + old for new, old in zip(self._advance(), self._unpaid, strict=True)]
        self._unpaid = [0.0] * len(rewards)
        return rewards

    def look(self, seat: int) -> tuple[Any, Any]:
        if seat == self.seat or self._agents[seat] not in self.env.agents or self.seat is None:
            return self.seen[seat]
        return self.env.observe(self._agents[seat]), None

    def _advance(self) -> list[float]:
        rewards, self.seat = [0.0] * len(self._agents), None
        for _ in range(len(self._agents) + 1):
            if not self.env.agents:
                return rewards
            seat = self._seats[self.env.agent_selection]
            observation, reward, terminated, truncated, info = self.env.last()
            rewards[seat] += float(reward)
            self.seen[seat] = observation, info
            if not (terminated or truncated):
                self.seat = seat
                return rewards
            self.truncated |= set() if terminated else {seat}
            self.env.step(None)
        raise GameError(f"{self.names[seat]} has finished, but step(None) does not remove it from `agents`.")


def _from_reset(result: Any) -> tuple[Any, Any]:
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping | None)):
        raise GameError(f"reset() should return (observation, info), and returned {reprlib.repr(result)}.")
    return result[0], result[1]


def _from_step(result: Any) -> Any:
    if not (isinstance(result, tuple | list) and len(result) == 5):
        wanted = "(observation, reward, terminated, truncated, info)"
        raise GameError(f"step() should return {wanted}, and returned {reprlib.repr(result)}.")
    return result


def table_kind(env: Any) -> type[Table] | None:
    kinds = {gymnasium.Env: GymnasiumTable, pettingzoo.ParallelEnv: ParallelTable, pettingzoo.AECEnv: TurnTable}
    return next((kind for base, kind in kinds.items() if isinstance(env, base)), None)
