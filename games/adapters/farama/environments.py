"""The base class of a running environment, and its subclass for Gymnasium."""

import copy
import dataclasses
import inspect
import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.errors import GameError, InputError
from league.games.adapters.farama.actions import actions_by_seat
from league.games.adapters.farama.atari import keep_rom_loaded
from league.games.adapters.farama.results import flag, from_reset, from_step, number
from league.games.adapters.farama.spaces import Conventions, Notes, SeatSpaces, check_is_space
from league.games.protocol import Flags


class RunningEnvironment(ABC):
    """One Gymnasium or PettingZoo environment, presented as a game in which one seat moves at a time.

    Each subclass drives one of the libraries' three APIs. `env` is the library's own object.
    """

    seat: int | None  # to move; None once the game is over
    seen: dict[int, Any]  # each seat's newest observation
    infos: dict[int, Any]
    truncated: set[int]  # the seats that have been cut short
    terminated: set[int]  # the seats that are out of the game by its rules

    def __init__(self, env: Any, action_repeat: int, conventions: Conventions, notes: Notes) -> None:
        self.env = env
        self._repeat = action_repeat
        self._notes = notes
        self._mask_method = conventions.mask_method(env, has_agents=not isinstance(self, GymnasiumEnvironment))
        if self._mask_method and not conventions.mask_form:  # SB3's mask methods always use the "parts" form
            conventions = dataclasses.replace(conventions, mask_form="parts")
        self._conventions = conventions
        parameters = inspect.signature(env.reset).parameters
        if "seed" not in parameters and all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
            raise InputError("its reset() takes no seed. Write reset(self, seed=None, options=None).")
        declared = self._declared_spaces()
        self._agents, self._own_spaces = list(declared), list(declared.values())
        self.names = tuple(map(str, self._agents))
        self._seats = {agent: seat for seat, agent in enumerate(self._agents)}
        for agent, (observation, action) in declared.items():
            check_is_space(observation, f"{agent}'s observation_space")
            check_is_space(action, f"{agent}'s action_space")
        action_spaces = {str(agent): action for agent, (_, action) in declared.items()}
        actions = actions_by_seat(action_spaces, conventions.most_listed, conventions.mask_form, conventions.warn)
        self.spaces = [
            SeatSpaces(str(agent), observation, own, conventions)
            for (agent, (observation, _)), own in zip(declared.items(), actions, strict=True)
        ]

    def agent(self, seat: int) -> Any:
        return self._agents[seat]

    def constants(self) -> list[Any]:
        """Return what a copy may share with this environment. Spaces are slow to copy."""
        return [self._notes, self._conventions, self.spaces, self._own_spaces, *itertools.chain(*self._own_spaces)]

    def reset(self, seed: int) -> None:
        """Start a new game from this seed."""
        self.seen = {}
        self.infos = {}
        self.truncated = set()
        self.terminated = set()
        self._forget()
        self._reset(seed)

    def _forget(self) -> None:
        """Empty the caches, which are valid until the environment's next step."""
        self._allowed: dict[int, Flags] = {}
        self._state: NDArray[Any] | None = None

    @abstractmethod
    def _reset(self, seed: int) -> None: ...

    @abstractmethod
    def play(self, action: Any) -> list[float]:
        """Play an action, in the environment's own form, for the seat to move. Return each seat's reward."""

    @abstractmethod
    def cut_short(self) -> None:
        """End the game now, as a truncation for every seat that is still in it."""

    def look(self, seat: int) -> NDArray[Any]:
        """Return a seat's newest observation as an array, or zeros if the seat has not joined yet."""
        own = self.spaces[seat]
        return own.array(self.seen[seat]) if seat in self.seen else np.zeros(own.shape)

    def state(self, is_own: bool) -> NDArray[Any]:
        """Return the environment's own `state()` as a flat vector, or else every seat's observation, end to end."""
        if self._state is None:
            parts = [self.env.state()] if is_own else map(self.look, range(len(self.spaces)))
            self._state = np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)
        return self._state

    def allowed(self, seat: int) -> Flags:
        """Return a flag for each legal action of a seat that is to move."""
        if seat not in self._allowed:
            self._allowed[seat] = self.spaces[seat].allowed(self.given_mask(seat))
        return self._allowed[seat]

    def given_mask(self, seat: int) -> Any:
        """Return a seat's action mask in the environment's own form, or None if there is no mask.

        The observation is searched first, then the info, then the environment's mask method.
        """
        self._notes.has_moved = True
        for place, holder in (("observation", self.seen[seat]), ("info", self.infos[seat])):
            if (key := self._conventions.mask_key(holder)) and holder[key] is not None:
                self._notes.mask_source = f"{place}[{key!r}]"
                return holder[key]
        if not self._mask_method:
            return None
        name, method, takes_agent = self._mask_method
        agent = self._agents[seat]
        self._notes.mask_source = f"{name}()"
        mask = method(agent) if takes_agent else method()
        return mask[agent] if isinstance(mask, Mapping) and agent in mask and len(self._agents) > 1 else mask

    def _declared_spaces(self) -> dict[Any, tuple[Any, Any]]:
        """Return each agent's observation space and action space."""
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
        """Record that a seat was terminated or truncated.

        A truncated seat's last observation is copied, because the environment may go on writing to the array.
        """
        if terminated:
            self.truncated.discard(seat)  # the seat may have been truncated before it respawned
            self.terminated.add(seat)
        else:
            self.truncated.add(seat)
            if seat in self.seen:
                self.seen[seat] = copy.deepcopy(self.seen[seat])


class GymnasiumEnvironment(RunningEnvironment):
    """A Gymnasium environment, as a game with one seat."""

    def __init__(self, env: Any, action_repeat: int, conventions: Conventions, notes: Notes) -> None:
        super().__init__(env, action_repeat, conventions, notes)
        keep_rom_loaded(env.unwrapped)

    def _reset(self, seed: int) -> None:
        self.seat = 0
        self.seen[0], self.infos[0] = from_reset(self.env.reset(seed=seed))

    def play(self, action: Any) -> list[float]:
        total = 0.0
        self._forget()
        for _ in range(self._repeat):
            self.seen[0], reward, terminated, truncated, self.infos[0] = from_step(self.env.step(action))
            total += number(reward)
            terminated = flag(terminated, "`terminated`")
            truncated = flag(truncated, "`truncated`")
            if terminated or truncated:
                self.seat = None
                self.truncated = set() if terminated else {0}
                break
        return [total]

    def cut_short(self) -> None:
        self.seat = None
        self.truncated = {0}

    def _declared_spaces(self) -> dict[Any, tuple[Any, Any]]:
        if any(base.__name__ == "MultiAgentEnv" for base in type(self.env.unwrapped).__mro__):
            raise InputError("it is an RLlib MultiAgentEnv. Subclass pettingzoo.ParallelEnv, whose step() is the same.")
        return {"player": (getattr(self.env, "observation_space", None), getattr(self.env, "action_space", None))}
