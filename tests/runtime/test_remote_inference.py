import contextlib
import threading

import numpy as np
import pytest

from league.config.loading import merged, validated
from league.core.policy import PROBABILITIES, VERSIONS, Request
from league.policies.network import NetworkPolicy
from league.runtime.assignment import SERVERS, Session
from league.runtime.messages import Actions, Weights
from league.runtime.workers.inference import serve
from league.runtime.workers.pulled import PulledSlots
from league.runtime.workers.remote import RemoteSlots
from league.transport.sockets import Client, Lost, Server, private_addresses
from tests.commands import wait_until
from tests.runtime.loopback import gateway_of
from tests.runtime.samples import EXPERIENCE, OBSERVED, SETTINGS, SPEC


def serve_until_lost(assignment):
    with contextlib.suppress(Lost), Session(assignment) as session:
        serve(session)


@pytest.mark.parametrize("place", ["local", "split:1"])
def test_a_remote_move_comes_wholly_from_the_version_that_it_names_though_the_learner_has_moved_on(place):
    settings = validated(merged(SETTINGS.model_dump(), {"actors.inference": place, "actors.pull_seconds": 60}))
    seeds, policy = np.random.default_rng(0), NetworkPolicy(SPEC, settings.network)
    extras = (PROBABILITIES, *EXPERIENCE.extras)
    request = Request(OBSERVED.observations + 1, OBSERVED.masks, OBSERVED.memories, extras=extras, members=["main"])
    weights, expected = {}, {}
    for version in (1, 2):
        shapes = policy.network.weights().items()
        weights[version] = {key: seeds.normal(0, 0.4, each.shape).astype(np.float32) for key, each in shapes}
        policy.load(version, weights[version])
        expected[version] = policy.submit(request).extras[PROBABILITIES]
    assert np.abs(expected[1] - expected[2]).max() > 0.01

    def version_that_answers(slots):
        answer = slots.submit(request).result()
        probabilities = expected[version := int(answer.extras[VERSIONS][0])]
        np.testing.assert_allclose(answer.extras[PROBABILITIES], probabilities, atol=1e-6)
        chances = np.exp(answer.extras["behaviour_log_probs"])
        np.testing.assert_allclose(chances, probabilities[0, answer.actions], atol=1e-6)
        return version

    with gateway_of(settings, SPEC) as (endpoint, servers, assignment):
        (server := threading.Thread(target=serve_until_lost, args=[assignment], daemon=True)).start()
        subscriber, _ = servers["learner"].receive()
        servers["learner"].send(subscriber, Weights("main", 1, weights[1]))
        with Session(assignment.model_copy(update={"endpoint": endpoint, "remote": SERVERS})) as session:
            actor, evaluator = PulledSlots(session), RemoteSlots(session.connect("inference"), memory=0)
            assert version_that_answers(actor) == 1
            servers["learner"].send(subscriber, Weights("main", 2, weights[2]))
            wait_until(lambda: version_that_answers(evaluator) == 2)
            assert (version_that_answers(actor), version_that_answers(PulledSlots(session))) == (1, 2)
        servers["learner"].close()
        server.join()


@pytest.mark.parametrize(("answered", "awaited"), [([2, 0, 1], [0, 1, 2]), ([0, 1, 2], [2, 0, 1])])
def test_each_request_gets_its_own_answer_in_whatever_order_they_come(answered, awaited):
    request = Request(OBSERVED.observations, OBSERVED.masks, OBSERVED.memories, members=["main"])
    with (
        private_addresses() as addresses,
        Server(addresses + "inference") as server,
        Client(addresses + "inference") as client,
    ):
        slots = RemoteSlots(client, memory=0)
        pending = [slots.submit(request) for _ in range(3)]
        heard = [server.receive() for _ in pending]
        for place in answered:
            peer, asked = heard[place]
            server.send(
                peer,
                Actions(asked.request, np.array([place]), asked.memories, {VERSIONS: np.array([10 + place])}, 0.25),
            )
        decisions = [pending[place].result() for place in awaited]
    assert [(each.actions[0], each.extras[VERSIONS][0]) for each in decisions] == [
        (each, 10 + each) for each in awaited
    ]
    assert slots.cpu_seconds == 0.75
