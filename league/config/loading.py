"""Settings from what a user gives: a TOML file, `--set` and flags, each laid over the one before."""

import contextlib
import re
import tomllib
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import charset_normalizer
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from league.config.settings import LearnerSettings, Settings
from league.errors import InputError, suggestion
from league.games.registry import make_game

MAX_FILE_BYTES = 1 << 20
_LEARNER = "learner."
L = TypeVar("L", bound=LearnerSettings)


def fields(model: type[BaseModel] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield every setting of a model, with its dotted key."""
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
    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16"], threshold=1).best()
    if text is None:
        line = content.decode(errors="replace").partition("\N{REPLACEMENT CHARACTER}")[0].count("\n") + 1
        raise InputError(f"{path} is not UTF-8 at line {line}. Save it as UTF-8.")
    try:
        return flattened(tomllib.loads("\n".join(re.split(r"\r\n?", str(text)))))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def parse_assignment(text: str) -> tuple[str, Any]:
    """Read `section.key=value`. The value is TOML, but text needs no quotes and a list needs no brackets."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes section.key=value, as in learner.entropy=0.05, not '{text}'.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        parsed = value
    field = dict(fields()).get(key)
    if field and field.annotation is str and not isinstance(parsed, str):
        parsed = value
    if field and typing.get_origin(field.annotation) is list and isinstance(parsed, str) and key != "league.mains":
        items = re.split(r",(?![^(]*\))", parsed.removeprefix("[").removesuffix("]"))  # not among parameters
        parsed = [item.strip() for item in items if item.strip()]
    return key, parsed


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge layers of settings, of which later ones win. A budget replaces an earlier one, whatever their units."""
    values: dict[str, Any] = {}
    for layer in map(flattened, layers):
        given = {key: value for key, value in layer.items() if value is not None}
        if any(key.startswith("budget.") for key in given):
            values = {key: value for key, value in values.items() if not key.startswith("budget.")}
        values |= given
    return values


def validated(values: Mapping[str, Any]) -> Settings:
    """Check settings that are given by dotted key. Those that an algorithm adds are left for `learner_settings`."""
    known = dict(fields())
    nested: dict[str, Any] = {}
    for key, value in values.items():
        if key not in known and not key.startswith(_LEARNER):
            raise _unknown(key, known)
        section, dot, name = key.partition(".")
        place = nested.setdefault(section, {}) if dot else nested
        place[name or key] = _converted(value, known.get(key))
    if "game" not in nested:
        raise InputError("Name a game to train, as in --game go9.")
    if not isinstance(nested["game"], str):
        make_game(nested["game"])  # which raises an error that says how to name one
    with _explaining_errors():
        return Settings.model_validate(nested)


def learner_settings(kind: type[L], values: Mapping[str, Any], prefix: str = _LEARNER) -> L:
    """Check the `learner` section against an algorithm's own class of settings. Errors name keys with `prefix`."""
    for name in values.keys() - kind.model_fields.keys():
        raise _unknown(prefix + name, dict(fields()) | dict(fields(kind, prefix)), " for this algorithm")
    with _explaining_errors(prefix):
        return kind.model_validate({name: _converted(each, kind.model_fields[name]) for name, each in values.items()})


def _converted(value: Any, field: FieldInfo | None) -> Any:
    """Let pydantic read text such as `.5`, and take 1e6 for a whole number. A value that it cannot read is kept."""
    if field and field.annotation and isinstance(value, str | float):
        with contextlib.suppress(ValidationError):
            return TypeAdapter(field.annotation).validate_python(value)
    return value


def _unknown(key: str, known: Mapping[str, FieldInfo], scope: str = "") -> InputError:
    same_name = [other for other in known if other.rpartition(".")[2] == key.rpartition(".")[2]]
    hint = f" Did you mean {' or '.join(same_name)}?" if same_name else suggestion(key, known)
    return InputError(f"Unknown setting '{key}'{scope}.{hint or ' `league settings` lists them.'}")


@contextlib.contextmanager
def _explaining_errors(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        key = (prefix + ".".join(part for part in first["loc"] if isinstance(part, str))).rstrip(".")
        if first["type"] == "value_error":
            raise InputError(f"Bad {key or 'settings'}: {first['ctx']['error']}.") from None
        if first["type"] == "missing":
            raise InputError(f"{key} has no default. Give it with --set {key}=VALUE.") from None
        raise InputError(f"{key} {first['msg'].removeprefix('Input ')}, not {first['input']!r}.") from None
