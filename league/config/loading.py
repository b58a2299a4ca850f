"""Settings from what a user gives: a TOML file, `--set` and flags, each laid over the one before."""

import codecs
import json
import re
import shlex
import tomllib
import typing
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from league.config.settings import Settings
from league.errors import InputError, suggestion
from league.eval.opponents import runs_users_code
from league.factories import short_name, without_parameters
from league.games.registry import is_users_own, make_game

MAX_FILE_BYTES = 1 << 20
_FIXED_FOR_A_RUN = (
    "game",
    "seed",
    "network.width",
    "network.blocks",
    "network.core",
    "network.core_size",
    "network.symmetric",
    "network.factory",
    "learner.optimiser",
)
_MAY_NAME_CODE = {"game": "--game", "network.factory": "--network", "evaluation.game": "--set"}


def fields(model: type[BaseModel] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, by its dotted key."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over 1 MB, too large for a settings file.")
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path} is not UTF-8 at line {line}. Save it as UTF-8.") from None
    try:
        return flattened(tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def parse_assignment(text: str) -> tuple[str, Any]:
    """`section.key=value`. The value is TOML, but text needs no quotes and a list no brackets."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes section.key=value, as in learner.entropy=0.05, not '{text}'.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        try:
            parsed = float(value)  # such as .5, which TOML refuses
        except ValueError:
            parsed = value
    field = dict(fields()).get(key)
    if field and field.annotation is str and not isinstance(parsed, str):
        parsed = value
    if field and typing.get_origin(field.annotation) is list and isinstance(parsed, str) and key != "league.mains":
        items = re.split(r",(?![^(]*\))", parsed.removeprefix("[").removesuffix("]"))  # not among parameters
        parsed = [item.strip() for item in items if item.strip()]
    return key, parsed


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. A budget in one replaces the budget before it, whatever their units."""
    values: dict[str, Any] = {}
    for layer in map(flattened, layers):
        given = {key: value for key, value in layer.items() if value is not None}
        if any(key.startswith("budget.") for key in given):
            values = {key: value for key, value in values.items() if not key.startswith("budget.")}
        values |= given
    return values


def validated(values: Mapping[str, Any]) -> Settings:
    known = dict(fields())
    nested: dict[str, Any] = {}
    for key, value in values.items():
        if key not in known:
            same_name = [other for other in known if other.rpartition(".")[2] == key.rpartition(".")[2]]
            hint = f" Did you mean {' or '.join(same_name)}?" if same_name else suggestion(key, known)
            raise InputError(f"Unknown setting '{key}'.{hint or ' They are listed in docs/settings.md.'}")
        section, _, name = key.rpartition(".")
        whole = isinstance(value, float) and value.is_integer() and known[key].annotation in (int, int | None)
        (nested.setdefault(section, {}) if section else nested)[name] = int(value) if whole else value
    if "game" not in nested:
        raise InputError("Name a game to train, as in --game go9.")
    if not isinstance(nested["game"], str):
        make_game(nested["game"])  # which says how to name one
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        if first["type"] == "value_error":
            raise InputError(f"Bad {key or 'settings'}: {first['ctx']['error']}.") from None
        raise InputError(f"{key} {first['msg'].removeprefix('Input ')}, not {first['input']!r}.") from None


def check_resumable(stored: Settings, new: Settings) -> None:
    """A user's own file may have moved."""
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
    """A run may come from anyone, so the code and commands that it names run only if the user names them.

    `used` is the keys that matter here, if not all do.
    """
    values = {key: each for key, each in flattened(stored.model_dump()).items() if used is None or key in used}
    for key, flag in _MAY_NAME_CODE.items():
        if values.get(key) and (flag == "--network" or is_users_own(values[key])) and key not in given:
            raise ask_to_name(run, flag, f"{key}={values[key]}" if flag == "--set" else values[key])
    for key in ("evaluation.opponents", "league.guests"):
        if any(map(runs_users_code, values.get(key, []))) and key not in given:
            raise ask_to_name(run, "--set", f"{key}={json.dumps(values[key])}")


def check_same_code(stored: Settings, own: Mapping[str, Any], run: str) -> None:
    """What a remote worker names must be what its run does, wherever the files are."""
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
