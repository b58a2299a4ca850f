"""`league.evaluate`, which plays a checkpoint against opponents."""

import contextlib
import functools
import logging
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from league.api.tournament import Tournament
from league.errors import InputError, check_number
from league.eval import roshambo
from league.eval.opponents import ENGINE_TIMEOUT
from league.eval.results import MAX_GAMES
from league.eval.saving import folder_for_games, save_match
from league.policies.search import USUAL_IN_A_MODEL
from league.store import levels, lookup, playable
from league.store.directory import RunDirectory, new_folder
from league.store.metrics import MetricsFile
from league.tracking import Subject, check_installed
from league.tracking.process import Trackers

_logger = logging.getLogger("league")


def evaluate(
    checkpoint: Path | str = "latest",
    *,
    run_dir: Path | str | None = None,
    games: int = 100,
    opponents: Sequence[Path | str] = (),
    game: str | None = None,
    network: str | None = None,
    simulations: int | None = None,
    level: int | None = None,
    exploitability: bool = False,
    seed: int = 0,
    temperature: float | None = None,
    engine_timeout: float | None = None,
    watch: bool = False,
    trackers: Sequence[str] = (),
    save_games: Path | str | None = None,
    on_report: Callable[[dict[str, Any]], None] | None = None,
    on_progress: Callable[[str, int], None] | None = None,
) -> dict[str, Any]:
    """Play a checkpoint against each opponent, in each seat, and return what `league eval --json` prints.

    The arguments are the flags of `league eval`, in the plural where a flag repeats. `on_report` gets each report, of
    which `watch` makes many. `on_progress` gets an opponent's name and a number of games that have just ended.

    Raises InputError before any game is played. Games that an engine failed to finish are listed under `failures`.
    """
    engine_timeout = ENGINE_TIMEOUT if engine_timeout is None else engine_timeout
    check_number("--games", games, 1, MAX_GAMES, whole=True)
    check_number("--seed", seed, 0, 2**63 - 1, whole=True)
    check_number("--temperature", temperature or 0, 0, 100)
    check_number("--engine-timeout", engine_timeout, 0.01, 86_400)
    levels.check_level(level, simulations, temperature)
    if simulations and exploitability:
        raise InputError("--exploitability measures the policy alone, so leave out --simulations.")
    names = [str(name) for name in ([opponents] if isinstance(opponents, Path | str) else opponents)]
    trackers = [trackers] if isinstance(trackers, str) else trackers
    check_installed(trackers)

    name = str(checkpoint)
    with contextlib.ExitStack() as stack:
        log, tree, tournament = None, None, None
        for found in lookup.follow(name, run_dir) if watch else [lookup.checkpoint(name, run_dir)]:
            tournament = tournament or stack.enter_context(
                Tournament(playable.game_of(found, game), network, temperature, engine_timeout)
            )
            tree = (tree or playable.tree_of(tournament.game)) if exploitability else None
            called = name if found.mixture else found.name
            if simulations is None:
                simulations = USUAL_IN_A_MODEL if found.checkpoint.network.model and not (level or tree) else 0
            searcher = tournament.searcher(called, found, simulations) if simulations else None
            policy = tournament.policy(found)
            own_temperature = levels.temperature_of(level, found, tournament.game, network) or tournament.temperature
            player = searcher or tournament.entrant(called, policy, own_temperature)
            sides = tournament.opponents(names, found, policy, run_dir, own_temperature)
            folder = folder_for_games(save_games) if save_games else None
            details = {
                "checkpoint": name,
                "game": tournament.game.spec.name,
                "seed": seed,
                "temperature": own_temperature,
                "simulations": simulations,
                **({"level": level} if level else {}),
            }
            log = log or stack.enter_context(_tracking(trackers, found.run, details))

            exact = tree.measure(policy, own_temperature) if tree else {}
            fixtures = [(player, opponent, seed) for opponent, _ in sides]
            save = functools.partial(save_match, folder=folder) if folder else None
            step, results = found.checkpoint.step, []
            for match, (_, opponent_step) in zip(
                tournament.play_all(fixtures, games, on_progress, save), sides, strict=True
            ):
                results.append(match.summary() | ({} if opponent_step is None else {"opponent_step": opponent_step}))
                log(step, match.metrics(), match.records(per_seat=1))
            log(step, {f"exact/{key}": value for key, value in exact.items()}, [])
            report = {**details, "path": str(found.path), "step": step, **exact, "results": results}
            if summary := roshambo.aggregate(results):
                report["roshambo"] = summary
            if found.mixture:
                report["mixture"] = {part.path.stem: weight for weight, part in found.mixture}
            if on_report:
                on_report(report)
    return report


@contextlib.contextmanager
def _tracking(
    names: Sequence[str], run: RunDirectory | None, details: dict[str, Any]
) -> Iterator[Callable[[int, dict[str, float], Iterable[tuple[str, bytes]]], None]]:
    """Yield a function that logs to the named trackers, in a new folder because only a run may write its own files."""
    if not names:
        yield lambda step, metrics, games: None
        return
    folder = new_folder((run.path if run else Path.cwd()) / "evaluations" / time.strftime("%Y%m%d-%H%M%S"))
    _logger.info(f"Logging to {folder}.")
    name = f"{run.path.name if run else details['game']}-evaluation"
    file, began = MetricsFile(folder / "metrics.jsonl"), time.monotonic()
    with Trackers.running(names, Subject(id=uuid.uuid4().hex, name=name, folder=folder, details=details)) as trackers:

        def log(step: int, metrics: dict[str, float], games: Iterable[tuple[str, bytes]]) -> None:
            trackers.log(step, file.append(step, time.monotonic() - began, metrics), dict(games))
            trackers.check()

        yield log
