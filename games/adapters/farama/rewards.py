"""Reads what each step of an AEC environment paid, from both of its reward dicts.

PettingZoo wants a step's rewards in `rewards`, and each agent's sum since its last move in `_cumulative_rewards`.
Environments forget to clear `rewards`, to zero the sums, or to add the rewards to the sums, so neither dict can be read
alone.
"""

import math
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, NamedTuple

import numpy as np

from league.errors import GameError
from league.games.adapters.farama.results import number

_FIX = (
    "In step(), set _cumulative_rewards[mover] = 0, call _clear_rewards(), set this step's rewards, and then call "
    "_accumulate_rewards() once."
)
_NEVER_ADDED = (
    "step() set rewards without calling _accumulate_rewards(). league counts them, but PettingZoo's last() does not."
)
_ADDED_AGAIN = (
    "step() left an earlier step's reward in `rewards` and accumulated it again, so it is paid again, as in "
    "PettingZoo's own loop. If it was meant once, call _clear_rewards() at the start of step()."
)


class _Traced:
    """A number that replaces a reward dict's entry during one step, and keeps its identity through additions.

    The identity shows whether the step kept the entry or replaced it. Values alone cannot tell a reward of 1 that was
    paid twice from a reward of 1 that was never cleared.
    """

    entry: object  # a token that identifies the original entry
    plain: Any  # the value in the environment's own type

    @staticmethod
    def of(value: Any, entry: object) -> "_Traced":
        traced = _TracedInt(value) if isinstance(value, int | np.integer) else _TracedFloat(number(value))
        traced.plain = value
        traced.entry = entry
        return traced

    def __add__(self, other: Any) -> Any:
        return _Traced.of(self.plain + getattr(other, "plain", other), self.entry)

    def __sub__(self, other: Any) -> Any:
        return _Traced.of(self.plain - getattr(other, "plain", other), self.entry)

    def __radd__(self, other: Any) -> Any:
        return other + self.plain


class _TracedInt(_Traced, int):
    pass


class _TracedFloat(_Traced, float):
    pass


class _Entry(NamedTuple):
    """One agent's value in one reward dict, before and after a step."""

    before: float = 0.0
    after: float = 0.0
    kept: bool = False  # the step left the old value or added to it, and did not replace it

    @property
    def gain(self) -> float:
        return self.after - self.before if self.kept else self.after


_ABSENT = _Entry()


