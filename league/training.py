"""`league.train`."""

import contextlib
import logging
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from league.games.protocol import Game
from league.games.registry import make_game
from league.processes import available_cpus
from league.run import configuration
from league.run.directory import RunDirectory
from league.run.settings import Settings
from league.run.trackers import check_installed
from league.workers.archive import Archive
from league.workers.launch import launch
from league.workers.rounds import checked_opponents

_logger = logging.getLogger("league")


def train(
    game: str | None = None,
    *,
    run_dir: Path | str | None = None,
    minutes: float | None = None,
    moves: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    resume: bool = False,
    config: Path | str | None = None,
    settings: Mapping[str, Any] | None = None,
    actors: int | None = None,
    games_per_actor: int | None = None,
    trackers: Sequence[str] = (),
    on_status: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Train by self-play until the budget is spent, or Ctrl-C or SIGTERM arrives. The run is saved either way.

    The arguments are the flags of `league train`, with `settings` for `--set`: `{"learner.entropy": 0.05}`. Returns
    what `league status --json` prints, and calls `on_status` with the same about twice a second.

    Raises InputError before anything starts, and LeagueError if a worker fails or the run stalls.
    """
    with _stop_signals() as stop_requested:
        flags = {
            "game": game,
            "seed": seed,
            "trackers": [trackers] if isinstance(trackers, str) else list(trackers) or None,
            "budget": {"minutes": minutes, "moves": moves, "steps": steps},
            "actors": {"count": actors, "games": games_per_actor},
        }
        from_file = configuration.read_toml(Path(config).expanduser()) if config else {}
        given, cpus = configuration.merged(from_file, settings or {}, flags), available_cpus()

        run = None if run_dir is None else RunDirectory(Path(run_dir).expanduser())
        if run is None and resume:
            run = RunDirectory.newest(_resolve(given, cpus)[0].game if "game" in given else None)
        stored = run.read_manifest().settings if run and resume and run.manifest.exists() else None
        resolved, rules = _resolve(configuration.merged(stored.model_dump() if stored else {}, given), cpus)
        if stored:
            configuration.check_resumable(stored, resolved)
        opponents = checked_opponents(resolved.evaluation.opponents, rules)
        check_installed(resolved.trackers)

        run = run or RunDirectory.create(resolved.game)
        with run.locked():
            if not stored:
                run.check_unused()
            archive = Archive(run, resolved, rules.spec)
            if archive.progress.share_used >= 1:
                _logger.warning(f"{run.path} has used its budget. To extend it, give a larger one.")
            else:
                manifest = run.record_start(resolved, resolved.for_machine(cpus, opponents), archive.step, cpus)
                launch(
                    run,
                    manifest,
                    archive,
                    stop_requested,
                    lambda now: on_status(now.model_dump()) if on_status else None,
                )
        return run.read_status().model_dump()


def _resolve(values: Mapping[str, Any], cpus: int) -> tuple[Settings, Game]:
    settings = configuration.validated(values)
    game = make_game(settings.game)
    return settings.for_game(game.spec, cpus), game


@contextlib.contextmanager
def _stop_signals() -> Iterator[Callable[[], bool]]:
    """Turn Ctrl-C, SIGTERM and a closed terminal into a request that the coordinator reads between two messages."""
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
