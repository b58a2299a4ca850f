import contextlib
import dataclasses
import threading

import numpy as np
import pytest

from league.config.loading import merged, validated
from league.policies.network import NetworkPolicy
from league.runtime.assignment import SERVERS, Session
from league.runtime.messages import Actions, Weights
from league.runtime.workers.answers import OwnSlots
from league.runtime.workers.inference import serve
from league.transport.sockets import Lost
from tests.commands import wait_until
from tests.runtime.loopback import gateway_of
from tests.runtime.samples import OBSERVED, SETTINGS, SPEC


def serve_until_lost(assignment):
    with contextlib.suppress(Lost), Session(assignment) as session:
        serve(session)


@pytest.mark.parametrize("place", ["local", "split:1"])
def test_a_remote_move_comes_wholly_from_the_version_that_it_names_though_the_learner_has_moved_on(place):
    settings = validated(merged(SETTINGS.model_dump(), {"actors.inference": place, "actors.pull_seconds": 60}))
    seeds, policy = np.random.default_rng(0), NetworkPolicy(SPEC, settings.network)
    request = dataclasses.replace(OBSERVED, observations=OBSERVED.observations + 1, whole=True)
    weights, expected = {}, {}
    for version in (1, 2):
        shapes = policy.network.weights().items()
        weights[version] = {key: seeds.normal(0, 0.4, each.shape).astype(np.float32) for key, each in shapes}
        policy.load(version, weights[version])
        expected[version] = policy.choose(request.observations, request.masks, request.memories, 1, 0, True)
    assert np.abs(expected[1].probabilities - expected[2].probabilities).max() > 0.01

    def version_that_answers(client):
        client.send(request)
        answer = client.expect(Actions)
        probabilities = expected[version := int(answer.versions[0])].probabilities
        np.testing.assert_allclose(answer.probabilities, probabilities, atol=1e-6)
        np.testing.assert_allclose(np.exp(answer.log_probs), probabilities[0, answer.actions], atol=1e-6)
        return version

    with gateway_of(settings, SPEC) as (endpoint, servers, assignment):
        (server := threading.Thread(target=serve_until_lost, args=[assignment], daemon=True)).start()
        subscriber, _ = servers["learner"].receive()
        servers["learner"].send(subscriber, Weights("main", 1, weights[1]))
        with Session(assignment.model_copy(update={"endpoint": endpoint, "remote": SERVERS})) as session:
            actor, evaluator = OwnSlots(session), session.connect("inference")
            assert version_that_answers(actor) == 1
            servers["learner"].send(subscriber, Weights("main", 2, weights[2]))
            wait_until(lambda: version_that_answers(evaluator) == 2)
            assert (version_that_answers(actor), version_that_answers(OwnSlots(session))) == (1, 2)
        servers["learner"].close()
        server.join()
