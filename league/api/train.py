"""`league.train`."""

import contextlib
import errno
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from league.config import loading
from league.dashboard.page import write_report
from league.errors import InputError, LeagueError
from league.processes import available_cpus
from league.runtime.cluster.keyring import move_keys_out
from league.runtime.cluster.listening import announce, make_endpoints, place_to_listen
from league.runtime.cluster.node import Node
from league.runtime.cluster.torchrun import Invitation, Job
from league.runtime.coordinator.archive import Archive
from league.runtime.launch import launch
from league.runtime.preparation import Plan, prepare
from league.signals import StopRequest, stop_signals
from league.store.directory import RunDirectory
from league.store.status import Outcome, Status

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
    """Train by self-play until the budget is spent, and return what `league status --json` prints.

    The arguments are the flags of `league train`, with `trackers` for `--tracker` and `settings` for `--set`.
    `on_status` gets the status about twice a second, and last of all with the run's outcome. Under torchrun, the ranks
    after the first return an empty dict.

    Ctrl-C, SIGTERM, a closed terminal and an exception from `on_status` first save the run, and then act as they
    usually do: Ctrl-C raises KeyboardInterrupt. Raises InputError before anything starts, and LeagueError if a worker
    keeps failing or the run stalls.
    """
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
    from_file = loading.read_toml(Path(config).expanduser()) if config else {}
    given, cpus = loading.merged(from_file, settings or {}, flags), available_cpus()
    invitation = Invitation(job) if (job := Job.find()) and job.size > 1 else None
    if job:
        job.check_run_dir(run_dir)
        cpus, resume = max(1, cpus // job.neighbours), True
    if job and job.rank and invitation:
        with stop_signals() as stop:
            Node("rank", given, cpus, stop).follow(invitation, _RANK_PATIENCE_SECONDS)
        stop.let_act()
        return {}

    plan = prepare(given, run_dir, resume, cpus, job.size if job else 1)  # a signal here has nothing to wait for
    place = place_to_listen(listen, job)
    if plan.settings.actors.count == 0 and (invitation or not listen):
        raise InputError("With no actors here, nobody would play. Give --actors 1 or more, or else --listen.")

    with stop_signals() as stop, (run := plan.run or RunDirectory.create(plan.settings.game)).locked():

        def show(status: Status) -> None:
            if on_status:
                with stop.holding_errors():
                    on_status(status.model_dump())

        if plan.is_resumed:
            move_keys_out(run)
        else:
            run.check_unused()
        archive = Archive(run, plan.settings, plan.spec, plan.outsiders)
        if archive.state.progress.share_used >= 1:
            _tell_that_it_is_spent(run, archive)
            if invitation:
                invitation.send(None)
        else:
            _tell_of_the_start(plan, archive, resume)
            manifest = run.record_start(plan.settings, plan.for_machine, archive.step, cpus)
            with _recording_the_outcome(run, archive, stop, show):
                archive.open()
                inside, outside = make_endpoints(run if listen else None, place, job) if place else (None, None)
                if listen and outside:
                    announce(outside, run, plan.settings)
                if invitation:
                    invitation.send(outside)
                launch(run, manifest, archive, plan.pace, stop, show, inside, ranked=bool(invitation))
    stop.let_act()
    return run.read_status().model_dump()


def _tell_that_it_is_spent(run: RunDirectory, archive: Archive) -> None:
    used = f"{run.path} has used its budget, which is a total: {archive.state.progress.describe()}."
    _logger.warning(f"{used} To extend it, give a larger one.")
    if run.written_status().state == "running":  # it was killed after its last save
        _conclude(run, archive, "finished", None)


def _tell_of_the_start(plan: Plan, archive: Archive, resume: bool) -> None:
    if resume:
        _logger.info(f"Resuming at step {archive.step:,}." if plan.is_resumed else _NOTHING_TO_RESUME)
    for notice in plan.notices:
        _logger.getChild("plan").info(notice)
    for warning in plan.warnings:
        _logger.warning(f"Warning: {warning}")


@contextlib.contextmanager
def _recording_the_outcome(
    run: RunDirectory, archive: Archive, stop: StopRequest, show: Callable[[Status], None]
) -> Iterator[None]:
    """However this start ends, short of a kill, the run's status says how, and it has a report."""
    try:
        run.write_status(run.written_status().model_copy(update={"state": "running", "outcome": "running"}))
        yield
    except Exception as error:
        failure = _explained(error, archive)
        cause = str(failure) if isinstance(failure, LeagueError) else f"{type(failure).__name__}: {failure}"
        with contextlib.suppress(OSError):  # the disk may be the cause
            _conclude(run, archive, "failed", cause)
        if failure is error:
            raise
        raise failure from None
    if archive.state.progress.share_used >= 1:
        show(_conclude(run, archive, "finished", None))
    else:
        show(_conclude(run, archive, "interrupted", stop.cause))


def _conclude(run: RunDirectory, archive: Archive, outcome: Outcome, cause: str | None) -> Status:
    ending = {"state": "stopped", "outcome": outcome, "cause": cause, "saved_step": archive.step}
    run.write_status(status := run.written_status().model_copy(update={**ending, "workers": []}))
    write_report(run)
    return status


def _explained(error: Exception, archive: Archive) -> Exception:
    if not (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)):
        return error
    return LeagueError(
        f"The disk is full, so {error.filename or 'a file'} was not written. The run is whole as of step "
        f"{archive.step:,}. Make room, and carry on with --resume."
    )
