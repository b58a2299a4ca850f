"""Lists and loads the environments that are registered with PettingZoo and Gymnasium."""

import contextlib
import functools
import importlib
import importlib.util
import re
import warnings
from typing import Any

import gymnasium
import pettingzoo

from league.errors import InputError, suggestion
from league.factories import blaming, join_parameters, load_module
from league.games.adapters.farama.game import EnvironmentGame, Options
from league.games.declarations import Declarations
from league.games.protocol import GameSpec

# Packages that register their environments when they are imported, by a pattern for those environments' names.
_PLUGINS = {"pettingzoo": {"mpe2": r"mpe.*|simple(_.*|-v\d+)?"}, "gym": {"ale_py": r"ALE/.*|.*NoFrameskip.*"}}
_CLASSIC_BOARDS = ("chess", "connect_four", "go", "tictactoe")
_CLASSIC_NOT_ZERO_SUM = ("gin_rummy", "hanabi")


def names(library: str) -> list[str]:
    """Return a library's registered names, including the names that installed plugins register."""
    for plugin in _PLUGINS[library]:
        if importlib.util.find_spec(plugin):
            importlib.import_module(plugin)
    return _registered(library)


def matches(library: str, name: str) -> list[str]:
    """Return the registered names that `name` equals or abbreviates, with the newest version last."""
    name = re.sub(r"_v(\d+)$", r"-v\1", name)
    if name.startswith("MinAtar/") and not any(each.startswith("MinAtar/") for each in _registered(library)):
        _register_minatar()
    known = _registered(library)
    if name not in known:
        known = names(library)
    found = [each for each in known if name in _short_forms(each)]
    return [name] if name in known else sorted(found, key=lambda each: ("/" not in each, len(each), each))


def load(library: str, name: str, parameters: dict[str, Any], stored: GameSpec | None) -> EnvironmentGame:
    """Make a game from a registered environment.

    `name` may be `module:name`, as for `gymnasium.make`: importing the module registers the environment.
    """
    source, _, name = name.rpartition(":")
    if source:
        load_module(source)
    if not (found := matches(library, name)):
        for plugin, pattern in _PLUGINS[library].items():
            if re.fullmatch(pattern, name) and not importlib.util.find_spec(plugin):
                raise InputError(
                    f"{name} needs a package that is not installed: pip install {plugin.replace('_', '-')}"
                )
        hint = suggestion(name, short_names(library)) or " `league games` lists them."
        raise InputError(f"Unknown game '{library}:{name}'.{hint}")
    name = found[-1]
    own = dict(parameters)
    options = Options.take_from(own)
    declared = Declarations.take_from(own)
    if library == "gym":
        create = functools.partial(gymnasium.make, name, disable_env_checker=True)
    else:
        # The Parallel form steps once for all its agents. The classic games are written to take turns.
        classic = name.removeprefix("classic/").rpartition("-")[0] if name.startswith("classic/") else None
        kind = "parallel" if name in pettingzoo.parallel_registry and not classic else "aec"
        create = functools.partial(pettingzoo.make, kind, name)
        if classic:
            known = {
                "zero_sum": classic not in _CLASSIC_NOT_ZERO_SUM,
                "hidden_information": classic not in _CLASSIC_BOARDS,
                "axes": "hwc",
            }
            declared = declared.over(known)

    def make(**more: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):  # the warnings are meant for the environment's authors
            return create(**own | more)

    full_name = join_parameters(":".join(filter(None, (library, source, name))), parameters)
    with blaming(full_name):
        try:
            first = make()
        except Exception as error:
            raise _explained(error, library, name) from error
        return EnvironmentGame(full_name, first, make, options, declared, stored)


def short_names(library: str) -> set[str]:
    """Return every accepted spelling of a library's names, for suggestions."""
    return {form for name in names(library) for form in _short_forms(name)}


def _register_minatar() -> None:
    """MinAtar registers its games only when it is asked to."""
    if not importlib.util.find_spec("minatar"):
        raise InputError("MinAtar's games need a package that is not installed: pip install minatar")
    importlib.import_module("minatar.gym").register_envs()


def _registered(library: str) -> list[str]:
    return sorted(gymnasium.registry if library == "gym" else {*pettingzoo.aec_registry, *pettingzoo.parallel_registry})


def _short_forms(name: str) -> set[str]:
    """Return a name's spellings: `classic/go-v6` may omit its family, its version or both."""
    return {form for each in (name, name.rpartition("/")[2]) for form in (each, re.sub(r"-v\d+$", "", each))}


def _explained(error: Exception, library: str, name: str) -> InputError:
    """Turn a failure to make an environment into a one-line error, naming any package to install."""
    missing = error if isinstance(error, ImportError) else error.__cause__
    if library == "pettingzoo" and isinstance(missing, ImportError):
        extra = f"'pettingzoo[{name.partition('/')[0]}]'"
        return InputError(f"{name} needs a package that is not installed ({missing}): pip install {extra}")
    with contextlib.suppress(IndexError):
        return InputError(f"Cannot make {library}:{name}: {str(error).strip().splitlines()[0]}")
    return InputError(f"Cannot make {library}:{name}: {error!r}")
