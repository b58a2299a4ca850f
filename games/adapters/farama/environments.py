"""One running environment of each of the three kinds, as a game in which one seat moves at a time."""

import copy
import dataclasses
import inspect
import reprlib
import traceback
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from numpy.typing import NDArray

from league.errors import GameError, InputError
from league.games.adapters.farama.atari import keep_rom_loaded
from league.games.adapters.farama.results import by_agent, flag, from_reset, from_step, number
from league.games.adapters.farama.rewards import Books
from league.games.adapters.farama.spaces import Conventions, Notes, SeatSpaces
from league.games.protocol import Flags

_DEAD_STEP = (
    "Begin step() with: if self.terminations[agent] or self.truncations[agent]: return self._was_dead_step(action)"
)
_SET_BY_RESET = ("agents", "agent_selection", "_cumulative_rewards", "terminations", "truncations", "infos")
_IDLE_STEPS = 10_000  # in a row, in which no agent has anything to decide


class Table(ABC):
    seat: int | None  # to move; None once the game is over
    seen: dict[int, Any]  # each seat's newest observation
    infos: dict[int, Any]
    truncated: set[int]  # the seats that have been cut short

    def __init__(self, env: Any, action_repeat: int, conventions: Conventions, notes: Notes) -> None:
        self.env, self._repeat, self._notes = env, action_repeat, notes
        self._mask_method = conventions.mask_method(env, has_agents=not isinstance(self, GymnasiumTable))
        if self._mask_method and not conventions.mask_form:  # SB3's convention has only that form
            conventions = dataclasses.replace(conventions, mask_form="parts")
        self._conventions = conventions
        parameters = inspect.signature(env.reset).parameters
        if "seed" not in parameters and all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
            raise InputError("its reset() takes no seed. Write reset(self, seed=None, options=None).")
        declared = self._declared_spaces()
        self._agents = list(declared)
        self.names = tuple(map(str, self._agents))
        self._seats = {agent: seat for seat, agent in enumerate(self._agents)}
        self.spaces = [SeatSpaces(str(agent), *own, conventions) for agent, own in declared.items()]

    def reset(self, seed: int) -> None:
        self.seen, self.infos, self.truncated = {}, {}, set()
        self._allowed: dict[int, Flags] = {}  # until the environment's next step
        self._reset(seed)

    @abstractmethod
    def _reset(self, seed: int) -> None: ...

    @abstractmethod
    def play(self, action: Any) -> list[float]:
        """Returns each seat's reward."""

    @abstractmethod
    def cut_short(self) -> None:
        """End the game now, as a truncation for every seat that is still in it."""

    def look(self, seat: int) -> NDArray[Any]:
        """Zeros for a seat that has not yet joined."""
        own = self.spaces[seat]
        return own.array(self.seen[seat]) if seat in self.seen else np.zeros(own.shape)

    def allowed(self, seat: int) -> Flags:
        """The actions of a seat that is to move."""
        if seat not in self._allowed:
            self._allowed[seat] = self.spaces[seat].allowed(self.given_mask(seat))
        return self._allowed[seat]

    def given_mask(self, seat: int) -> Any:
        """As the environment gives it, or None."""
        self._notes.has_moved = True
        for place, holder in (("observation", self.seen[seat]), ("info", self.infos[seat])):
            if (key := self._conventions.mask_key(holder)) and holder[key] is not None:
                self._notes.mask_source = f"{place}[{key!r}]"
                return holder[key]
        if not self._mask_method:
            return None
        (name, method, takes_agent), agent = self._mask_method, self._agents[seat]
        self._notes.mask_source = f"{name}()"
        mask = method(agent) if takes_agent else method()
        return mask[agent] if isinstance(mask, Mapping) and agent in mask and len(self._agents) > 1 else mask

    def _declared_spaces(self) -> dict[Any, tuple[Any, Any]]:
        """By agent: its observation space and its action space."""
        if not (agents := list(getattr(self.env, "possible_agents", []))):
            raise InputError("it lists no possible_agents, so its seats cannot be known. Set them in __init__.")
        if not (callable(self.env.observation_space) and callable(self.env.action_space)):
            raise InputError("in PettingZoo, observation_space and action_space are methods that take an agent.")
        return {agent: (self.env.observation_space(agent), self.env.action_space(agent)) for agent in agents}

    def _seat_of(self, agent: Any, where: str) -> int:
        if agent not in self._seats:
            raise GameError(f"{where} names {agent!r}, which is not among possible_agents: {self._agents}.")
        return self._seats[agent]

    def _finish(self, seat: int, terminated: bool) -> None:
        """What the seat last saw is copied, since the environment may go on writing to it."""
        if terminated:
            self.truncated.discard(seat)  # as it may have been in an earlier life
        else:
            self.truncated.add(seat)
            if seat in self.seen:
                self.seen[seat] = copy.deepcopy(self.seen[seat])


