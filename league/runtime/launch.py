"""One start of a run: its processes go up, the coordinator runs, and they all come down."""

from collections.abc import Callable

import numpy as np

from league.config.loading import flattened
from league.population.members import guest_name
from league.runtime.assignment import Assignment, Endpoint
from league.runtime.coordinator.archive import Archive
from league.runtime.coordinator.loop import Coordinator
from league.runtime.coordinator.pace import Pace
from league.runtime.coordinator.reporter import Reporter
from league.runtime.supervision.supervisor import Supervisor
from league.store.directory import Manifest, RunDirectory
from league.store.status import Status
from league.tracking import Subject
from league.tracking.process import Trackers
from league.transport.sockets import Server, private_addresses


def launch(
    run: RunDirectory,
    manifest: Manifest,
    archive: Archive,
    pace: Pace,
    should_stop: Callable[[], bool],
    on_status: Callable[[Status], None],
    endpoint: Endpoint | None,
    ranked: bool,
) -> None:
    start = manifest.starts[-1]
    settings, spec = start.settings, archive.spec
    seeds = np.random.default_rng([settings.seed, len(manifest.starts)])  # so a resumed run plays fresh games
    details = flattened(start.model_dump(include={"settings", "versions", "cpus"}))
    subject = Subject(id=manifest.id, name=run.path.absolute().name, folder=run.path.absolute(), details=details)
    frozen, guests = archive.state.roster.frozen, enumerate(settings.league.guests)
    workers = {
        "learner": range(1),
        "inference": range(1),
        "actor": range(settings.actors.count or 0),
        "evaluator": range(settings.evaluation.count),
        "guest": [index for index, source in guests if frozen[guest_name(source)].scripted],
        "gateway": range(bool(endpoint)),
    }
    with (
        Trackers.running(settings.trackers, subject) as trackers,
        private_addresses() as addresses,
        Server(addresses + "coordinator") as server,
        Supervisor(run.logs) as supervisor,
    ):
        common = Assignment(
            settings=settings, spec=spec, seed=0, cpus=start.cpus, addresses=addresses, endpoint=endpoint, ranked=ranked
        )
        for role, indices in workers.items():
            for index in indices:
                own = {"seed": int(seeds.integers(2**63)), "index": index}
                supervisor.start(role, f"{role}-{index}", common.model_copy(update=own))
        reporter = Reporter(run, archive, trackers, settings, on_status)
        seed = int(seeds.integers(2**63))
        Coordinator(settings, archive, server, supervisor, reporter, pace, seed, ranked).run(should_stop)
