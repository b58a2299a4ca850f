"""`league.evaluate`."""

import contextlib
import logging
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from league.errors import InputError
from league.eval.match import play_match
from league.eval.opponents import ENGINE_TIMEOUT, EXAMPLES, builtin_opponent, opponents_for
from league.eval.players import Entrant, Policy, PolicyPlayer, playing_temperature
from league.eval.results import Match
from league.games.protocol import Game
from league.inference import loading, lookup
from league.inference.lookup import Found
from league.processes import available_cpus
from league.run.directory import RunDirectory, new_folder
from league.run.metrics import MetricsFile
from league.run.trackers import Subject, check_installed
from league.workers.tracker import Trackers

if TYPE_CHECKING:
    from league.eval.exploitability import Tree

MAX_GAMES = 1_000_000
_logger = logging.getLogger("league")


def evaluate(
    checkpoint: Path | str = "latest",
    *,
    run_dir: Path | str | None = None,
    games: int = 100,
    opponents: Sequence[Path | str] = (),
    game: str | None = None,
    network: str | None = None,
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
    _check("--games", games, 1, MAX_GAMES, int)
    _check("--seed", seed, 0, 2**63 - 1, int)
    _check("--temperature", temperature or 0, 0, 100, int | float)
    _check("--engine-timeout", engine_timeout, 0.01, 86_400, int | float)
    names = [str(name) for name in ([opponents] if isinstance(opponents, Path | str) else opponents)]
    trackers = [trackers] if isinstance(trackers, str) else trackers
    check_installed(trackers)
    field = _Field(names, run_dir, network, temperature, engine_timeout)

    name = str(checkpoint)
    with contextlib.ExitStack() as stack:
        log, tree = None, None
        for found in lookup.follow(name, run_dir) if watch else [lookup.checkpoint(name, run_dir)]:
            rules = loading.game_of(found, game)
            tree = (tree or _tree(rules)) if exploitability else None
            policy = loading.policy_of(found, rules.spec, network)
            player, sides = field.entrant(found.path.stem, policy, rules), field.opponents(found, policy, rules)
            folder = _folder_for_games(save_games) if save_games else None
            details = {
                "checkpoint": name,
                "game": rules.spec.name,
                "seed": seed,
                "temperature": field.temperature_for(rules),
            }
            log = log or stack.enter_context(_tracking(trackers, found.run, details))

            step, results = found.checkpoint.step, []
            for opponent, opponent_step in sides:
                match = _play(rules, player, opponent, games, seed, on_progress)
                results.append(match.summary() | ({} if opponent_step is None else {"opponent_step": opponent_step}))
                log(step, match.metrics(), match.records(per_seat=1))
                if folder:
                    _save(match, folder)
            exact = tree.measure(policy, field.temperature_for(rules)) if tree else {}
            log(step, {f"exact/{key}": value for key, value in exact.items()}, [])
            report = {**details, "path": str(found.path), "step": step, **exact, "results": results}
            if on_report:
                on_report(report)
    return report


@dataclass(frozen=True)
class _Field:
    """Whom a checkpoint is to meet."""

    names: list[str]
    run_dir: Path | str | None
    network: str | None
    temperature: float | None
    engine_timeout: float

    def opponents(self, found: Found, policy: Policy, rules: Game) -> list[tuple[Entrant, int | None]]:
        """Each with its step, if it is another checkpoint."""
        run_dir = self.run_dir or (found.run.path if found.run else None)
        sides: dict[str, tuple[Entrant, int | None]] = {}
        for name in opponents_for(rules, self.names):
            if entrant := builtin_opponent(name, rules, self.engine_timeout):
                sides[entrant.name] = entrant, None
            elif name == "self":
                sides[name] = self.entrant(name, policy, rules), None
            elif self.names or found.run:  # a checkpoint that has left its run has no earlier snapshot
                other = lookup.checkpoint(name, run_dir, found.checkpoint.step, others=[*EXAMPLES, "self"])
                entrant = self.entrant(name, loading.policy_of(other, rules.spec, self.network), rules)
                sides[name] = entrant, other.checkpoint.step
        return list(sides.values())

    def entrant(self, name: str, policy: Policy, rules: Game) -> Entrant:
        return Entrant(name, lambda: PolicyPlayer(policy, rules.spec, self.temperature_for(rules)))

    def temperature_for(self, rules: Game) -> float:
        return playing_temperature(rules.spec) if self.temperature is None else self.temperature


def _tree(game: Game) -> "Tree":
    from league.eval.exploitability import Tree

    return Tree(game)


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
    def after_games(count: int) -> None:
        if on_progress:
            on_progress(opponent.name, count)

    after_games(0)
    threads = available_cpus() if game.as_openspiel() else 1  # an environment may keep global state
    with loading.one_thread_each():
        match = play_match(game, player, opponent, games, seed, threads, after_games)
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
    """Numbers go on from the highest in the folder, so no earlier game is written over."""
    taken = (re.match(r"(\d+)-", path.name) for path in folder.iterdir())
    first = 1 + max((int(number[1]) for number in taken if number), default=0)
    for number, (name, content) in enumerate(match.records(), first):
        with (folder / f"{number:04d}-{match.player}-vs-{name}").open("xb") as file:
            file.write(content)


@contextlib.contextmanager
def _tracking(
    names: Sequence[str], run: RunDirectory | None, details: dict[str, Any]
) -> Iterator[Callable[[int, dict[str, float], Iterable[tuple[str, bytes]]], None]]:
    """Trackers get a folder of their own, since a run's files have only the one writer."""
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
