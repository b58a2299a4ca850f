"""Drives PettingZoo's AEC API, in which agents take turns."""

import traceback
from collections.abc import Mapping
from typing import Any

import pettingzoo
from numpy.typing import NDArray
from pettingzoo.utils import wrappers

from league.errors import GameError, InputError
from league.games.adapters.farama.environments import RunningEnvironment
from league.games.adapters.farama.results import flag, number
from league.games.adapters.farama.rewards import RewardReader
from league.games.adapters.farama.spaces import Conventions, Notes

_DEAD_STEP = (
    "Begin step() with: if self.terminations[agent] or self.truncations[agent]: return self._was_dead_step(action)"
)
_SET_BY_RESET = ("agents", "agent_selection", "_cumulative_rewards", "terminations", "truncations", "infos")
_CHECKING_WRAPPERS = (
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.ClipOutOfBoundsWrapper,
    wrappers.OrderEnforcingWrapper,
    wrappers.TerminateIllegalWrapper,
)


def _inside_checks(env: Any) -> Any:
    """Return the environment inside PettingZoo's checking wrappers, from which to read agents, rewards and endings.

    Those wrappers only forward such attributes, and forwarding takes a fifth of a move in a board game. Any other
    wrapper, a subclass included, may have values of its own.
    """
    while type(env) in _CHECKING_WRAPPERS:
        env = env.env
    return env


class AECEnvironment(RunningEnvironment):
    """A PettingZoo AEC environment, in which agents take turns."""

    def __init__(self, env: Any, action_repeat: int, conventions: Conventions, notes: Notes) -> None:
        if action_repeat > 1:
            raise InputError("action_repeat needs a Gymnasium or Parallel environment, and this one takes turns.")
        super().__init__(env, action_repeat, conventions, notes)
        self._inner = _inside_checks(env)
        self._rewards = RewardReader(self._inner, notes.warn)
        self._has_own_last = type(env).last is not pettingzoo.AECEnv.last
        self._needed = [] if self._has_own_last else list(_SET_BY_RESET)

    def _reset(self, seed: int) -> None:
        self._unpaid = [0.0] * len(self._agents)
        self._since_move = [0.0] * len(self._agents)
        self._present: set[Any] = set()
        self._pay(self._rewards.paid_by_reset(lambda: self.env.reset(seed=seed)))
        self._needed = [name for name in self._needed if not hasattr(self.env, name)]
        if self._needed:
            raise GameError(f"reset() should set self.{' and self.'.join(self._needed)}, as PettingZoo's API has it.")
        self._advance()

    def play(self, action: Any) -> list[float]:
        assert self.seat is not None
        self._step(self._agents[self.seat], action)
        self._advance()
        paid = self._unpaid
        self._unpaid = [0.0] * len(self._agents)
        return paid

    def look(self, seat: int) -> NDArray[Any]:
        if self.seat not in (None, seat) and self._agents[seat] in self.env.agents:
            self._keep(seat, self.env.observe(self._agents[seat]))
        return super().look(seat)

    def cut_short(self) -> None:
        for agent in self.env.agents:
            seat = self._seats[agent]
            terminated = bool(self.env.terminations.get(agent))
            if seat != self.seat and not terminated:
                self._keep(seat, self.env.observe(agent))
            self.infos[seat] = self.env.infos.get(agent)
            self._finish(seat, terminated)
        self.seat = None

    def _step(self, mover: Any, action: Any) -> None:
        self._forget()
        self._since_move[self._seats[mover]] = 0.0
        self._pay(self._rewards.paid_by_step(mover, lambda: self.env.step(action)))

    def _pay(self, rewards: Mapping[Any, float]) -> None:
        for agent, reward in rewards.items():
            seat = self._seat_of(agent, "A reward")
            self._unpaid[seat] += reward
            self._since_move[seat] += reward

    def _advance(self) -> None:
        """Retire finished agents until an agent has a move to make, or the game ends."""
        self.seat = None
        while self._note_departures():
            agent = self._inner.agent_selection
            seat = self._seat_of(agent, "agent_selection")
            if agent not in self._present:
                raise GameError(f"agent_selection is {agent}, which has left `agents`. Select one that is still there.")
            observation, reward, terminated, truncated, self.infos[seat] = self._last(agent)
            if self._has_own_last and number(reward) != getattr(self.env, "_cumulative_rewards", {}).get(agent, 0):
                self._pay({agent: number(reward) - self._since_move[seat]})  # a custom last() overrides the dicts
            terminated = flag(terminated, "A termination")
            truncated = flag(truncated, "A truncation")
            if not (terminated or truncated):
                self.seat = seat
                self.seen[seat] = observation
                self.terminated.discard(seat)  # It may have respawned.
                return
            self._keep(seat, observation)
            self._finish(seat, terminated)
            self._retire(agent)

    def _last(self, agent: Any) -> Any:
        """Return the environment's `last()` for the selected agent."""
        if self._has_own_last:
            return self.env.last()
        observation = self.env.observe(agent)  # through the wrappers, since one of them keeps the action mask
        return observation, *pettingzoo.AECEnv.last(self._inner, observe=False)[1:]

    def _retire(self, agent: Any) -> None:
        """Give a finished agent the final step(None) that PettingZoo's API requires."""
        try:
            self._step(agent, None)
        except GameError:
            raise
        except Exception as error:
            fix = _DEAD_STEP
            if any(frame.name == "_was_dead_step" for frame in traceback.extract_tb(error.__traceback__)):
                fix = "_was_dead_step needs `agents` as a list, and an entry for each agent in `rewards` and its kin."
            raise GameError(
                f"{agent} has finished, so PettingZoo's API gives it one step(None), which raised {error!r}. {fix}"
            ) from None
        self._present.discard(agent)
        if agent in self.env.agents and (self.env.terminations.get(agent) or self.env.truncations.get(agent)):
            raise GameError(f"{agent} has finished, but step(None) does not remove it from `agents`. {_DEAD_STEP}")

    def _note_departures(self) -> bool:
        """Finish the agents that left `agents` without a step(None), and return whether any agent remains."""
        present = set(self._inner.agents)
        for agent in self._present - present:
            seat = self._seats[agent]
            cut = self.env.truncations.get(agent) and not self.env.terminations.get(agent)
            if cut:
                self._keep(seat, self.env.observe(agent))
            self.infos[seat] = self.env.infos.get(agent)
            self._finish(seat, not cut)
        self._present = present
        return bool(present)

    def _keep(self, seat: int, observation: Any) -> None:
        """Store an observation unless it is None, which an agent that is not to move may be given."""
        if observation is not None:
            self.seen[seat] = observation
