"""`league.evaluate`."""

import contextlib
import itertools
import logging
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from league.errors import InputError
from league.eval.match import play_match
from league.eval.opponents import ENGINE_TIMEOUT, EXAMPLES, builtin_opponent, default_opponents
from league.eval.players import POLICY_TEMPERATURE, Entrant
from league.eval.results import Match
from league.games.protocol import Game
from league.games.registry import make_game
from league.inference import lookup
from league.inference.lookup import Found
from league.processes import available_cpus
from league.run.directory import RunDirectory, new_folder
from league.run.metrics import MetricsFile
from league.run.trackers import Subject, check_installed
from league.workers.tracker import Trackers

MAX_GAMES = 1_000_000
_logger = logging.getLogger("league")


def evaluate(
    checkpoint: Path | str = "latest",
    *,
    run_dir: Path | str | None = None,
    games: int = 100,
    opponents: Sequence[Path | str] = (),
    game: str | None = None,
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

    The arguments are the flags of `league eval`. `on_report` gets each report, of which `watch` makes many, and
    `on_progress` gets an opponent's name and a number of games against it that have just ended.

    Raises InputError before any game is played. Games that an engine failed to finish are listed under `failures`.
    """
    temperature = POLICY_TEMPERATURE if temperature is None else temperature
    engine_timeout = ENGINE_TIMEOUT if engine_timeout is None else engine_timeout
    _check("--games", games, 1, MAX_GAMES, int)
    _check("--seed", seed, 0, 2**63 - 1, int)
    _check("--temperature", temperature, 0, 100, int | float)
    _check("--engine-timeout", engine_timeout, 0.01, 86_400, int | float)
    names = [str(name) for name in ([opponents] if isinstance(opponents, Path | str) else opponents)]
    trackers = [trackers] if isinstance(trackers, str) else trackers
    check_installed(trackers)
    field = _Field(names, run_dir, game, temperature, engine_timeout)

    with contextlib.ExitStack() as stack:
        log = None
        for found in (
            lookup.follow(str(checkpoint), run_dir) if watch else [lookup.checkpoint(str(checkpoint), run_dir)]
        ):
            rules, player, sides = field.around(found)
            folder = _folder_for_games(save_games) if save_games else None
            details = {"checkpoint": str(checkpoint), "game": rules.spec.name, "seed": seed, "temperature": temperature}
            log = log or stack.enter_context(_tracking(trackers, found.run, details))
            step, results = found.checkpoint.step, []
            for opponent, opponent_step in sides:
                match = _play(rules, player, opponent, games, seed, on_progress)
                results.append(match.summary() | ({} if opponent_step is None else {"opponent_step": opponent_step}))
                log(step, match)
                if folder:
                    _save(match, folder)
            report = {**details, "path": str(found.path), "step": step, "results": results}
            if on_report:
                on_report(report)
    return report


@dataclass(frozen=True)
class _Field:
    """Whom a checkpoint is to meet, and at what."""

    names: list[str]
    run_dir: Path | str | None
    game: str | None
    temperature: float
    engine_timeout: float

    def around(self, found: Found) -> tuple[Game, Entrant, list[tuple[Entrant, int | None]]]:
        """The game, the player, and each opponent with its step if it is a checkpoint."""
        rules = make_game(self.game or found.checkpoint.game.name)
        run_dir = self.run_dir or (found.run.path if found.run else None)
        defaults = [name for name in default_opponents(rules) if found.run or not lookup.names_a_snapshot(name)]
        sides: dict[str, tuple[Entrant, int | None]] = {}
        for name in self.names or defaults:
            if entrant := builtin_opponent(name, rules, self.engine_timeout):
                sides[entrant.name] = entrant, None
            else:
                other = lookup.checkpoint(name, run_dir, found.checkpoint.step, others=EXAMPLES)
                sides[name] = self._entrant(name, other, rules), other.checkpoint.step
        return rules, self._entrant(found.path.stem, found, rules), list(sides.values())

    def _entrant(self, name: str, found: Found, rules: Game) -> Entrant:
        from league.inference.player import checkpoint_entrant  # torch takes seconds, and bad input should not wait

        return checkpoint_entrant(name, found, rules.spec, self.temperature)


def _check(flag: str, value: Any, low: float, high: float, kind: Any) -> None:
    if not (isinstance(value, kind) and low <= value <= high):
        what = "a whole number" if kind is int else "a number"
        raise InputError(f"{flag} must be {what} from {low:,} to {high:,}, not {value!r}.")


def _play(
    game: Game,
    player: Entrant,
    opponent: Entrant,
    games: int,
    seed: int,
    on_progress: Callable[[str, int], None] | None,
) -> Match:
    from league.inference.player import one_thread_each

    def after_games(count: int) -> None:
        if on_progress:
            on_progress(opponent.name, count)

    after_games(0)
    with one_thread_each():
        match = play_match(game, player, opponent, games, seed, available_cpus(), after_games)
    for notice in filter(None, [match.failure_notice(), match.replay_notice()]):
        _logger.warning(notice)
    return match


def _folder_for_games(name: Path | str) -> Path:
    folder = Path(name).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot save games in {folder}: {error.strerror}.") from None
    return folder


def _save(match: Match, folder: Path) -> None:
    """Numbers that are taken are skipped, so no earlier game is written over."""
    numbers = itertools.count(1)
    for name, text in match.records():
        for number in numbers:
            path = folder / f"{match.player}-{number:04d}-vs-{name}"
            with contextlib.suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
                file.write(text)
                break


@contextlib.contextmanager
def _tracking(
    names: Sequence[str], run: RunDirectory | None, details: dict[str, Any]
) -> Iterator[Callable[[int, Match], None]]:
    """Trackers get a folder of their own, since a run's files have only the one writer."""
    if not names:
        yield lambda step, match: None
        return
    folder = new_folder((run.path if run else Path.cwd()) / "evaluations" / time.strftime("%Y%m%d-%H%M%S"))
    _logger.info(f"Logging to {folder}.")
    name = f"{run.path.name if run else details['game']}-evaluation"
    file, began = MetricsFile(folder / "metrics.jsonl"), time.monotonic()
    with Trackers.running(names, Subject(id=uuid.uuid4().hex, name=name, folder=folder, details=details)) as trackers:

        def log(step: int, match: Match) -> None:
            trackers.log(step, file.append(step, time.monotonic() - began, match.metrics()), dict(match.records()))
            trackers.check()

        yield log
