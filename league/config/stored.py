"""Checks on settings that come from a stored run, or from a run on another machine.

Such a run may be anyone's, so the code and commands that it names are run only if the user names them too.
"""

import json
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from league.config.loading import flattened
from league.config.settings import Settings
from league.errors import InputError
from league.factories import short_name, without_parameters
from league.games.registry import is_users_own

_FIXED_FOR_A_RUN = (
    "game",
    "algorithm",
    "seed",
    "network.factory",
    "network.width",
    "network.blocks",
    "network.core",
    "network.core_size",
    "network.symmetric",
    "network.critic",
    "network.action_values",
    "network.version",
    "network.model",
    "network.heads",
    "network.twins",
    "learner.optimiser",
)
_MAY_NAME_CODE = {  # each with the flag that gives it
    "game": "--game",
    "algorithm": "--algorithm",
    "network.factory": "--network",
    "evaluation.game": "--set",
    "league.matchmaker": "--set",
}
_LISTS_OF_PLAYERS = ("evaluation.opponents", "league.guests")
# The kinds of player that take an argument and run no code of the user's
_BUILT_IN_PLAYERS = ("mcts", "gnugo", "pretrained", "roshambo")


def player_runs_code(name: str) -> bool:
    """Return whether a player's name is a command to run, or a bot to import."""
    return name.startswith("gtp:") or names_a_bot(name)


def names_a_bot(name: str) -> bool:
    source, _, factory = without_parameters(name).rpartition(":")
    return bool(source) and source not in _BUILT_IN_PLAYERS and factory.isidentifier()


def check_resumable(stored: Settings, new: Settings) -> None:
    """Refuse a change to what is fixed for a run's whole life. A user's own file may have moved."""
    before, after = flattened(stored.model_dump()), flattened(new.model_dump())
    for key in _FIXED_FOR_A_RUN:
        old, now = (_without_file(values[key]) if key in _MAY_NAME_CODE else values[key] for values in (before, after))
        if old != now:
            raise InputError(
                f"This run has {key} = {before[key] or 'none'}, which cannot change to {after[key]} on --resume."
            )


def check_code_is_named(
    stored: Settings, given: Mapping[str, Any], run: Path | str, used: Collection[str] | None = None
) -> None:
    """Refuse code that the run names and the user has not. `used` is the keys that matter here, if not all do."""
    values = flattened(stored.model_dump())
    values = {key: each for key, each in values.items() if key not in given and (used is None or key in used)}
    for key, flag in _MAY_NAME_CODE.items():
        name = values.get(key, "")
        if is_users_own(name) if key.endswith("game") else ":" in name:
            raise ask_to_name(run, flag, f"{key}={name}" if flag == "--set" else name)
    for name in (each for each in values.get("trackers", []) if ":" in each):
        raise ask_to_name(run, "--tracker", name)
    for key in _LISTS_OF_PLAYERS:
        if any(map(player_runs_code, values.get(key, []))):
            raise ask_to_name(run, "--set", f"{key}={json.dumps(values[key])}")


def check_same_code(stored: Settings, own: Mapping[str, Any], run: str) -> None:
    """Refuse a remote worker that names other code than its run does. The files may lie in other places."""
    values = flattened(stored.model_dump())
    for key, value in own.items():
        pair = [each if isinstance(each, list) else [each] for each in (values[key], value)]
        if len({tuple(map(_without_file, each)) for each in pair}) > 1:
            raise InputError(f"{run} has {key} = {values[key] or 'none'}, and not {value}.")


def ask_to_name(path: Path | str, flag: str, value: str) -> InputError:
    argument = f"{flag} {shlex.quote(value)}"
    return InputError(
        f"{path} needs code from outside league, which runs only when you name it. If you trust it, add {argument}"
    )


def _without_file(name: str) -> str:
    return short_name(name) + name.removeprefix(without_parameters(name)) if is_users_own(name) else name