class RewardReader:
    """Works out each agent's reward by comparing an AEC environment's reward dicts before and after a call."""

    def __init__(self, env: Any, warn: Callable[[str], None]) -> None:
        self._env = env
        self._warn = warn
        # The agents whose entry in `rewards` was counted but not accumulated, and whether it was set out of turn.
        self._unaccumulated: dict[Any, bool] = {}
        self._writes_sums = False  # the environment has paid into `_cumulative_rewards` alone

    def paid_by_reset(self, reset: Callable[[], None]) -> dict[Any, float]:
        """Call `reset`, and return the rewards that it put in `_cumulative_rewards`, by agent."""
        self._unaccumulated = {}
        return {agent: entry.gain for agent, entry in self._entries_around(reset)[1].items()}

    def paid_by_step(self, mover: Any, step: Callable[[], None]) -> dict[Any, float]:
        """Call `step`, and return the rewards that it paid, by agent."""
        rewards, sums = self._entries_around(step)
        if not (rewards or sums):  # as after most moves of most games
            self._unaccumulated.clear()
            return {}
        added = {agent: self._added(agent, mover, rewards.get(agent, _ABSENT), own) for agent, own in sums.items()}
        if any(added.values()):
            paid = {}
            for agent in rewards.keys() | sums.keys():
                entries = rewards.get(agent, _ABSENT), sums.get(agent, _ABSENT)
                paid[agent] = self._accumulated(agent, mover, *entries, added.get(agent, 0.0))
        else:
            paid = self._not_accumulated(mover, rewards)
        for agent in list(self._unaccumulated):
            if not rewards.get(agent, _ABSENT).after:
                del self._unaccumulated[agent]
        return paid

    def _added(self, agent: Any, mover: Any, reward: _Entry, total: _Entry) -> float:
        """Return what the step added to an agent's sum.

        A sum that the step replaced was either zeroed and then paid, or recomputed as a running total.
        """
        if total.kept or not total.before:
            return total.gain
        change = total.after - total.before
        if not total.after and (not reward.gain or (agent == mover and reward.after == reward.before)):
            return 0.0
        if self._writes_sums and not reward.after:
            if agent != mover:
                raise GameError(f"step() replaced _cumulative_rewards[{agent!r}] out of its turn. {_FIX}")
            return total.after
        if _same(total.after, reward.after, total):
            return total.after if agent == mover or change or reward.gain else 0.0
        return change if _same(change, reward.after, total) or _same(change, reward.gain, total) else total.after

    def _not_accumulated(self, mover: Any, rewards: Mapping[Any, _Entry]) -> dict[Any, float]:
        """Return the rewards of a step that added to no sum.

        Values that the step wrote to `rewards` count. Values left there by an earlier step do not.
        """
        is_copy = all(entry.after == entry.before for entry in rewards.values()) and rewards.keys() - {mover}
        if is_copy and not self._unaccumulated:  # a copy of rewards that were accumulated earlier
            return {}
        paid = {agent: entry.gain for agent, entry in rewards.items() if entry.gain}
        for agent in paid:
            self._unaccumulated[agent] = agent != mover
            self._warn(_NEVER_ADDED)
        return paid

    def _accumulated(self, agent: Any, mover: Any, reward: _Entry, total: _Entry, added: float) -> float:
        """Return one agent's reward from a step that added to some agent's sum."""
        was_counted = agent in self._unaccumulated
        out_of_turn = self._unaccumulated.pop(agent, False)
        if not math.isfinite(reward.after + total.after):
            return reward.after + total.after  # passed on, so that the checks report the NaN or infinity
        if not added:  # the agent's sum was zeroed after the reward was added
            return reward.gain
        if not reward.after:
            self._writes_sums = True
            return added - (reward.before if was_counted else 0.0)
        if not (_same(added, reward.after, total) or _same(added, reward.gain, total)):
            raise GameError(
                f"step() set rewards[{agent!r}] to {reward.after:g}, but added {added:g} to its _cumulative_rewards. "
                + _FIX
            )
        # A sum that is zeroed after accumulating looks unaccumulated too, but only ever in its agent's own turn.
        if was_counted and not reward.kept and (out_of_turn or agent == mover):
            raise GameError(
                f"step() accumulated {agent}'s reward of {reward.after:g} but not its {reward.before:g} of the step "
                f"before, so `rewards` may or may not be a running total. {_FIX}"
            )
        if was_counted or _same(added, reward.gain, total):
            return reward.gain
        self._warn(_ADDED_AGAIN)
        return reward.after

    def _entries_around(self, call: Callable[[], None]) -> list[dict[Any, _Entry]]:
        """Make the call, and return the entries of `rewards` and of `_cumulative_rewards`.

        Entries that are zero both before and after the call are left out.
        """
        stand_ins = [_trace(reward_dict) for reward_dict in self._reward_dicts()]
        call()
        return [
            _untrace(reward_dict, traced) for reward_dict, traced in zip(self._reward_dicts(), stand_ins, strict=True)
        ]

    def _reward_dicts(self) -> list[Any]:
        return [getattr(self._env, name, None) or {} for name in ("rewards", "_cumulative_rewards")]


def _same(one: float, other: float, total: _Entry) -> bool:
    """Return whether two amounts are equal, up to the rounding of a sum that may be kept in float32."""
    return abs(one - other) <= 1e-6 * max(abs(one), abs(other), abs(total.before), abs(total.after))


def _trace(reward_dict: MutableMapping[Any, Any]) -> dict[Any, _Traced]:
    """Replace each non-zero value with a traced number, and return the traced numbers by agent."""
    traced = {}
    for agent, value in _by_agent(reward_dict).items():
        if _amount(value):
            reward_dict[agent] = traced[agent] = _Traced.of(value, object())
    return traced


def _untrace(reward_dict: MutableMapping[Any, Any], traced: Mapping[Any, _Traced]) -> dict[Any, _Entry]:
    """Put plain numbers back in the dict, and return how each entry changed."""
    entries = {}
    for agent, value in _by_agent(reward_dict).items():
        if not ((after := _amount(value)) or traced):
            continue
        old = traced.get(agent)
        is_traced = isinstance(value, _Traced)
        if is_traced:
            reward_dict[agent] = value.plain
        kept = is_traced and old is not None and value.entry is old.entry
        if after or old is not None:
            entries[agent] = _Entry(_amount(old), after, kept)
    return entries


def _amount(value: Any) -> float:
    if type(value) is int or type(value) is float:  # this runs many times a move
        return value
    return 0.0 if value is None else number(value)


def _by_agent(reward_dict: Any) -> Mapping[Any, Any]:
    if not isinstance(reward_dict, dict | Mapping):
        raise GameError(
            f"`rewards` and `_cumulative_rewards` should be dicts by agent, not a {type(reward_dict).__name__}."
        )
    return reward_dict
