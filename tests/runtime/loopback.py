"""A run as another machine meets it, in this process."""

import contextlib
import threading

from league.runtime.assignment import Assignment, Session
from league.runtime.cluster.gateway import Gateway
from league.runtime.cluster.listening import make_endpoints, place_to_listen
from league.transport.sockets import Server, private_addresses
from tests.fakes import algorithm_for


@contextlib.contextmanager
def gateway_of(settings, spec):
    """A real gateway on loopback. Yields its endpoint, the bare servers behind it, and a local worker's assignment."""
    experience = algorithm_for(spec, settings.network).experience_spec()
    inside, endpoint = make_endpoints(None, place_to_listen("tcp://127.0.0.1:0", None), None)
    with private_addresses() as addresses, contextlib.ExitStack() as stack:
        servers = {name: stack.enter_context(Server(addresses + name)) for name in ("coordinator", "learner")}
        assignment = Assignment(
            settings=settings, experience=experience, seed=0, cpus=1, addresses=addresses, endpoint=inside
        )
        relay, done = Gateway(stack.enter_context(Session(assignment))), threading.Event()
        thread = threading.Thread(target=lambda: [relay.turn() for _ in iter(done.is_set, True)])
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield endpoint, servers, assignment
