"""Loads a user's own code, named as `module:factory` or `file.py:factory`, with optional `(key=value, ...)`."""

import ast
import contextlib
import importlib
import importlib.util
import operator
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from league.errors import InputError, LeagueError, suggestion

OLD_GYM = "the old `gym` package, which league does not read. Write `import gymnasium as gym`, and follow its API."
_IMPORT_MACHINERY = ("importlib", "_frozen_importlib", "_frozen_importlib_external")
_TOKEN = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")|.""", re.DOTALL)  # a quoted string, or one character


def split_parameters(text: str) -> tuple[str, dict[str, Any]]:
    """Split `name(key=value, ...)` into the name and the parameters.

    A value is a Python literal, `true` or `false`, or else text. No code is evaluated.
    """
    match = re.fullmatch(r"(.*?)\s*\(((?:\s*\w+\s*=.*)?)\)", text.strip(), re.DOTALL)
    name, rest = match.groups() if match else (text.strip(), "")
    if re.search(r"[()][^:]*$", name):  # brackets before a colon are part of a path
        raise InputError(f"Cannot read '{text}'. Parameters are written as name(key=value, key=value).")
    parameters = {}
    for part in split_at_commas(rest):
        if not (pair := re.fullmatch(r"(\w+)\s*=\s*(.*)", part, re.DOTALL)):
            raise InputError(f"Cannot read '{part}' in '{text}'. Parameters are written as key=value.")
        key, value = pair.groups()
        try:
            parameters[key] = ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError, RecursionError):
            parameters[key] = {"true": True, "false": False}.get(value, value)
    return name, parameters


def split_at_commas(text: str) -> list[str]:
    """Split text at the commas outside brackets and quotes. The parts are stripped, and empty parts dropped."""
    parts = [""]
    depth = 0
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def join_parameters(name: str, parameters: dict[str, Any]) -> str:
    """Return `name(key=value,...)` with sorted keys, so that equal parameters always give the same text."""
    pairs = ",".join(f"{key}={value!r}" for key, value in sorted(parameters.items()))
    return f"{name}({pairs})" if pairs else name


def short_name(text: str) -> str:
    """Return the factory's own name, which stays the same when its file moves or a parameter changes."""
    return without_parameters(text).rpartition(":")[2]


def without_parameters(text: str) -> str:
    """Return a name without its `(key=value, ...)`."""
    return re.split(r"\(\s*(?:\w+\s*=|\)$)", text)[0].strip()


def load_factory(name: str) -> Any:
    """Import and return the function or class that `module:factory` or `file.py:factory` names."""
    source, _, attribute = name.rpartition(":")
    if not source or not all(part.isidentifier() for part in attribute.split(".")):
        raise InputError(f"'{name}' should be module:factory or file.py:factory.")
    module = load_module(source, name)
    try:
        factory = operator.attrgetter(attribute)(module)
    except AttributeError:
        factory = None
    if not callable(factory):
        known = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{source} has no function or class '{attribute}'.{suggestion(attribute, known)}")
    return factory


def load_module(source: str, blamed: str | None = None) -> ModuleType:
    """Import `module` or `file.py`, as `python` would from the current folder or from the file's folder.

    An error in the user's code is reported under the name `blamed`.
    """
    with blaming(blamed or source):
        try:
            return _import_file(Path(source).expanduser()) if source.endswith(".py") else _import_module(source)
        except SystemExit:
            raise InputError(
                f"{source} exits when it is imported. Put its script under `if __name__ == '__main__':`."
            ) from None
        except ModuleNotFoundError as error:
            if error.name == "gym":
                raise InputError(f"{source} imports {OLD_GYM}") from None
            raise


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
        innermost = frames[ours[-1] + 1 :]
        if not any(map(_is_users, innermost)):  # The user's code has called ours, or a library, with something wrong.
            innermost = [frame for frame in frames if _is_users(frame)] or innermost
        theirs = "".join(traceback.format_list(innermost or frames[-1:]))
        told = "\n".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])])
        raise InputError(f"{name} raised an exception:\n{theirs}{told}") from error


