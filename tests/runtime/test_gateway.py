import contextlib
import dataclasses

import numpy as np
import pytest
import zmq

from league.algorithms.common.actor_critic import FromPolicy
from league.algorithms.vtrace import VTrace
from league.config.loading import validated
from league.runtime.assignment import release
from league.runtime.cluster import gateway, screening
from league.runtime.cluster.screening import Screen
from league.runtime.messages import Delivery, Dropped, Evaluated, Fetch, Hello, Join, Notice, Results, Saved, Wanted
from league.transport.codec import encode
from league.transport.keys import Key
from league.transport.sockets import Client, Lost, NotAdmitted, Refused
from tests.commands import wait_until
from tests.fakes import algorithm_for
from tests.runtime.loopback import gateway_of
from tests.runtime.samples import EXPERIENCE, HONEST, OBSERVED, SCREEN, SETTINGS, SPEC, TRAJECTORIES, zeros


def screen_of(**changes):
    return Screen(SETTINGS, algorithm_for(dataclasses.replace(SPEC, **changes)).experience_spec())


@pytest.fixture
def run():
    with gateway_of(SETTINGS, SPEC) as (endpoint, servers, _):
        yield endpoint, servers


def test_it_relays_both_ways_and_each_end_learns_of_the_others_going(run):
    endpoint, servers = run
    with endpoint.join("learner")[0] as leaver, endpoint.join("learner")[0] as stayer:
        leaver.send(Delivery(TRAJECTORIES))
        peer, delivery = servers["learner"].receive()
        np.testing.assert_equal(delivery.experience, TRAJECTORIES)
        servers["learner"].send(peer, Notice("thanks"))
        assert leaver.expect(Notice).text == "thanks"
        leaver.close()
        wait_until(lambda: not servers["learner"].poll() and not servers["learner"].has(peer))
        servers["learner"].close()
        with pytest.raises(Lost, match="at the run's learner"):
            stayer.poll(None)


def test_a_wrong_key_or_none_gets_nothing(run):
    (endpoint, servers), stranger = run, Key.pair()[1]
    for key in (stranger, stranger.model_copy(update={"other": endpoint.key.other})):
        with pytest.raises(NotAdmitted):
            endpoint.model_copy(update={"key": key}).join("coordinator")
    with (
        zmq.Context.instance().socket(zmq.DEALER) as keyless,
        keyless.get_monitor_socket(zmq.EVENT_DISCONNECTED) as end,
    ):
        keyless.linger = 0
        keyless.connect(endpoint.address)
        with contextlib.suppress(zmq.Again):  # it may have been shut out already
            keyless.send_multipart(encode(Join("coordinator", release(), "")), zmq.NOBLOCK)
        end.recv_multipart()
        keyless.disable_monitor()
        assert not keyless.poll(0)
    with endpoint.join("coordinator")[0] as honest:
        honest.send(Wanted("", 8))
        assert servers["coordinator"].receive()[1] == Wanted("", 8)


def test_another_release_is_refused_by_name(run):
    with Client(run[0].address, run[0].key) as client:
        client.send(Join("coordinator", "0.0.1", ""))
        with pytest.raises(Refused, match=f"the run has league {release()}, and this is 0.0.1"):
            client.poll(None)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([[b"\xc1"]], "malformed"),
        ([encode(Wanted("", np.array([8, 8])))], "games has the wrong type"),
        ([encode(Hello("learner"))], "may not send this"),
        ([encode(Fetch("main"))] * 50, "in a second"),
    ],
)
def test_a_bad_message_is_dropped_and_counted_and_its_sender_is_told(run, monkeypatch, frames, cause):
    endpoint, servers = run
    monkeypatch.setattr(gateway, "MAX_MESSAGES_A_SECOND", 3)
    with endpoint.join("coordinator")[0] as client:
        for each in frames * 2:  # whatever follows the first that is dropped goes unread
            client.socket.send_multipart(each)
        with pytest.raises(Refused, match=cause):
            client.poll(None)
    while isinstance(heard := servers["coordinator"].receive()[1], Fetch):
        pass
    assert (type(heard), heard.count, cause in heard.reason) == (Dropped, 1, True)
    endpoint.join("coordinator")[0].close()


@pytest.mark.parametrize("field", ["server", "release", "start"])
def test_a_join_with_an_array_in_it_is_refused_and_the_gateway_goes_on(run, field):
    endpoint = run[0]
    with Client(endpoint.address, endpoint.key) as client:
        client.send(dataclasses.replace(Join("coordinator", release(), ""), **{field: np.arange(2)}))
        with pytest.raises(Refused, match=f"Join: {field} has the wrong type"):
            client.poll(10)
    endpoint.join("coordinator")[0].close()


