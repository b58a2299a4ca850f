import ast
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import pytest

import league
from league import compiling

SOURCE = Path(league.__file__).parent
CALLER = """
from league.compiling import compiled
from toy.constants import GAIN

@compiled()
def scale(number):
    return GAIN * number
"""


@pytest.fixture
def copy(tmp_path):
    """Runs Python on a copy of the sources, with no cache but what it makes."""
    shutil.copytree(SOURCE, tmp_path / "league", ignore=shutil.ignore_patterns("__pycache__", "pretrained"))

    def run(code, home):
        folders = {"HOME": home, "PYTHONPATH": tmp_path, "TMPDIR": tmp_path}
        env = {name: str(folder) for name, folder in folders.items()} | {"PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Imports a small compiled package from a new folder, as a new process in a new checkout would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    compiling._cache_folder.cache_clear()

    def load(gain):
        package = Path(tempfile.mkdtemp(dir=tmp_path)) / "toy"
        package.mkdir()
        for name, text in {"__init__": "", "constants": f"GAIN = {gain}", "caller": CALLER}.items():
            (package / f"{name}.py").write_text(text)
            sys.modules.pop(f"toy.{name}".removesuffix(".__init__"), None)
        monkeypatch.syspath_prepend(package.parent)
        return importlib.import_module("toy.caller").scale

    yield load
    compiling._cache_folder.cache_clear()


def result_and_hits(function, number=1):
    return function(number), function.stats.cache_hits.total()


def test_compiled_code_follows_an_edit_to_a_file_that_it_imports(copy, tmp_path):
    code = """
import numba
from league.games.go.bits import count, first, whole_board
from league.games.go.tactics import beside
print(numba.njit(lambda: count(beside(first(whole_board((0,) * 5)))))())
"""
    assert copy(code, home=tmp_path) == "2"  # the points beside a corner
    bits = tmp_path / "league/games/go/bits.py"
    bits.write_text(bits.read_text().replace("_shift(1, 0)", "_shift(-1, 0)"))
    assert copy(code, home=tmp_path) == "1"


def test_go_runs_where_neither_the_install_nor_the_home_can_be_written(copy, tmp_path):
    blocked = tmp_path / "league/games/go/__pycache__"
    blocked.touch()  # a file in a folder's place stops root too, which permissions do not
    code = """
from league.games.go import rules
boards, owners = rules.empty_board(5).copy(), rules.np.zeros(25, "float32")
boards["stones"][0, boards["cells"][0, 3]] = rules.BLACK
rules.area(boards, 0, owners)
print(int(owners.sum()))
"""
    assert copy(code, home=blocked) == "25"
    assert list(tmp_path.glob("league-compiled-*/go/*/*area*"))  # so that each worker need not compile it again


def test_checkouts_share_what_was_compiled_from_the_same_sources(checkout):
    assert [result_and_hits(checkout(gain)) for gain in (2, 3, 2, 3)] == [(2, 0), (3, 0), (2, 1), (3, 1)]
    assert result_and_hits(checkout(2), 0.25) == (0.5, 0)


def test_the_versions_used_longest_ago_are_deleted(checkout, tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "KEPT_VERSIONS", 2)
    hits = []
    for gain in (1, 2, 1, 3, 1, 2):
        hits.append(result_and_hits(checkout(gain))[1])
        versions = list(tmp_path.glob("cache/league/toy/*"))
        for version in versions:  # a minute passes
            os.utime(version, (version.stat().st_mtime - 60,) * 2)
    assert hits == [0, 0, 1, 0, 1, 0]
    assert len(versions) == 2


def test_a_damaged_entry_is_compiled_again(checkout, tmp_path):
    checkout(2)(1)
    (entry,) = tmp_path.glob("cache/league/toy/*/*")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [result_and_hits(checkout(2)) for _ in range(2)] == [(2, 0), (2, 1)]


def test_nothing_is_stored_once_the_sources_change_under_a_process(checkout, tmp_path):
    scale = checkout(2)
    Path(sys.modules["toy.constants"].__file__).write_text("GAIN = 3")
    assert scale(1) == 2
    assert not list(tmp_path.glob("cache/league/toy/*/*"))


def test_a_temporary_folder_that_others_can_write_is_not_used(checkout, tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    shared = tmp_path / f"league-compiled-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert checkout(2)(1) == 2
    assert not list(shared.iterdir())


@pytest.mark.parametrize("package", ["games.go", "networks.kernels"])
def test_compiled_code_takes_only_annotations_from_outside_its_folder(package):
    """The cache does not watch other folders."""
    outside = set()
    for path in SOURCE.joinpath(*package.split(".")).glob("*.py"):
        imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        if any(node.module.startswith(("numba", "league.compiling")) for node in imports):
            ours = [node for node in imports if node.module.startswith("league") and package not in node.module]
            outside |= {each.name for node in ours for each in node.names}
    assert outside - {"Flags", "Floats", "Integers"} == {"compiled", "inner"}
