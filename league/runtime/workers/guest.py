"""A scripted guest, such as GNU Go, has an actor of its own, so that it holds up no other game."""

import numpy as np

from league.core.recorder import Decisions
from league.eval.opponents import builtin_opponent
from league.games import checks
from league.games.registry import make_game
from league.policies.players import RESIGN, Turns
from league.population.members import guest_name
from league.runtime.assignment import Assignment, Session, keep_working
from league.runtime.messages import Actions, Observed
from league.runtime.supervision.watchdog import end_worker_if_hung
from league.runtime.workers.tables import Tables


def host(session: Session) -> None:
    source = session.settings.league.guests[session.assignment.index]
    game = make_game(session.settings.game, session.spec)
    entrant, name, spec = builtin_opponent(source, game), guest_name(source), session.spec
    assert entrant, "the guests were checked before the run began"
    player, inference = entrant.make_player(), session.connect("inference")
    session.callback(player.close)
    tables, seeds = Tables(session, game, player.tables, name), session.seeds
    while True:  # a player's games all begin together
        live = np.arange(min(player.tables, tables.games_waiting()))
        histories: list[list[int]] = [[] for _ in live]
        tables.begin(live)
        player.begin(int(seeds.integers(2**31)))
        while len(live):
            seats, observations, masks = checks.next_turns(spec, tables.batch, live)
            slots, memories = tables.slots[live, seats], tables.recorder.memories[live, seats]
            actions, versions = np.zeros((2, len(live)), np.int64)
            log_probs, settled = np.zeros((2, len(live)), np.float32)
            if (own := slots == name).any():
                so_far = [histories[table] for table in live[own]]
                actions[own] = player.act(
                    Turns(live[own], seats[own], observations[own], masks[own], so_far, tables.batch)
                )
            if (rest := ~own).any():
                inference.send(Observed(0, slots[rest].tolist(), observations[rest], masks[rest], memories[rest], None))
                answer = inference.expect(Actions)
                actions[rest], log_probs[rest], versions[rest] = answer.actions, answer.log_probs, answer.versions
                memories[rest], settled[rest] = answer.memories, answer.settled
            if (actions == RESIGN).any():  # it counts as a result, but has no final position to learn from
                tables.end(live, np.where(tables.slots[live] == name, -1, 1).astype(np.float32))
                break  # only an engine resigns, and it has one table
            for table, action in zip(live.tolist(), actions.tolist(), strict=True):
                histories[table].append(action)
            over, trajectories = tables.play(
                Decisions(live, seats, observations, masks, actions, log_probs, versions, memories, settled)
            )
            tables.deliver(trajectories)
            live = np.setdiff1d(live, over)


def main(orders: bytes) -> None:
    assignment = Assignment.model_validate_json(orders)
    end_worker_if_hung(assignment.settings.run.stall_seconds, assignment.restarts)
    keep_working(assignment, host)
