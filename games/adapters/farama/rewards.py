"""What each step of an AEC environment paid, read from both of its reward dicts.

PettingZoo wants a step's rewards in `rewards`, and their sums since each agent last moved in `_cumulative_rewards`.
Environments forget to clear the first, to zero the second or to add one to the other, so neither can be read alone.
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
    """Stands in for a dict's entry during one step, as an equal number, and follows it through sums.

    The values alone cannot tell a reward of 1 that was paid twice from one that was never cleared.
    """

    entry: object
    plain: Any  # the value in the environment's own type

    @staticmethod
    def of(value: Any, entry: object) -> "_Traced":
        traced = _TracedInt(value) if isinstance(value, int | np.integer) else _TracedFloat(number(value))
        traced.plain, traced.entry = value, entry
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
    """One agent's value in one dict, around a step."""

    before: float = 0.0
    after: float = 0.0
    kept: bool = False  # the step left the old value or added to it, and did not replace it

    @property
    def gain(self) -> float:
        return self.after - self.before if self.kept else self.after


_ABSENT = _Entry()


class Books:
    def __init__(self, env: Any, warn: Callable[[str], None]) -> None:
        self._env, self._warn = env, warn
        # The agents whose entry in `rewards` was counted but not accumulated, and whether it was set out of turn.
        self._unaccumulated: dict[Any, bool] = {}
        self._writes_sums = False  # the environment has paid into `_cumulative_rewards` alone

    def paid_by_reset(self, reset: Callable[[], None]) -> dict[Any, float]:
        self._unaccumulated = {}
        return {agent: entry.gain for agent, entry in self._entries_around(reset)[1].items()}

    def paid_by_step(self, mover: Any, step: Callable[[], None]) -> dict[Any, float]:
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
        """What the step added to the agent's sum. One that it replaced was zeroed and paid, or else computed anew."""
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
        """After a step that added to no sum, what it wrote to `rewards` counts, and what it left there does not."""
        is_copy = all(entry.after == entry.before for entry in rewards.values()) and rewards.keys() - {mover}
        if is_copy and not self._unaccumulated:  # of rewards that were accumulated earlier
            return {}
        paid = {agent: entry.gain for agent, entry in rewards.items() if entry.gain}
        for agent in paid:
            self._unaccumulated[agent] = agent != mover
            self._warn(_NEVER_ADDED)
        return paid

    def _accumulated(self, agent: Any, mover: Any, reward: _Entry, total: _Entry, added: float) -> float:
        """One agent's pay, from a step that added to some agent's sum."""
        was_counted, out_of_turn = agent in self._unaccumulated, self._unaccumulated.pop(agent, False)
        if not math.isfinite(reward.after + total.after):
            return reward.after + total.after  # for the checks to name
        if not added:  # its sum was zeroed afterwards
            return reward.gain
        if not reward.after:
            self._writes_sums = True
            return added - reward.before * was_counted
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
        """The entries of `rewards`, and of `_cumulative_rewards`, that are not zero both before and after the call."""
        stand_ins = [_trace(book) for book in self._books()]
        call()
        return [_untrace(book, traced) for book, traced in zip(self._books(), stand_ins, strict=True)]

    def _books(self) -> list[Any]:
        return [getattr(self._env, name, None) or {} for name in ("rewards", "_cumulative_rewards")]


def _same(one: float, other: float, total: _Entry) -> bool:
    """But for the rounding of a sum that may be kept in float32."""
    return abs(one - other) <= 1e-6 * max(abs(one), abs(other), abs(total.before), abs(total.after))


def _trace(book: MutableMapping[Any, Any]) -> dict[Any, _Traced]:
    traced = {}
    for agent, value in _by_agent(book).items():
        if _amount(value):
            book[agent] = traced[agent] = _Traced.of(value, object())
    return traced


def _untrace(book: MutableMapping[Any, Any], traced: Mapping[Any, _Traced]) -> dict[Any, _Entry]:
    entries = {}
    for agent, value in _by_agent(book).items():
        if not ((after := _amount(value)) or traced):
            continue
        old, is_traced = traced.get(agent), isinstance(value, _Traced)
        if is_traced:
            book[agent] = value.plain
        kept = is_traced and old is not None and value.entry is old.entry
        if after or old is not None:
            entries[agent] = _Entry(_amount(old), after, kept)
    return entries


def _amount(value: Any) -> float:
    if type(value) is int or type(value) is float:  # this runs many times a move
        return value
    return 0.0 if value is None else number(value)


def _by_agent(book: Any) -> Mapping[Any, Any]:
    if not isinstance(book, dict | Mapping):
        raise GameError(f"`rewards` and `_cumulative_rewards` should be dicts by agent, not a {type(book).__name__}.")
    return book
