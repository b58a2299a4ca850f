"""The arguments that `train` and `settings` share, as layers of settings named for where they were given."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from league.config.loading import read_toml
from league.config.resolution import Layers


def layers(
    game: str | None = None,
    *,
    minutes: float | None = None,
    moves: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    config: Path | str | None = None,
    settings: Mapping[str, Any] | None = None,
    algorithm: str | None = None,
    deterministic: bool = False,
    league: str | None = None,
    init: Path | str | None = None,
    actors: int | None = None,
    games_per_actor: int | None = None,
    network: str | None = None,
    inference: str | None = None,
    device: str | None = None,
    trackers: Sequence[str] = (),
    records: Sequence[Path | str] | Path | str = (),
) -> Layers:
    """A flag wins over `--set`, which wins over the file."""
    budget = {"minutes": minutes, "moves": moves, "steps": steps}
    paths = [records] if isinstance(records, Path | str) else records
    return {
        f"--config {config}": read_toml(Path(config).expanduser()) if config else {},
        "--set": settings or {},
        "--game": {"game": game},
        "--algorithm": {"algorithm": algorithm},
        "--deterministic": {"run.deterministic": deterministic or None},
        "--seed": {"seed": seed},
        "--tracker": {"trackers": [trackers] if isinstance(trackers, str) else list(trackers) or None},
        "--league": {"league.mode": league},
        "--init": {"init": init and str(init)},
        "--records": {"records.paths": [str(Path(each).expanduser().absolute()) for each in paths] or None},
        "--network": {"network.factory": network},
        " ".join(f"--{unit}" for unit, amount in budget.items() if amount is not None): {"budget": budget},
        "--actors": {"actors.count": actors},
        "--games-per-actor": {"actors.games": games_per_actor},
        "--inference": {"actors.inference": inference},
        "--device": {"run.device": device},
    }
