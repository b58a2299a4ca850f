"""A user's own code, named as `module:factory` or `file.py:factory`, with optional `(key=value, ...)`."""

import ast
import contextlib
import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from league.errors import InputError, LeagueError, suggestion

_PARAMETER = re.compile(r"\s*(\w+)\s*=\s*((?:'[^']*'|\"[^\"]*\"|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}|[^,])*)(?:,|$)")


def split_parameters(text: str) -> tuple[str, dict[str, Any]]:
    """`name(key=value, ...)`. A value is a Python literal, true or false, or else text. Nothing is evaluated."""
    match = re.fullmatch(r"(.*?)\s*\(((?:\s*\w+\s*=.*)?)\)", text.strip(), re.DOTALL)
    name, rest = match.groups() if match else (text.strip(), "")
    if re.search(r"[()][^:]*$", name):  # brackets before a colon are part of a path
        raise InputError(f"Cannot read '{text}'. Parameters are written as name(key=value, key=value).")
    parameters = {}
    while rest.strip():
        if not (pair := _PARAMETER.match(rest)):
            raise InputError(f"Cannot read '{rest.strip()}' in '{text}'. Parameters are written as key=value.")
        key, value, rest = pair[1], pair[2].strip(), rest[pair.end() :]
        try:
            parameters[key] = ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError, RecursionError):
            parameters[key] = {"true": True, "false": False}.get(value, value)
    return name, parameters


def join_parameters(name: str, parameters: dict[str, Any]) -> str:
    pairs = ",".join(f"{key}={value!r}" for key, value in sorted(parameters.items()))
    return f"{name}({pairs})" if pairs else name


def short_name(text: str) -> str:
    """What stays the same when a file moves or a parameter changes."""
    return without_parameters(text).rpartition(":")[2]


def without_parameters(text: str) -> str:
    return re.split(r"\(\s*(?:\w+\s*=|\)$)", text)[0].strip()


def load_factory(name: str) -> Any:
    """The current folder, or the file's, is searched after the installed packages, so it can shadow none of them."""
    source, _, attribute = name.rpartition(":")
    if not source or not attribute.isidentifier():
        raise InputError(f"'{name}' should be module:factory or file.py:factory.")
    with blaming(name):
        module = _import_file(Path(source).expanduser()) if source.endswith(".py") else _import_module(source)
    if not callable(factory := getattr(module, attribute, None)):
        raise InputError(f"{source} has no function or class '{attribute}'.{suggestion(attribute, dir(module))}")
    return factory


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn an exception in a user's code into an InputError that shows their part of the traceback."""
    try:
        yield
    except LeagueError as error:
        raise InputError(str(error)) from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [number for number, frame in enumerate(frames) if _is_ours(frame.filename)]
        theirs = "".join(traceback.format_list(frames[ours[-1] + 1 :] or frames[-1:]))
        raise InputError(f"{name} raised an exception:\n{theirs}{type(error).__name__}: {error}") from error


def _is_ours(filename: str) -> bool:
    files = (
        getattr(module, "__file__", "") for name, module in list(sys.modules.items()) if name.startswith("league.")
    )
    return filename.startswith("<frozen importlib") or filename in files


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import_module(name: str) -> ModuleType:
    _search(Path.cwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise InputError(f"There is no module '{name}', installed or in the current folder.") from None


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    path = path.resolve()
    name = "_league_" + re.sub(r"\W", "_", str(path))
    if name not in sys.modules:
        _search(path.parent)
        specification = importlib.util.spec_from_file_location(name, path)
        assert specification and specification.loader
        sys.modules[name] = module = importlib.util.module_from_spec(specification)
        try:
            specification.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
