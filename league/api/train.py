"""`league.train`."""

import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from league.api.arguments import layers
from league.api.start import start
from league.config.loading import flattened, merged
from league.config.resolution import Layers
from league.config.stored import check_code_is_named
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
    records: Sequence[Path | str] | Path | str = (),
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
        records=records,
    )
    cpus, job = available_cpus(), Job.find()
    if seeds is not None:
        if seed is not None or job:
            raise InputError("--seeds cannot be given with --seed, or under torchrun.")
        return _train_seeds(asked, seeds, run_dir, resume, listen, on_status)
    if run_dir is not None:
        _check_holds_no_seeds(Path(run_dir).expanduser())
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
    """Train one run after another, each with the whole machine, in the folders `seed-N`.

    A seed that starts takes its settings from the seed before it, so that all are repeats of one experiment.
    """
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
    previous = next(iter(RunDirectory.of_seeds(folder)), None) if folder and resume else None
    for number, seed in enumerate(seeds, 1):
        have_been_held.clear()  # Until this run starts, a signal ends the command at once.
        run = RunDirectory.of_seed(folder, seed) if folder else None
        own = _like(previous, asked) if previous and run and not run.manifest.exists() else asked
        plan = prepare({**own, "--seeds": {"seed": seed}}, run.path if run else None, resume, available_cpus())
        folder = folder or RunDirectory.create(plan.settings.game).path
        _logger.getChild("plan").info(f"Seed {seed}, which is {number} of {len(seeds)}.")
        previous = RunDirectory.of_seed(folder, seed)
        plan = dataclasses.replace(plan, run=previous)
        status, was_stopped = start(plan, resume, listen, on_status)
        runs.append(status)
        if was_stopped:
            break
    return {"run_dir": str(folder), "runs": runs}


def _like(run: RunDirectory, asked: Layers) -> Layers:
    """Lay the user's settings over those of another seed's run.

    That run's `init` stands, since a name such as `latest` would by now mean one of the seeds.
    """
    stored = run.read_manifest().settings
    check_code_is_named(stored, merged(*asked.values()), run.path)
    rest = {
        source: {key: each for key, each in flattened(layer).items() if key != "init"}
        for source, layer in asked.items()
    }
    return {"the seed before": stored.model_dump(), **rest}


def _check_holds_no_seeds(folder: Path) -> None:
    """Refuse to put a single run into a folder of seeds, which would then no longer stand for its seeds."""
    if not RunDirectory(folder).manifest.exists() and (runs := RunDirectory.of_seeds(folder)):
        raise InputError(
            f"{folder} holds one run for each seed. To continue them, add --seeds with --resume. "
            f"For one of them, name its own folder, such as {runs[0].path}."
        )