class GymnasiumTable(Table):
    def __init__(self, env: Any, action_repeat: int, conventions: Conventions, notes: Notes) -> None:
        super().__init__(env, action_repeat, conventions, notes)
        keep_rom_loaded(env.unwrapped)

    def _reset(self, seed: int) -> None:
        self.seat = 0
        self.seen[0], self.infos[0] = from_reset(self.env.reset(seed=seed))

    def play(self, action: Any) -> list[float]:
        total, self._allowed = 0.0, {}
        for _ in range(self._repeat):
            self.seen[0], reward, terminated, truncated, self.infos[0] = from_step(self.env.step(action))
            total += number(reward)
            terminated, truncated = flag(terminated, "`terminated`"), flag(truncated, "`truncated`")
            if terminated or truncated:
                self.seat, self.truncated = None, set() if terminated else {0}
                break
        return [total]

    def cut_short(self) -> None:
        self.seat, self.truncated = None, {0}

    def _declared_spaces(self) -> dict[Any, tuple[Any, Any]]:
        if any(base.__name__ == "MultiAgentEnv" for base in type(self.env.unwrapped).__mro__):
            raise InputError("it is an RLlib MultiAgentEnv. Subclass pettingzoo.ParallelEnv, whose step() is the same.")
        return {"player": (getattr(self.env, "observation_space", None), getattr(self.env, "action_space", None))}


class ParallelTable(Table):
    """An agent sits a step out if it got no observation, as in RLlib, or if its mask allows nothing."""

    def _reset(self, seed: int) -> None:
        self._ended: dict[Any, int] = {}  # by agent, for how many steps it has been listed since; -1 once it has left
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
        paid, self._unpaid = self._unpaid, [0.0] * len(self._agents)
        return paid

    def cut_short(self) -> None:
        self.truncated |= {self._seats[agent] for agent in self._live}
        self.seat = None

    def _skip_idle_steps(self) -> None:
        for _ in range(_IDLE_STEPS):
            if self._movers or not self._live:
                return
            self._step({})
        raise GameError(f"{self._live} are still in `agents`, but step() gives none of them an observation.")

    def _step(self, joint: dict[Any, Any]) -> None:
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
        """One bool, or RLlib's `__all__`, speaks for everyone who is still in the game."""
        given = {"__all__": given} if isinstance(given, bool | np.bool_) else by_agent(given, what)
        flags = {agent: flag(value, f"Each of the {what}") for agent, value in given.items()}
        return flags | dict.fromkeys(self._live, True) if flags.pop("__all__", False) else flags

    def _see(self, observations: Any, infos: Any, terminated: dict[Any, bool], truncated: dict[Any, bool]) -> None:
        observed = {agent for agent, seen in by_agent(observations, "observations").items() if seen is not None}
        listed = [self._agents[self._seat_of(agent, "`agents`")] for agent in getattr(self.env, "agents", self._agents)]
        self._allowed = {}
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
        # If nobody has a legal action, the first is asked all the same, and the checks name the fault.
        self._movers = [agent for agent in acting if self.allowed(self._seats[agent]).any()] or acting[:1]
        # The others get what Gymnasium samples under an empty mask.
        self._joint = {
            agent: self.spaces[self._seats[agent]].actions.action(0) for agent in set(acting) - set(self._movers)
        }
        self.seat = self._seats[self._movers[0]] if self._movers else None

    def _is_back(self, agent: Any, listed: list[Any], terminated: dict[Any, bool], truncated: dict[Any, bool]) -> bool:
        """Whether an agent that had finished has respawned. If so it is no longer counted as finished."""
        steps, flags = self._ended[agent], [each[agent] for each in (terminated, truncated) if agent in each]
        if agent not in listed:
            self._ended[agent] = -1
            return False
        if any(flags) or (steps >= 0 and not flags):
            self._ended[agent] += steps >= 0
            return False
        if steps == 0:
            raise GameError(
                f"{agent} finished but stayed in `agents`, and a step later is not finished, so it may or may not have "
                "respawned. Take an agent out of `agents` when it finishes, and put it back when it is to act again."
            )
        del self._ended[agent]
        self.truncated.discard(self._seats[agent])
        return True

    def _info_of(self, agent: Any, infos: Any) -> Any:
        if not isinstance(infos, Mapping):
            return None
        if (key := self._conventions.mask_key(infos)) and isinstance(infos[key], Mapping):  # nested the other way
            return {key: infos[key].get(agent)}
        return infos.get(agent)


