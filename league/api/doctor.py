"""`league.doctor`, which says what this machine has and what to fix."""

import importlib.metadata
import os
import platform
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from league.eval.extensions import EXTENSIONS
from league.processes import available_cpus, available_memory
from league.runtime import hardware

_DISTRIBUTION = "selfplay-league"
_LEAST_MEMORY, _LEAST_DISK = 2 << 30, 1 << 30


def doctor() -> dict[str, Any]:
    """Return what `league doctor --json` prints. `problems` stop or spoil a run, and `suggestions` add a feature."""
    requirements = [Requirement(each) for each in importlib.metadata.requires(_DISTRIBUTION) or []]
    groups: dict[str, list[Requirement]] = {}
    for each in requirements:
        extra = re.search(r'extra == "(.+?)"', str(each.marker))
        groups.setdefault(extra[1] if extra else "", []).append(each)
    required = groups.pop("")
    extras = {name: not any(map(_fault, own)) for name, own in groups.items() if name != "dev"}
    engines = {name: path for extension in EXTENSIONS for name, path in extension.programs().items()}
    gpu = hardware.measure(hardware.Trial())
    reason = (
        gpu.fault or f"the {gpu.name} works. A run times its network on both, and takes the CPUs if they are faster"
    )
    problems = [f"{fault}: pip install '{each}'" for each in required if (fault := _fault(each))]
    if gpu.fault and hardware.has_driver():
        problems.append(f"The GPU cannot be used, since {gpu.fault}. Install a build of torch that fits its driver.")
    suggestions = [
        f"For {name}, in league's folder: pip install '.[{name}]'" for name, has in extras.items() if not has
    ]
    suggestions += [f"Install {name}, and it becomes an opponent." for name, path in engines.items() if not path]
    return {
        "versions": {
            "league": _version(_DISTRIBUTION),
            "python": platform.python_version(),
            **{each.name: _version(each.name) for each in required},
        },
        "platform": platform.platform(),
        "cpus": available_cpus(),
        "memory_bytes": available_memory(),
        "device": {"name": "cpu" if gpu.fault else "cuda", "reason": reason},
        "engines": engines,
        "extras": extras,
        "problems": [*problems, *_shortages()],
        "suggestions": suggestions,
    }


def _version(name: str) -> str | None:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


def _fault(requirement: Requirement) -> str | None:
    if (version := _version(requirement.name)) is None:
        return f"{requirement.name} is not installed"
    return None if requirement.specifier.contains(version, prereleases=True) else f"{requirement.name} is at {version}"


def _shortages() -> Iterator[str]:
    if available_memory() < _LEAST_MEMORY:
        yield f"There is {available_memory() / 1e9:.1f} GB of memory, and a run of go9 takes about 1.4 GB."
    if not os.access(Path.cwd(), os.W_OK):
        yield "This folder is read-only, so runs cannot go to ./runs. Go to another, or give --run-dir."
    elif (free := shutil.disk_usage(Path.cwd()).free) < _LEAST_DISK:
        yield f"This disk has {free / 1e6:,.0f} MB free, which a run may fill. Make room, or give --run-dir."
