"""Drives PettingZoo's Parallel API, in which all agents act at once."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from league.errors import GameError
from league.games.adapters.farama.environments import RunningEnvironment
from league.games.adapters.farama.results import by_agent, flag, from_reset, from_step, number

_IDLE_STEPS = 10_000  # the most steps in a row in which no agent has anything to decide


class ParallelEnvironment(RunningEnvironment):
    """A PettingZoo Parallel environment. Agents choose one after another, and then the joint action is played.

    An agent sits a step out if it got no observation, as in RLlib, or if its mask allows nothing.
    """

    def _reset(self, seed: int) -> None:
        # For each finished agent, the number of steps that it has stayed in `agents` since, or -1 once it has left.
        self._ended: dict[Any, int] = {}
        self._unpaid = [0.0] * len(self._agents)
        observations, infos = from_reset(self.env.reset(seed=seed))
        self._see(observations, infos, {}, {})
        self._skip_idle_steps()

    def play(self, action: Any) -> list[float]:
        self._joint[self._movers.pop(0)] = action
        if self._movers:
            self.seat = self._seats[self._movers[0]]
            return [0.0] * len(self._agents)
        chosen = self._joint
        for _ in range(self._repeat):
            self._step(self._joint | {agent: chosen[agent] for agent in self._movers})
            if not self._movers or not chosen.keys() >= set(self._movers):
                break
        self._skip_idle_steps()
        paid = self._unpaid
        self._unpaid = [0.0] * len(self._agents)
        return paid

    def cut_short(self) -> None:
        self.truncated |= {self._seats[agent] for agent in self._live}
        self.seat = None

    def _skip_idle_steps(self) -> None:
        """Step with no decisions until some agent has a move to make, or the game ends."""
        for _ in range(_IDLE_STEPS):
            if self._movers or not self._live:
                return
            self._step({})
        raise GameError(f"{self._live} are still in `agents`, but step() gives none of them an observation.")

    def _step(self, joint: dict[Any, Any]) -> None:
        """Play one joint action, and add its rewards to the rewards not yet paid out."""
        try:
            result = self.env.step({agent: joint[agent] for agent in self._live if agent in joint})
        except KeyError as error:
            if not any(agent in error.args and agent not in joint for agent in self._agents):
                raise
            agent = error.args[0]
            if agent in self._live:
                cause = "got no observation to act on. Give one to each agent that is to act"
            else:
                cause = "is not in the game. Step only those in `agents`, and take one out of it when it finishes"
            raise GameError(f"step() raised KeyError for {agent}, which has no action since it {cause}.") from None
        observations, rewards, terminated, truncated, infos = from_step(result)
        for agent, reward in by_agent(rewards, "rewards").items():
            self._unpaid[self._seat_of(agent, "A reward")] += number(reward)
        self._see(observations, infos, self._flags(terminated, "terminations"), self._flags(truncated, "truncations"))

    def _flags(self, given: Any, what: str) -> dict[Any, bool]:
        """Return termination or truncation flags by agent.

        A single bool, or RLlib's `__all__`, applies to every agent that is still in the game.
        """
        given = {"__all__": given} if isinstance(given, bool | np.bool_) else by_agent(given, what)
        flags = {agent: flag(value, f"Each of the {what}") for agent, value in given.items()}
        return flags | dict.fromkeys(self._live, True) if flags.pop("__all__", False) else flags

    def _see(self, observations: Any, infos: Any, terminated: dict[Any, bool], truncated: dict[Any, bool]) -> None:
        """Store the results of a reset or a step, and work out which agents move next."""
        observed = {agent for agent, seen in by_agent(observations, "observations").items() if seen is not None}
        listed = [self._agents[self._seat_of(agent, "`agents`")] for agent in getattr(self.env, "agents", self._agents)]
        self._forget()
        for agent, seat in self._seats.items():
            if agent in self._ended and not self._is_back(agent, listed, terminated, truncated):
                continue
            if agent in observed:
                self.seen[seat] = observations[agent]
            if (info := self._info_of(agent, infos)) is not None or agent in observed:
                self.infos[seat] = info
            if terminated.get(agent) or truncated.get(agent):
                self._ended[agent] = 0 if agent in listed else -1
                self._finish(seat, terminated.get(agent, False))
        self._live = [agent for agent in listed if agent not in self._ended]
        acting = [agent for agent in self._live if agent in observed]
        if self._live and not self.seen:
            raise GameError(f"reset() should give observations by agent, and gave {reprlib.repr(observations)}.")
        # If no agent has a legal action, the first agent is asked anyway, so that the checks report the fault.
        self._movers = [agent for agent in acting if self._has_choice(self._seats[agent])] or acting[:1]
        self._joint = {
            agent: self.spaces[self._seats[agent]].actions.first() for agent in set(acting) - set(self._movers)
        }
        self.seat = self._seats[self._movers[0]] if self._movers else None

    def _has_choice(self, seat: int) -> bool:
        return self.spaces[seat].actions.has_choice(self.allowed(seat))

    def _is_back(self, agent: Any, listed: list[Any], terminated: dict[Any, bool], truncated: dict[Any, bool]) -> bool:
        """Return whether a finished agent has respawned, and if so stop counting the agent as finished."""
        steps = self._ended[agent]
        flags = [each[agent] for each in (terminated, truncated) if agent in each]
        if agent not in listed:
            self._ended[agent] = -1
            return False
        if any(flags) or (steps >= 0 and not flags):
            if steps >= 0:
                self._ended[agent] += 1
            return False
        if steps == 0:
            raise GameError(
                f"{agent} finished but stayed in `agents`, and a step later is not finished, so it may or may not have "
                "respawned. Take an agent out of `agents` when it finishes, and put it back when it is to act again."
            )
        del self._ended[agent]
        self.truncated.discard(self._seats[agent])
        self.terminated.discard(self._seats[agent])
        return True

    def _info_of(self, agent: Any, infos: Any) -> Any:
        if not isinstance(infos, Mapping):
            return None
        if (key := self._conventions.mask_key(infos)) and isinstance(infos[key], Mapping):  # infos[key][agent]
            return {key: infos[key].get(agent)}
        return infos.get(agent)