def test_an_honest_delivery_passes_however_large():
    """One seat's trajectory, in a game with the largest observations, is over 64 MB."""
    spec, rows = dataclasses.replace(SPEC, observation_shape=(250_000,)), 70
    arrays = {name: zeros(rows, dtype=each.dtype) for name, each in TRAJECTORIES.items() if len(each) == 3}
    arrays = {name: each[1:] for name, each in TRAJECTORIES.items()} | arrays
    arrays |= {"lengths": np.array([rows]), "masks": np.ones((rows, 2), bool), "observations": zeros(rows, 250_000)}
    arrays["observations"][:, 0] = np.arange(rows)
    with gateway_of(SETTINGS, spec) as (endpoint, servers, _), endpoint.join("learner")[0] as actor:
        actor.send(Delivery(arrays))
        _, arrived = wait_until(lambda: actor.poll() or servers["learner"].poll())
    assert np.array_equal(arrived.experience["observations"], arrays["observations"])


def test_the_limits_leave_room_for_every_record_of_the_largest_actor():
    games, unroll = 4096, SETTINGS.learner.unroll_length
    count, rows = games * 2, games * 2 * unroll
    arrays = {name: zeros(rows, dtype=each.dtype) for name, each in TRAJECTORIES.items() if len(each) == 3}
    arrays |= {name: each[1:].repeat(count, 0) for name, each in TRAJECTORIES.items() if len(each) == 2}
    arrays |= {"lengths": np.full(count, unroll), "masks": np.ones((rows, 2), bool), "observations": zeros(rows, 1)}
    assert screen_of(observation_shape=(1,)).objection("learner", Delivery(arrays)) is None
    assert screen_of(observation_shape=(1000,)).max_bytes > rows * 4000


def test_a_worker_that_does_not_wait_for_answers_is_dropped(monkeypatch):
    monkeypatch.setattr(screening, "MAX_BYTES", 1500)
    monkeypatch.setattr(screening, "_most_bytes_in_flight", lambda *_: 0)
    with gateway_of(SETTINGS, SPEC) as (endpoint, _, _), endpoint.join("learner")[0] as actor:
        for _ in range(10):
            actor.send(Delivery(TRAJECTORIES))
        with pytest.raises(Refused, match="no wait for an answer"):
            actor.poll(None)


@pytest.mark.parametrize(("bound", "size"), [(None, 1e20), (None, -3e38), (None, 1e-30), (1e20, 1e20), (1e35, -1e35)])
def test_rewards_of_any_finite_scale_pass(bound, size):
    screen = screen_of(return_bound=bound)

    def objections(reward):
        results = Results(1, np.full((1, 2), reward, np.float32), np.array([3]), {})
        return [screen.objection(*delivery(rewards=[0, reward, 0])), screen.objection("coordinator", results)]

    assert objections(size) == [None, None]
    assert ["not finite" in each for each in objections(np.inf)] == [True, True]


@pytest.mark.parametrize(
    ("keys", "passes"),
    [
        ([], True),
        (["coins"], True),
        (["lives", f"coins/{SPEC.seats[0]}", f"coins/{SPEC.seats[1]}"], True),
        (["coins/nobody"], False),
        ([f"gems/{SPEC.seats[0]}"], False),
    ],
)
def test_info_may_have_any_of_the_logged_keys_for_the_game_or_for_a_seat(keys, passes):
    screen = Screen(validated({"game": SPEC.name, "run.log_info": ["coins", "lives"]}), EXPERIENCE)
    results = Results(1, zeros(1, 2), np.array([3]), {key: [1.0] for key in keys})
    assert (screen.objection("coordinator", results) is None) == passes


