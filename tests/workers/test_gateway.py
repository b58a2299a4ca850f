import contextlib
import dataclasses
import threading

import numpy as np
import pytest
import zmq

from league.transport import sockets
from league.transport.codec import encode
from league.transport.keys import Key
from league.transport.messages import Delivery, Dropped, Evaluated, Fetch, Hello, Join, Notice, Saved, Wanted
from league.transport.sockets import Client, Lost, NotAdmitted, Refused, Server, private_addresses
from league.workers import gateway
from league.workers.assignment import Assignment, Session, release
from league.workers.doors import open_door, place_to_listen
from tests.commands import wait_until
from tests.workers.samples import HONEST, OBSERVED, SCREEN, SETTINGS, SPEC, TRAJECTORIES


@pytest.fixture
def run():
    """A real gateway on loopback, with bare servers behind it."""
    inside, door = open_door(None, place_to_listen("tcp://127.0.0.1:0", None), None)
    with private_addresses() as addresses, contextlib.ExitStack() as stack:
        servers = {name: stack.enter_context(Server(addresses + name)) for name in ("coordinator", "learner")}
        assignment = Assignment(settings=SETTINGS, spec=SPEC, seed=0, cpus=1, addresses=addresses, door=inside)
        relay, done = gateway.Gateway(stack.enter_context(Session(assignment))), threading.Event()
        thread = threading.Thread(target=lambda: [relay.turn() for _ in iter(done.is_set, True)])
        thread.start()
        yield door, servers
        done.set()
        thread.join()


def test_it_relays_both_ways_and_each_end_learns_of_the_others_going(run):
    door, servers = run
    with door.join("learner")[0] as leaver, door.join("learner")[0] as stayer:
        leaver.send(Delivery(TRAJECTORIES))
        peer, delivery = servers["learner"].receive()
        np.testing.assert_equal(delivery.trajectories, TRAJECTORIES)
        servers["learner"].send(peer, Notice("thanks"))
        assert leaver.expect(Notice).text == "thanks"
        leaver.close()
        wait_until(lambda: not servers["learner"].poll() and not servers["learner"].has(peer))
        servers["learner"].close()
        with pytest.raises(Lost, match="at the run's learner"):
            stayer.poll(None)


def test_a_wrong_key_or_none_gets_nothing(run):
    (door, servers), stranger = run, Key.pair()[1]
    for key in (stranger, stranger.model_copy(update={"other": door.key.other})):
        with pytest.raises(NotAdmitted):
            door.model_copy(update={"key": key}).join("coordinator")
    with (
        zmq.Context.instance().socket(zmq.DEALER) as keyless,
        keyless.get_monitor_socket(zmq.EVENT_DISCONNECTED) as end,
    ):
        keyless.linger = 0
        keyless.connect(door.address)
        with contextlib.suppress(zmq.Again):  # it may have been shut out already
            keyless.send_multipart(encode(Join("coordinator", release(), "")), zmq.NOBLOCK)
        end.recv_multipart()
        keyless.disable_monitor()
        assert not keyless.poll(0)
    with door.join("coordinator")[0] as honest:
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
        ([[bytes(600), bytes(600)]], "it is over"),
        ([encode(Hello("learner"))], "may not send this"),
        ([encode(Fetch("main"))] * 50, "in a second"),
    ],
)
def test_a_bad_message_is_dropped_and_counted_and_its_sender_is_told(run, monkeypatch, frames, cause):
    door, servers = run
    monkeypatch.setattr(sockets, "MAX_REMOTE_BYTES", 1000)
    monkeypatch.setattr(gateway, "MAX_MESSAGES_A_SECOND", 3)
    with door.join("coordinator")[0] as client:
        for each in frames:
            client.socket.send_multipart(each)
        with pytest.raises(Refused, match=cause):
            client.poll(None)
    while isinstance(heard := servers["coordinator"].receive()[1], Fetch):
        pass
    assert (type(heard), heard.count, cause in heard.reason) == (Dropped, 1, True)
    door.join("coordinator")[0].close()


def delivery(**changes):
    return "learner", Delivery(
        TRAJECTORIES | {key: np.array(each, TRAJECTORIES[key].dtype) for key, each in changes.items()}
    )


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (delivery(rewards=[0, np.nan, 0]), "rewards is not finite"),
        (delivery(lengths=[2, 2]), "observations has a bad shape"),
        (delivery(lengths=[4, -1]), "bad lengths"),
        (delivery(actions=[0, 1, 0]), "illegal"),
        (delivery(actions=[0, -2, 0]), "out of range"),
        (delivery(members=[0, 1]), "not live"),
        (delivery(behaviour_log_probs=[0, -1e9, 0]), "log-probability"),
        (("learner", Delivery({})), "wrong type"),
        (("inference", dataclasses.replace(OBSERVED, masks=~OBSERVED.masks)), "allows nothing"),
        (("inference", dataclasses.replace(OBSERVED, temperature=float("nan"))), "temperature"),
        (("inference", Fetch("../state")), "no member's name"),
        (("coordinator", Saved(1, {}, {}, {})), "may not send"),
        (("coordinator", Wanted("guest-gnugo:1", 8)), "may not send"),
        (("coordinator", Evaluated({"step": 1}, {}, None)), "not an evaluation's"),
        (("coordinator", Evaluated({}, {"../run.json": b""}, None)), "bad name"),
    ],
)
def test_the_screen_names_what_is_wrong(sent, cause):
    assert cause in SCREEN.objection(*sent)
    assert [SCREEN.objection(*each) for each in HONEST] == [None] * len(HONEST)
