"""`league.train`."""

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from league.api.arguments import layers
from league.api.start import start
from league.config.loading import merged
from league.config.resolution import Layers
from league.errors import InputError, check_number
from league.processes import available_cpus
from league.runtime.cluster.node import Node
from league.runtime.cluster.torchrun import Invitation, Job
from league.runtime.preparation import prepare
from league.signals import have_been_held, stop_signals
from league.store.directory import RunDirectory

MAX_SEEDS = 100
_RANK_PATIENCE_SECONDS = 300.0
_logger = logging.getLogger("league")


def train(
    game: str | None = None,
    *,
    run_dir: Path | str | None = None,
    minutes: float | None = None,
    moves: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    resume: bool = False,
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
    listen: str | None = None,
    trackers: Sequence[str] = (),
    on_status: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Train by self-play until the budget is spent, and return what `league status --json` prints.

    The arguments are the flags of `league train`, with `trackers` for `--tracker` and `settings` for `--set`.
    `on_status` gets the status about twice a second, and last of all with the run's outcome. With `seeds`, it returns
    `{"run_dir": ..., "runs": [status, ...]}`. Under torchrun, the ranks after the first return an empty dict.

    Ctrl-C, SIGTERM, a closed terminal and an exception from `on_status` first save the run, and then act as they
    usually do: Ctrl-C raises KeyboardInterrupt. Raises InputError before anything starts, and LeagueError if a worker
    keeps failing or the run stalls.
    """
    asked = layers(
        game,
        minutes=minutes,
        moves=moves,
        steps=steps,
        seed=seed,
        config=config,
        settings=settings,
        algorithm=algorithm,
        deterministic=deterministic,
        league=league,
        init=init,
        actors=actors,
        games_per_actor=games_per_actor,
        network=network,
        inference=inference,
        device=device,
        trackers=trackers,
    )
    cpus, job = available_cpus(), Job.find()
    if seeds is not None:
        if seed is not None or job:
            raise InputError("--seeds cannot be given with --seed, or under torchrun.")
        return _train_seeds(asked, seeds, run_dir, resume, listen, on_status)
    invitation = Invitation(job) if job and job.size > 1 else None
    if job:
        job.check_run_dir(run_dir)
        cpus, resume = max(1, cpus // job.neighbours), True
    if job and job.rank and invitation:
        with stop_signals() as stop:
            Node("rank", merged(*asked.values()), cpus, stop).follow(invitation, _RANK_PATIENCE_SECONDS)
        stop.let_act()
        return {}
    plan = prepare(asked, run_dir, resume, cpus, job.size if job else 1)  # A signal here has nothing to wait for.
    return start(plan, resume, listen, on_status, job, invitation)[0]


def _train_seeds(
    asked: Layers,
    seeds: Sequence[int],
    run_dir: Path | str | None,
    resume: bool,
    listen: str | None,
    on_status: Callable[[dict[str, Any]], None] | None,
) -> dict[str, Any]:
    """Train one run after another, each with the whole machine, in the folders `seed-N`."""
    for seed in seeds:
        check_number("Each of --seeds", seed, 0, 2**63 - 1, whole=True)
    if not 1 <= len(set(seeds)) == len(seeds) <= MAX_SEEDS:
        raise InputError(f"--seeds takes from 1 to {MAX_SEEDS} different seeds, as in --seeds 1,2,3.")
    if resume and run_dir is None:
        raise InputError(
            "To resume several seeds, repeat the command with --run-dir, naming the folder that holds them."
        )
    folder, runs = Path(run_dir).expanduser() if run_dir else None, []
    if folder and RunDirectory(folder).manifest.exists():
        raise InputError(f"{folder} is a single run. Choose another --run-dir for --seeds.")
    if folder and not resume:
        for seed in seeds:
            RunDirectory.of_seed(folder, seed).check_unused()
    for number, seed in enumerate(seeds, 1):
        have_been_held.clear()  # Until this run starts, a signal ends the command at once.
        own = {**asked, "--seeds": {"seed": seed}}
        plan = prepare(own, folder and RunDirectory.of_seed(folder, seed).path, resume, available_cpus())
        folder = folder or RunDirectory.create(plan.settings.game).path
        _logger.getChild("plan").info(f"Seed {seed}, which is {number} of {len(seeds)}.")
        plan = dataclasses.replace(plan, run=RunDirectory.of_seed(folder, seed))
        status, was_stopped = start(plan, resume, listen, on_status)
        runs.append(status)
        if was_stopped:
            break
    return {"run_dir": str(folder), "runs": runs}
