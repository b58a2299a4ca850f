"""`league.settings`."""

from pathlib import Path
from typing import Any

from league.api.arguments import layers
from league.config.loading import flattened
from league.processes import available_cpus
from league.runtime.preparation import prepare
from league.tracking import check_installed


def settings(
    game: str | None = None, *, run_dir: Path | str | None = None, resume: bool = False, **arguments: Any
) -> dict[str, Any]:
    """Return what `league settings --json` prints: the settings that `train` would use, and where each came from.

    It takes the arguments of `train` that are settings. It checks all that `train` does, and writes nothing.
    """
    plan = prepare(layers(game, **arguments), run_dir, resume, available_cpus())
    check_installed(plan.settings.trackers)
    values = flattened(plan.for_machine.model_dump())
    return {
        "game": plan.settings.game,
        "settings": {key: {"value": value, "source": plan.sources[key]} for key, value in values.items()},
        "notices": plan.notices,
        "warnings": plan.warnings,
    }
