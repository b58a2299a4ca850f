"""An actor's process: it asks each seat's slot for its moves, and streams experience to the learner."""

from collections import deque

import numpy as np

from league.core.policy import Policy
from league.games import checks
from league.games.protocol import Integers
from league.games.registry import make_game
from league.population.league import ACTORS
from league.runtime.assignment import Assignment, Session, keep_working
from league.runtime.roles.actor import Actor
from league.runtime.supervision.watchdog import end_worker_if_hung
from league.runtime.workers.links import Links
from league.runtime.workers.remote import RemoteSlots

# The games join over this many requests. If all began together, the learner would wait until all had played an
# unroll, and then get a burst of batches that hold only openings.
_STAGGERED_REQUESTS = 256


def act(session: Session) -> None:
    settings, size = session.settings, session.settings.actors.games
    game, slots = make_game(settings.game, session.spec), _slots(session)
    actor = Actor(game, session.assignment.experience, settings, slots, size, session.seeds)
    session.callback(actor.close)
    links = Links(session, ACTORS, size)

    def begin(games: Integers) -> None:
        while actor.games_waiting < len(games):
            actor.add(links.next_series())
        actor.begin(games)

    actor.batch.reset(first := np.arange(1), first)
    checks.next_turns(session.spec, actor.batch, first)  # A game that compiles does so while the learner starts.
    joining = deque(np.array_split(np.arange(size), min(_STAGGERED_REQUESTS, size)))
    for _ in range(min(2, size)):  # One half is stepped while the other is answered.
        begin(new := joining.popleft())
        actor.ask(new)
    while True:
        output = actor.step()
        links.report(output)
        begin(new := np.append(output.over, joining.popleft()) if joining else output.over)
        actor.ask(np.concatenate([output.going, new]))
        links.deliver(output)


def _slots(session: Session) -> Policy:
    if not session.settings.actors.runs_network:
        return RemoteSlots(session.connect("inference"), session.settings.network.memory)
    from league.runtime.workers.pulled import PulledSlots  # It imports torch.

    return PulledSlots(session)


def main(orders: bytes) -> None:
    assignment = Assignment.model_validate_json(orders)
    end_worker_if_hung(assignment.settings.run.stall_seconds, assignment.restarts)
    keep_working(assignment, act)