class TurnTable(Table):
    """PettingZoo's AEC API."""

    def __init__(self, env: Any, action_repeat: int, conventions: Conventions, notes: Notes) -> None:
        if action_repeat > 1:
            raise InputError("action_repeat needs a Gymnasium or Parallel environment, and this one takes turns.")
        super().__init__(env, action_repeat, conventions, notes)
        self._books, self._has_own_last = Books(env, notes.warn), type(env).last is not pettingzoo.AECEnv.last
        self._needed = [] if self._has_own_last else list(_SET_BY_RESET)

    def _reset(self, seed: int) -> None:
        self._unpaid = [0.0] * len(self._agents)
        self._since_move = [0.0] * len(self._agents)
        self._present: set[Any] = set()
        self._pay(self._books.paid_by_reset(lambda: self.env.reset(seed=seed)))
        self._needed = [name for name in self._needed if not hasattr(self.env, name)]
        if self._needed:
            raise GameError(f"reset() should set self.{' and self.'.join(self._needed)}, as PettingZoo's API has it.")
        self._advance()

    def play(self, action: Any) -> list[float]:
        assert self.seat is not None
        self._step(self._agents[self.seat], action)
        self._advance()
        paid, self._unpaid = self._unpaid, [0.0] * len(self._agents)
        return paid

    def look(self, seat: int) -> NDArray[Any]:
        if self.seat not in (None, seat) and self._agents[seat] in self.env.agents:
            self._keep(seat, self.env.observe(self._agents[seat]))
        return super().look(seat)

    def cut_short(self) -> None:
        for agent in self.env.agents:
            seat, terminated = self._seats[agent], bool(self.env.terminations.get(agent))
            if seat != self.seat and not terminated:
                self._keep(seat, self.env.observe(agent))
            self.infos[seat] = self.env.infos.get(agent)
            self._finish(seat, terminated)
        self.seat = None

    def _step(self, mover: Any, action: Any) -> None:
        self._allowed = {}
        self._since_move[self._seats[mover]] = 0.0
        self._pay(self._books.paid_by_step(mover, lambda: self.env.step(action)))

    def _pay(self, rewards: Mapping[Any, float]) -> None:
        for agent, reward in rewards.items():
            seat = self._seat_of(agent, "A reward")
            self._unpaid[seat] += reward
            self._since_move[seat] += reward

    def _advance(self) -> None:
        """Retire the agents that have finished, up to the next that has a move to make."""
        self.seat = None
        while self._note_departures():
            agent = self.env.agent_selection
            seat = self._seat_of(agent, "agent_selection")
            if agent not in self._present:
                raise GameError(f"agent_selection is {agent}, which has left `agents`. Select one that is still there.")
            observation, reward, terminated, truncated, self.infos[seat] = self.env.last()
            if self._has_own_last and number(reward) != getattr(self.env, "_cumulative_rewards", {}).get(agent, 0):
                self._pay({agent: number(reward) - self._since_move[seat]})  # it has the last word
            terminated, truncated = flag(terminated, "A termination"), flag(truncated, "A truncation")
            if not (terminated or truncated):
                self.seat, self.seen[seat] = seat, observation
                return
            self._keep(seat, observation)
            self._finish(seat, terminated)
            self._retire(agent)

    def _retire(self, agent: Any) -> None:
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
        """Finish the agents that left `agents` without a step(None). Returns whether any agent is left."""
        present = set(self.env.agents)
        for agent in self._present - present:
            seat, cut = self._seats[agent], self.env.truncations.get(agent) and not self.env.terminations.get(agent)
            if cut:
                self._keep(seat, self.env.observe(agent))
            self.infos[seat] = self.env.infos.get(agent)
            self._finish(seat, not cut)
        self._present = present
        return bool(present)

    def _keep(self, seat: int, observation: Any) -> None:
        """An agent that is not to move may be given None."""
        if observation is not None:
            self.seen[seat] = observation


def table_kind(env: Any) -> type[Table] | None:
    kinds = {pettingzoo.ParallelEnv: ParallelTable, pettingzoo.AECEnv: TurnTable, gymnasium.Env: GymnasiumTable}
    return next((kind for base, kind in kinds.items() if isinstance(env, base)), None)
