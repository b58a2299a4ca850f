"""One start of a run, from its plan to its outcome: the lock, the signals, the trackers and the report."""

import contextlib
import errno
import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from league.config.loading import flattened
from league.dashboard.page import write_report
from league.errors import InputError, LeagueError
from league.runtime.cluster.keyring import move_keys_out
from league.runtime.cluster.listening import announce, make_endpoints, place_to_listen
from league.runtime.cluster.torchrun import Invitation, Job
from league.runtime.coordinator.archive import Archive
from league.runtime.coordinator.keeper import Keeper
from league.runtime.coordinator.reporter import Reporter
from league.runtime.launch import launch
from league.runtime.preparation import Plan
from league.signals import StopRequest, stop_signals
from league.store.directory import Manifest, RunDirectory
from league.store.status import Outcome, Status
from league.tracking import Subject, check_installed
from league.tracking.process import Trackers

_logger = logging.getLogger("league")
_NOTHING_TO_RESUME = "There is no run to resume, so this starts one."


def start(
    plan: Plan,
    resume: bool,
    listen: str | None,
    on_status: Callable[[dict[str, Any]], None] | None,
    job: Job | None = None,
    invitation: Invitation | None = None,
) -> tuple[dict[str, Any], bool]:
    """Train until the budget is spent or a signal comes. Return the run's status, and whether a signal came."""
    settings = plan.for_machine
    check_installed(settings.trackers)
    if listen and settings.run.deterministic:
        raise InputError("A deterministic run is one process, so it takes no --listen.")
    place = place_to_listen(listen, job)
    if settings.actors.count == 0 and (invitation or not listen):
        raise InputError("With no actors here, nobody would play. Give --actors 1 or more, or else --listen.")

    with stop_signals() as stop, (run := plan.run or RunDirectory.create(settings.game)).locked():

        def show(status: Status) -> None:
            if on_status:
                with stop.holding_errors():
                    on_status(status.model_dump())

        if plan.is_resumed:
            move_keys_out(run)
        else:
            run.check_unused()
        archive = Archive(run, plan.settings, plan.experience.game, plan.outsiders)
        if archive.is_finished:
            _tell_that_it_is_spent(run, archive)
            if invitation:
                invitation.send(None)
        else:
            _tell_of_the_start(plan, archive, resume)
            manifest = run.record_start(plan.settings, settings, archive.step, plan.cpus)
            with _recording_the_outcome(run, archive, stop, show), contextlib.ExitStack() as stack:
                archive.open()
                inside, outside = make_endpoints(run if listen else None, place, job) if place else (None, None)
                if listen and outside:
                    announce(outside, run, plan.settings)
                if invitation:
                    invitation.send(outside)
                trackers = stack.enter_context(Trackers.running(settings.trackers, _subject(run, manifest)))
                seeds = np.random.default_rng([settings.seed, len(manifest.starts)])  # A resumed run plays fresh games.
                reporter = Reporter(run, archive, trackers, settings, show)
                keeper = Keeper(settings, archive, reporter, int(seeds.integers(2**63)))
                if settings.run.deterministic:
                    from league.runtime.deterministic.loop import run_deterministically  # It imports torch.

                    run_deterministically(settings, plan.experience, keeper, stop)
                else:
                    launch(run, plan, keeper, seeds, stop, inside, ranked=bool(invitation))
    stop.let_act()
    return run.read_status().model_dump(), stop()


def _subject(run: RunDirectory, manifest: Manifest) -> Subject:
    details = flattened(manifest.starts[-1].model_dump(include={"settings", "versions", "cpus"}))
    return Subject(id=manifest.id, name=run.name, folder=run.path.absolute(), details=details)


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
    """Write how this start ends into the run's status, and write its report. Only a kill prevents that."""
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
    if archive.is_finished:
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
