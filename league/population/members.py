"""Who can be in a league, and what each is called."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

from pydantic import BaseModel

from league.config.settings import LearnerSettings, Settings
from league.eval.results import label

MAIN = "main"
Role: TypeAlias = Literal["main", "main_exploiter", "league_exploiter", "guest"]

_LIVE = r"(?:main|main_exploiter|league_exploiter)[0-9]{0,3}"
_SNAPSHOT = re.compile(rf"({_LIVE})-(0|[1-9][0-9]{{0,18}})")
# An exploiter is reset again and again, so it needs no schedule. It should overfit its targets, so it has no magnet.
_EXPLOITER = {"magnet": 0.0, "schedule": "constant"}


class Live(BaseModel):
    """A member that learns."""

    name: str
    role: Role
    incarnation: int = 0  # raised by each reset
    parent: str | None = None  # the snapshot that its weights grew from
    began: float = 0.0  # the share of the budget used at its last snapshot
    trained: bool = False  # since then


class Frozen(BaseModel):
    """A snapshot of a live member, or a guest."""

    name: str
    role: Role
    step: int = 0  # the run's, at the snapshot
    of: str = ""  # that live member
    parent: str | None = None
    scripted: bool = False  # a guest that has no weights, and is played by an actor of its own


def live_members(settings: Settings) -> list[Live]:
    league = settings.league
    counts: dict[Role, int] = {"main": len(league.mains)}
    if league.mode == "full":
        counts |= {"main_exploiter": league.main_exploiters, "league_exploiter": league.league_exploiters}
    return [
        Live(name=role + (str(index + 1) if index else ""), role=role)
        for role, count in counts.items()
        for index in range(count)
    ]


def learner_settings(settings: Settings) -> dict[str, LearnerSettings]:
    """Return each live member's settings, by its name."""
    mains = iter(settings.league.mains)
    return {
        each.name: settings.learner.changed(next(mains) if each.role == "main" else _EXPLOITER)
        for each in live_members(settings)
    }


def guest_name(source: str) -> str:
    return f"guest-{label(source)}"


def snapshot_name(step: int, of: str = MAIN) -> str:
    return f"{of}-{step}"


def is_snapshot(name: str) -> bool:
    return bool(_SNAPSHOT.fullmatch(name))


def is_member(name: str) -> bool:
    """Whether a live member, a snapshot or a guest could be called so."""
    return is_snapshot(name) or bool(re.fullmatch(rf"{_LIVE}|guest-[\w:.-]+(?<!\.safetensors)", name))


def snapshot_steps(names: Iterable[str], of: str = MAIN) -> list[int]:
    """The steps of that live member's snapshots among these names, in order."""
    return sorted(int(match[2]) for match in map(_SNAPSHOT.fullmatch, names) if match and match[1] == of)


def earlier(steps: Iterable[int], step: int) -> int:
    """Return the one of `steps` that is nearest to a quarter of the way to `step`."""
    return min(steps, key=lambda candidate: abs(candidate - step / 4))
