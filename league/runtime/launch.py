"""One start of a run across processes: the workers go up, the coordinator runs, and they all come down."""

from collections.abc import Callable

import numpy as np

from league.population.members import guest_name
from league.runtime.assignment import Assignment, Endpoint
from league.runtime.coordinator.keeper import Keeper
from league.runtime.coordinator.loop import Coordinator
from league.runtime.preparation import Plan
from league.runtime.supervision.supervisor import Supervisor
from league.store.directory import RunDirectory
from league.transport.sockets import Server, private_addresses


def launch(
    run: RunDirectory,
    plan: Plan,
    keeper: Keeper,
    seeds: np.random.Generator,
    should_stop: Callable[[], bool],
    endpoint: Endpoint | None,
    ranked: bool,
) -> None:
    """`endpoint` is where other machines join, if they may. `ranked` says that this is rank 0 of several."""
    settings, frozen = plan.for_machine, keeper.league.roster.frozen
    workers = {
        "learner": [0],
        "inference": [0],
        "actor": range(settings.actors.count or 0),
        "evaluator": range(settings.evaluation.count),
        "guest": [index for index, source in enumerate(settings.league.guests) if frozen[guest_name(source)].scripted],
        "gateway": [0] if endpoint else [],
    }
    with (
        private_addresses() as addresses,
        Server(addresses + "coordinator") as server,
        Supervisor(run.logs) as supervisor,
    ):
        common = Assignment(
            settings=settings,
            experience=plan.experience,
            seed=0,
            cpus=plan.cpus,
            addresses=addresses,
            endpoint=endpoint,
            ranked=ranked,
        )
        for role, indices in workers.items():
            for index in indices:
                own = {"seed": int(seeds.integers(2**63)), "index": index}
                supervisor.start(role, f"{role}-{index}", common.model_copy(update=own))
        coordinator = Coordinator(settings, plan.experience, keeper, server, supervisor, plan.pace, ranked, plan.cpus)
        coordinator.run(should_stop)