def where_defined(function: Callable[..., Any]) -> str:
    """Return a traceback's lines for the start of a user's function, for a mistake in what it returned."""
    code = getattr(function, "__code__", None)
    if code is None or not (frame := traceback.FrameSummary(code.co_filename, code.co_firstlineno, code.co_name)).line:
        return ""
    return "\n" + "".join(traceback.format_list([frame])).rstrip()


def is_debugging(frame: FrameType | None) -> bool:
    """Return whether a debugger has stopped the thread of this frame, so that no time limit should count."""
    return any(each.f_globals.get("__name__") == "bdb" for each, _ in traceback.walk_stack(frame))


def _is_users(frame: traceback.FrameSummary) -> bool:
    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return not (_is_ours(frame.filename) or frame.filename.startswith((*libraries, "<")))


def _is_ours(filename: str) -> bool:
    files = (
        getattr(module, "__file__", "") for name, module in list(sys.modules.items()) if name.startswith("league.")
    )
    return filename.startswith("<frozen importlib") or filename in (*files, ast.__file__)


class _OwnModulesFirst:
    """An import finder that gives a user's code its own `chess.py` before an installed `chess`, as `python` does.

    Putting the user's folder first on `sys.path` would also give a `queue.py` or a `torch.py` there to every library.
    """

    def __init__(self) -> None:
        self.folders: list[Path] = []

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None:  # part of a package
            return None
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _IMPORT_MACHINERY:
            frame = frame.f_back
        file = Path(frame.f_globals.get("__file__") or "")
        package = frame.f_globals.get("__package__")
        if frame.f_code is _import_module.__code__:
            home = Path.cwd()
        else:  # the folder that the importing module, or its package, lies in
            home = next(iter(file.parents[package.count(".") + 1 if package else 0 :]), file)
        found = PathFinder.find_spec(name, [str(home)]) if home in self.folders else None
        # A folder with no __init__.py shadows nothing, and a chess.py that imports chess does not mean itself.
        return found if found and found.origin not in (None, str(file)) else None


_FINDER = _OwnModulesFirst()


def _search(folder: Path) -> None:
    """Make a folder's modules importable: first for the code in that folder, and last for all other code."""
    if folder not in _FINDER.folders:
        _FINDER.folders.append(folder)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _FINDER)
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
    """Import a file under a module name made from its path, so that two files of the same name do not collide."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    path = path.resolve()
    nodes = ast.walk(ast.parse(path.read_bytes(), path))
    levels = max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)
    depth = levels  # how many of the folders above the file are packages
    while depth + 1 < len(path.parents) and (path.parents[depth] / "__init__.py").is_file():
        depth += 1
    for folder in (path.parent, path.parents[depth], Path.cwd()):
        _search(folder)
    if levels:
        return _import_from_package(path, path.parents[depth])
    name = "_league_" + re.sub(r"\W", "_", str(path))
    return sys.modules.get(name) or _execute(name, path)


def _import_from_package(path: Path, root: Path) -> ModuleType:
    """Import a file as part of its package, as `python -m` does, so that its relative imports work.

    The package keeps its own name, unless a different package already has that name.
    """
    top, *rest = (part for part in path.relative_to(root).with_suffix("").parts if part != "__init__")
    folder = root / top
    rival = importlib.util.find_spec(top) if top.isidentifier() else None
    if rival and str(folder) in (rival.submodule_search_locations or []):
        return importlib.import_module(".".join([top, *rest]))
    name = "_league_" + re.sub(r"\W", "_", str(folder))
    if name not in sys.modules and (folder / "__init__.py").is_file():
        _execute(name, folder / "__init__.py")
    sys.modules.setdefault(name, ModuleType(name)).__path__ = [str(folder)]
    return importlib.import_module(".".join([name, *rest]))


def _execute(name: str, path: Path) -> ModuleType:
    """Run a file as the module `name`, and leave nothing in `sys.modules` if the file raises."""
    specification = importlib.util.spec_from_file_location(name, path)
    assert specification and specification.loader
    sys.modules[name] = module = importlib.util.module_from_spec(specification)
    try:
        specification.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