def delivery(**changes):
    return "learner", Delivery(
        TRAJECTORIES | {key: np.array(each, TRAJECTORIES[key].dtype) for key, each in changes.items()}
    )


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (delivery(rewards=[0, np.nan, 0]), "rewards is not finite"),
        (delivery(rewards=[0, 1e30, 0]), "range from -2e+12 to 2e+12"),  # in a game that is bounded by 2
        (delivery(lengths=[2, 2]), "observations has a bad shape"),
        (delivery(lengths=[4, -1]), "lengths is not finite, or is out of the range from 1 to 128"),
        (delivery(actions=[0, 1, 0]), "illegal"),
        (delivery(actions=[0, -2, 0]), "actions is not finite, or is out of the range from 0 to 1"),
        (delivery(members=[0, 1]), "not live"),
        (
            delivery(behaviour_log_probs=[0, -1e9, 0]),
            "behaviour_log_probs is not finite, or is out of the range from -80 to 0.001",
        ),
        (("learner", Delivery({})), "other arrays"),
        (("inference", dataclasses.replace(OBSERVED, masks=~OBSERVED.masks)), "allows nothing"),
        (("inference", dataclasses.replace(OBSERVED, temperature=float("nan"))), "temperature"),
        (("inference", dataclasses.replace(OBSERVED, temperature=zeros())), "temperature has the wrong type"),
        (("inference", dataclasses.replace(OBSERVED, extras=["logits"])), "unknown extras"),
        (("inference", dataclasses.replace(OBSERVED, extras=["versions"] * 100)), "unknown extras"),
        (("learner", Delivery(TRAJECTORIES | {"more": zeros(3)})), "other arrays"),
        (("inference", Fetch("../state")), "no member's name"),
        (("coordinator", Saved(1, {}, {})), "may not send"),
        (("coordinator", Wanted("guest-gnugo:1", 8)), "may not send"),
        (("coordinator", Evaluated({"step": 1}, {}, None)), "not an evaluation's"),
        (("coordinator", Evaluated({}, {"../run.json": b""}, None)), "bad name"),
    ],
)
def test_the_screen_names_what_is_wrong(sent, cause):
    assert cause in SCREEN.objection(*sent)
    assert [SCREEN.objection(*each) for each in HONEST] == [None] * len(HONEST)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ([1, 2, -1.0], None),
        ([1, 0, 0.25], None),
        ([0, 0, 0.0], "illegal"),  # masked
        ([2, 0, 0.0], "illegal"),  # an option that only the other choice has
        ([1, 0.5, 0.0], "illegal"),
        ([1, -1, 0.0], "illegal"),
        ([1, 0, 1.5], "illegal"),
        ([1, 0, np.nan], "actions is not finite"),
        ([1, 0], "actions has a bad shape"),
    ],
)
def test_each_part_of_a_mixed_action_is_screened(action, cause):
    arrays = {"masks": np.array([[0, 1, 1, 1, 1]] * 3, bool), "actions": np.array([action] * 3, np.float32)}
    objection = screen_of(factors=(2, 3), continuous=1).objection("learner", Delivery(TRAJECTORIES | arrays))
    assert cause in objection if cause else objection is None


def test_a_continuous_game_has_empty_masks_and_densities_above_one():
    screen = screen_of(actions=0, continuous=2)
    arrays = TRAJECTORIES | {"masks": zeros(3, 0, dtype=bool), "behaviour_log_probs": zeros(3) + 8}
    assert screen.objection("learner", Delivery(arrays | {"actions": zeros(3, 2) - 1})) is None
    assert "from -1 to 1" in screen.objection("learner", Delivery(arrays | {"actions": zeros(3, 2) - 1.01}))
    assert screen.objection("inference", dataclasses.replace(OBSERVED, masks=zeros(1, 0, dtype=bool))) is None


def test_a_request_needs_an_option_in_each_choice():
    asking = dataclasses.replace(OBSERVED, masks=np.array([[0, 0, 1, 1, 1]], bool))
    assert "allows nothing" in screen_of(factors=(2, 3)).objection("inference", asking)


def test_an_array_that_an_algorithm_records_is_held_to_the_shape_and_bounds_that_it_declares():
    class Recording(VTrace):
        def recorded(self):
            return super().recorded() | {"odds": FromPolicy(lambda choice: choice.policy.probabilities(), (2,), 0, 1)}

    screen = Screen(SETTINGS, algorithm_for(SPEC, kind=Recording).experience_spec())

    def objection(odds):
        return screen.objection(
            "learner", Delivery(TRAJECTORIES | {"odds": np.array([[0, 1], [1, 0], odds], np.float32)})
        )

    assert objection([0.5, 0.5]) is None
    for bad in (1.01, -0.01, np.nan):
        assert objection([0.5, bad]) == "Delivery: odds is not finite, or is out of the range from 0 to 1"
    assert "odds has a bad shape" in screen.objection("learner", Delivery(TRAJECTORIES | {"odds": zeros(3)}))
    assert "other arrays" in screen.objection("learner", Delivery(TRAJECTORIES))
    asking = "inference", dataclasses.replace(OBSERVED, extras=["odds"])
    assert (screen.objection(*asking), SCREEN.objection(*asking)) == (None, "Observed: it wants unknown extras")
