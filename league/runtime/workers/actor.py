"""An actor plays a batch of games, asking each seat's slot for its moves, and streams trajectories to the learner."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from league.core.recorder import Decisions
from league.games import checks
from league.games.protocol import Flags, Integers, Observations
from league.games.registry import make_game
from league.population.league import ACTORS
from league.runtime.assignment import Assignment, Session, keep_working
from league.runtime.messages import Actions, Observed
from league.runtime.supervision.watchdog import end_worker_if_hung
from league.runtime.workers.tables import Tables
from league.transport.sockets import Client

if TYPE_CHECKING:
    from league.runtime.workers.answers import OwnSlots


def act(session: Session) -> None:
    size, inference = session.settings.actors.games, _inference(session)
    tables = Tables(session, make_game(session.settings.game, session.spec), size, ACTORS)
    asked: dict[int, tuple[Integers, Integers, Observations, Flags]] = {}  # by request
    requests = itertools.count()

    def ask(games: Integers) -> None:
        seats, observations, masks = checks.next_turns(session.spec, tables.batch, games)
        asked[request := next(requests)] = games, seats, observations, masks
        slots, memories = tables.slots[games, seats].tolist(), tables.recorder.memories[games, seats]
        inference.send(Observed(request, slots, observations, masks, memories, temperature=None))

    tables.batch.reset(first := np.arange(1), first)
    checks.next_turns(session.spec, tables.batch, first)  # a game that compiles does so while the learner starts
    tables.begin(np.arange(size))
    for half in np.array_split(np.arange(size), min(2, size)):  # one is stepped while one is answered
        ask(half)
    while True:
        answer = inference.expect(Actions)
        decisions = Decisions(
            *asked.pop(answer.request),
            answer.actions,
            answer.log_probs,
            answer.versions,
            answer.memories,
            answer.settled,
        )
        over, trajectories = tables.play(decisions)
        tables.begin(over)
        ask(decisions.games)
        tables.deliver(trajectories)


def _inference(session: Session) -> "Client | OwnSlots":
    if not session.settings.actors.runs_network:
        return session.connect("inference")
    from league.runtime.workers.answers import OwnSlots  # and with it torch

    return OwnSlots(session)


def main(orders: bytes) -> None:
    assignment = Assignment.model_validate_json(orders)
    end_worker_if_hung(assignment.settings.run.stall_seconds, assignment.restarts)
    keep_working(assignment, act)
