"""`league.train`."""

import contextlib
import errno
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from league.dashboard.page import write_report
from league.errors import InputError, LeagueError
from league.games.protocol import Game
from league.games.registry import make_game
from league.inference import loading, lookup
from league.inference.newcomers import newcomers
from league.population.members import live_members
from league.processes import available_cpus, has_gpu, stop_signals
from league.run import configuration
from league.run.directory import RunDirectory
from league.run.recipes import recipe_for
from league.run.settings import Settings
from league.run.trackers import check_installed
from league.workers.archive import Archive
from league.workers.doors import announce, open_door, place_to_listen
from league.workers.host import Host
from league.workers.launch import launch
from league.workers.rounds import checked_opponents
from league.workers.torchrun import Invitation, Job

_logger = logging.getLogger("league")
_RANK_PATIENCE_SECONDS = 300.0
_NOTHING_TO_RESUME = "There is no run to resume, so this starts one."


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
    league: str | None = None,
    init: Path | str | None = None,
    actors: int | None = None,
    games_per_actor: int | None = None,
    network: str | None = None,
    inference: str | None = None,
    device: str | None = None,
    listen: str | None = None,
    trackers: Sequence[str] = (),
    on_status: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Train by self-play until the budget is spent, or Ctrl-C or SIGTERM arrives. The run is saved either way.

    The arguments are the flags of `league train`, with `trackers` for `--tracker` and `settings` for `--set`. Returns
    what `league status --json` prints, and calls `on_status` with the same about twice a second. Under torchrun, the
    ranks after the first return an empty dict.

    Raises InputError before anything starts, and LeagueError if a worker keeps failing or the run stalls.
    """
    with stop_signals() as stop_requested:
        flags = {
            "game": game,
            "seed": seed,
            "trackers": [trackers] if isinstance(trackers, str) else list(trackers) or None,
            "league": {"mode": league},
            "init": init and str(init),
            "network": {"factory": network},
            "budget": {"minutes": minutes, "moves": moves, "steps": steps},
            "actors": {"count": actors, "games": games_per_actor, "inference": inference},
            "run": {"device": device},
        }
        from_file = configuration.read_toml(Path(config).expanduser()) if config else {}
        given, cpus = configuration.merged(from_file, settings or {}, flags), available_cpus()
        invitation = Invitation(job) if (job := Job.find()) and job.size > 1 else None
        if job:
            cpus, resume = max(1, cpus // job.neighbours), resume or run_dir is not None or job.restarts > 0
        if job and job.rank and invitation:
            Host("rank", given, cpus, stop_requested).follow(invitation, _RANK_PATIENCE_SECONDS)
            return {}

        run = _find_run(run_dir, resume, given)
        stored = run.read_manifest().settings if run and resume and run.manifest.exists() else None
        if run and stored:
            configuration.check_code_is_named(stored, given, run.path)
            given.pop("init", None)  # a requeued job repeats it
        before = stored.model_dump() if stored else _from_init(given)
        resolved, rules, on_gpu = _resolve(configuration.merged(before, given), cpus * (job.size if job else 1))
        if stored:
            configuration.check_resumable(stored, resolved)
            _check_same_members(stored, resolved)
        arriving = newcomers(resolved, rules, run if stored else None)
        for_machine = resolved.for_machine(cpus, _check_parts(resolved, rules), on_gpu)
        place = place_to_listen(listen, job)
        if resolved.actors.count == 0 and (invitation or not listen):
            raise InputError("With no actors here, nobody would play. Give --actors 1 or more, or else --listen.")

        run = run or RunDirectory.create(resolved.game)
        with run.locked():
            if not stored:
                run.check_unused()
            archive = Archive(run, resolved, rules.spec, arriving)
            if archive.state.progress.share_used >= 1:
                used = f"{run.path} has used its budget, which is a total: {archive.state.progress.describe()}."
                _logger.warning(f"{used} To extend it, give a larger one.")
                if invitation:
                    invitation.send(None)
            else:
                if resume:
                    _logger.info(f"Resuming at step {archive.step:,}." if stored else _NOTHING_TO_RESUME)
                manifest = run.record_start(resolved, for_machine, archive.step, cpus)
                archive.open()
                inside, outside = open_door(run if listen else None, place, job) if place else (None, None)
                if listen and outside:
                    announce(outside, run, resolved)
                if invitation:
                    invitation.send(outside)
                show = (lambda status: on_status(status.model_dump())) if on_status else lambda _: None
                with _telling_of_a_full_disk(archive):
                    launch(run, manifest, archive, stop_requested, show, inside, ranked=bool(invitation))
                    write_report(run)
        return run.read_status().model_dump()


def _find_run(run_dir: Path | str | None, resume: bool, given: Mapping[str, Any]) -> RunDirectory | None:
    """None stands for a new folder."""
    if resume and "game" not in given:
        return RunDirectory.existing(run_dir)
    if run_dir is not None:
        return RunDirectory(Path(run_dir).expanduser())
    return RunDirectory.newest(make_game(configuration.validated(given).game).spec.name) if resume else None


def _from_init(given: dict[str, Any]) -> dict[str, Any]:
    """The settings that follow from `--init`, whose name in `given` becomes a path, as `latest` would soon move on."""
    if not (given.get("init") and isinstance(given["init"], str)):
        return {}
    found = lookup.checkpoint(given["init"], None)
    if not found.mixture:
        given["init"] = str(found.path.absolute())
    game = given.get("game") or loading.game_of(found, None).spec.name
    return {"game": game, "network": found.checkpoint.network.model_dump(exclude={"factory"})}


def _resolve(values: Mapping[str, Any], cpus: int) -> tuple[Settings, Game, bool]:
    """The settings, the game, and whether a GPU is to be used."""
    game = make_game((asked := configuration.validated(values)).game)
    on_gpu = asked.run.device != "cpu" and has_gpu()
    if asked.run.device == "cuda" and not on_gpu:
        raise InputError("torch finds no CUDA GPU here. Give --device auto or --device cpu.")
    for_guests = {"league.mode": "pfsp"} if asked.league.guests else {}
    recipe = recipe_for(game, on_gpu, asked.work(game.spec, cpus))
    settings = configuration.validated(configuration.merged(recipe, for_guests, values))
    if len(game.spec.seats) == 1 and settings.league.mode == "full":
        raise InputError(f"{game.spec.name} has one seat, so there is nobody to exploit. Leave out --league full.")
    return settings.for_game(game.spec, cpus, on_gpu), game, on_gpu


def _check_same_members(stored: Settings, new: Settings) -> None:
    before, after = (", ".join(each.name for each in live_members(settings)) for settings in (stored, new))
    if before != after:
        raise InputError(f"This run trains {before}, which cannot change to {after}. Start a new one with --init.")


def _check_parts(settings: Settings, game: Game) -> list[str]:
    """Try what the workers will need, so that a fault is found before they start. Returns the evaluators' opponents."""
    check_installed(settings.trackers)
    evaluated = make_game(settings.evaluation.game) if settings.evaluation.game else game
    if not game.spec.fits(evaluated.spec):
        raise InputError(f"evaluation.game must have the observations and actions of {game.spec.name}, and does not.")
    if settings.actors.stages and (settings.network.factory or game.spec.sides):
        raise InputError("Your own network cannot be split, nor one for each side. Give --inference central or local.")
    if settings.actors.stages > (stages := settings.network.blocks + 1):
        raise InputError(f"This network has {stages} stages, so --inference goes up to split:{stages}.")
    if settings.network.factory:
        from league.learning.networks import make_network

        make_network(game.spec, settings.network)
    return checked_opponents(settings.evaluation.opponents, evaluated)


@contextlib.contextmanager
def _telling_of_a_full_disk(archive: Archive) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise LeagueError(
            f"The disk is full, so {error.filename or 'a file'} was not written. The run is whole as of step "
            f"{archive.step:,}. Make room, and carry on with --resume."
        ) from None
