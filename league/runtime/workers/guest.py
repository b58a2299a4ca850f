"""The process of a scripted guest's actor."""

from league.games.registry import make_game
from league.runtime.assignment import Assignment, Session, keep_working
from league.runtime.roles.actor import Output
from league.runtime.roles.guest import GuestActor
from league.runtime.supervision.watchdog import end_worker_if_hung
from league.runtime.workers.links import Links
from league.runtime.workers.remote import RemoteSlots


def act(session: Session) -> None:
    settings, assignment = session.settings, session.assignment
    game = make_game(settings.game, session.spec)
    slots = RemoteSlots(session.connect("inference"), settings.network.memory)
    source = settings.league.guests[assignment.index]
    actor = GuestActor(source, game, assignment.experience, settings, slots, session.seeds)
    session.callback(actor.close)
    links = Links(session, actor.name, actor.size)

    def send(output: Output) -> None:
        links.report(output)
        links.deliver(output)

    while True:
        actor.play(links.next_series(), send)


def main(orders: bytes) -> None:
    assignment = Assignment.model_validate_json(orders)
    end_worker_if_hung(assignment.settings.run.stall_seconds, assignment.restarts)
    keep_working(assignment, act)
