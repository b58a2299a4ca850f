"""scripts/install, in a scratch checkout whose interpreters are stand-ins that install nothing."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
INTERPRETER = """#!{python} -IS
import os, sys
kind, *arguments = sys.argv[1:]
if kind == "-c":
    import importlib.util, platform, sysconfig
    sysconfig.get_config_vars()
    sys.version_info, sys.platform = {version!r}, "linux"
    {quirk}
    exec(arguments[0])
elif arguments[0] == "venv":
    os.makedirs(".venv/bin", exist_ok=True)
    if not os.path.lexists(".venv/bin/python"):
        os.symlink(sys.argv[0], ".venv/bin/python")
elif arguments[1] == "show":
    sys.exit("HAS_TORCH" not in os.environ)
elif arguments[1] == "install":
    source = "index" if "--index-url" in arguments else "configured"
    is_torch = any(each.startswith("torch==") and each.endswith("+cpu") for each in arguments)
    with open("installs", "a") as log:
        print(source if is_torch else "league-%d.%d" % {version!r}[:2], file=log)
    sys.exit(is_torch and source != os.environ.get("CPU_TORCH", "configured"))
"""
MAC = "sys.platform, platform.machine, platform.mac_ver = 'darwin', lambda: {!r}, lambda: [{!r}]"


class Machine:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "bin"
        shutil.copytree(ROOT / "scripts", folder / "scripts")
        shutil.copy(ROOT / "pyproject.toml", folder)
        self.bin.mkdir()
        for tool in ("cat", "dirname", "grep", "mkdir", "rm"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.add("uname", "#!/bin/sh\necho Linux")

    def add(self, name, text):
        (self.bin / name).write_text(text)
        (self.bin / name).chmod(0o755)

    def add_python(self, name, version, quirk=""):
        version = tuple(map(int, version.split(".")))
        self.add(name, INTERPRETER.format(python=sys.executable, version=version, quirk=quirk))

    def install(self, **env):
        """What pip was asked for, in order, and the finished script."""
        (log := self.folder / "installs").write_text("")
        env = env | {"PATH": str(self.bin)}
        done = subprocess.run([self.folder / "scripts/install"], env=env, capture_output=True, text=True)
        return log.read_text().split(), done


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize("version", ["3.10.9", "3.11.0", "3.14.1", "3.14.2", "3.15.0"])
def test_it_takes_the_versions_that_pyproject_allows(machine, version):
    allowed = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])
    machine.add_python("python3", version)
    installs, done = machine.install()
    assert bool(installs) == (done.returncode == 0) == (version in allowed) == (version in ("3.11.0", "3.14.2"))


@pytest.mark.parametrize(
    ("version", "quirk", "reason"),
    [
        ("3.15.0", "", "it is version 3.15.0"),
        ("3.13.0", "sysconfig.get_config_var = lambda name: 1", "not the standard build"),
        ("3.13.0", "importlib.util.find_spec = lambda name: None", "python3-venv"),
        ("3.13.0", MAC.format("x86_64", "14.5"), "Apple Silicon"),
        ("3.13.0", MAC.format("arm64", "13.6"), "macOS 14"),
    ],
)
def test_an_interpreter_that_cannot_work_is_named_or_passed_over(machine, version, quirk, reason):
    machine.add_python("python3", version, quirk)
    _, done = machine.install()
    assert (done.returncode, done.stderr.count("\n"), reason in done.stderr) == (1, 1, True)
    assert not (machine.folder / ".venv").exists()
    machine.add_python("python3.12", "3.12.0", MAC.format("arm64", "14.0"))
    assert machine.install()[0][-1] == "league-3.12"


def test_a_chosen_interpreter_is_used_or_refused_but_never_replaced(machine):
    for name, version in {"python3": "3.12.0", "new": "3.15.0", "mine": "3.13.0"}.items():
        machine.add_python(name, version)
    assert [machine.install(PYTHON=name)[0][-1:] for name in ("new", "missing", "mine")] == [[], [], ["league-3.13"]]


def test_a_broken_environment_is_made_anew_and_a_finished_one_is_left_alone(machine):
    machine.add_python("python3", "3.15.0")
    machine.add_python("python3.12", "3.12.0")
    (machine.folder / ".venv/bin").mkdir(parents=True)
    (machine.folder / ".venv/bin/python").symlink_to(machine.bin / "python3")
    assert machine.install()[0][-1] == "league-3.12"
    installs, done = machine.install()
    assert (installs, done.stdout, done.stderr) == ([], f"{machine.folder}/.venv\n", "")


@pytest.mark.parametrize(
    ("tools", "env", "asked"),
    [
        ({}, {}, ["configured"]),
        ({}, {"CPU_TORCH": "index"}, ["configured", "index"]),
        ({}, {"CPU_TORCH": "nowhere"}, ["configured", "index"]),
        ({}, {"HAS_TORCH": "1"}, []),
        ({}, {"LEAGUE_TORCH": "cuda"}, []),
        ({"nvidia-smi": "exit 0"}, {}, []),
        ({"nvidia-smi": "exit 9"}, {}, ["configured"]),
        ({"sbatch": "exit 0"}, {}, []),
        ({"sbatch": "exit 0"}, {"LEAGUE_TORCH": "cpu"}, ["configured"]),
        ({"uname": "echo Darwin"}, {}, []),
    ],
)
def test_torch_for_the_cpu_is_asked_for_only_where_there_is_no_gpu(machine, tools, env, asked):
    machine.add_python("python3", "3.12.0")
    for name, body in tools.items():
        machine.add(name, f"#!/bin/sh\n{body}")
    installs, done = machine.install(**env)
    assert (installs, done.returncode) == ([*asked, "league-3.12"], 0)
    assert ("could not be had" in done.stderr) == (env.get("CPU_TORCH") == "nowhere")
