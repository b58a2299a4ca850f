import contextlib
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from league.runtime.messages import Delivery, Hello, Notice, Welcome
from league.transport import sockets
from league.transport.codec import MalformedMessage
from league.transport.keys import Key
from league.transport.sockets import Client, Lost, Server, private_addresses
from tests.commands import wait_until

SERVER_KEY, WORKER_KEY = Key.pair()


def test_clients_may_start_first_and_each_gets_its_own_answer():
    with private_addresses() as prefix, Client(prefix + "s") as first, Client(prefix + "s") as second:
        first.send(Hello("first"))
        second.send(Hello("second"))
        with Server(prefix + "s") as server:
            for _ in range(2):
                peer, hello = server.receive()
                server.send(peer, Notice(hello.role))
            server.send(b"gone", Notice("nobody"))
            assert (first.expect(Notice).text, second.expect(Notice).text) == ("first", "second")


def test_offers_to_an_absent_server_end_in_refusal_and_not_in_waiting():
    with private_addresses() as prefix, Client(prefix + "absent") as client:
        accepted = [client.offer(Hello("")) for _ in range(20_001)]
    assert accepted[0]
    assert not accepted[-1]


def test_addresses_are_private_even_under_a_long_temporary_folder(tmp_path, monkeypatch):
    (long := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    with private_addresses() as prefix, Server(prefix + "coordinator"):
        folder = Path(prefix.removeprefix("ipc://"))
        assert folder.stat().st_mode & 0o777 == 0o700
    assert not folder.exists()


HANGS_UP_UNREAD = """
import time
from league.transport.keys import Key
from league.runtime.messages import Notice
from league.transport.sockets import Client, Server

server_key, worker_key = Key.pair()
with Server("tcp://127.0.0.1:*", server_key) as server:
    with Client(server.socket.last_endpoint.decode(), worker_key) as client:
        client.send(Notice("hello"))
        peer, _ = server.receive()
        for _ in range(60):
            client.send(Notice("x" * 50_000))
        time.sleep(0.3)  # for them to arrive, which only reading them would show
    while server.has(peer):
        time.sleep(0.05)
"""


def test_a_peer_that_hangs_up_on_unread_messages_does_not_abort_the_server():
    done = subprocess.run([sys.executable, "-P", "-c", HANGS_UP_UNREAD], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture
def slow_link(monkeypatch):
    """A server and its client, joined on loopback at 400 kB a second each way, and an event that silences the link."""
    monkeypatch.setattr(sockets, "SILENT_SECONDS", 1)
    silence = threading.Event()

    def copy(source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(20_000)) and not silence.wait(len(data) / 400_000):
                sink.sendall(data)

    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server("tcp://127.0.0.1:*", SERVER_KEY))
        relay = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        client = stack.enter_context(Client(f"tcp://127.0.0.1:{relay.getsockname()[1]}", WORKER_KEY))
        near = stack.enter_context(relay.accept()[0])
        port = int(server.socket.last_endpoint.rpartition(b":")[2])
        far = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        for ends in [(near, far), (far, near)]:
            threading.Thread(target=copy, args=ends, daemon=True).start()
        client.send(Hello("host"))
        yield server, server.receive()[0], client, silence


def test_a_message_that_is_slow_to_arrive_is_not_silence_and_silence_is_noticed(slow_link):
    server, peer, client, silence = slow_link
    large = Delivery({"observations": np.random.default_rng(0).integers(256, size=1 << 20, dtype=np.uint8)})
    client.send(large)
    server.send(peer, large)
    np.testing.assert_equal(client.expect(Delivery).experience, large.experience)
    np.testing.assert_equal(server.receive()[1].experience, large.experience)

    silence.set()
    with pytest.raises(Lost):
        client.poll(None)
    wait_until(lambda: not server.has(peer))


def test_each_end_checks_what_another_machine_sends_against_its_type_and_the_server_against_its_size():
    dropped = []
    with (
        Server("tcp://127.0.0.1:*", SERVER_KEY, lambda _, why: dropped.append(why), max_bytes=1 << 20) as server,
        Client(server.socket.last_endpoint.decode(), WORKER_KEY) as client,
    ):
        for message in [Hello(7), Notice("x" * (1 << 20)), Hello("host")]:
            client.send(message)
        peer, hello = server.receive()
        assert (dropped, hello) == (["Hello: role has the wrong type", "it is over 1 MB"], Hello("host"))
        server.send(peer, Welcome("", np.zeros(2, np.uint8), ""))
        with pytest.raises(MalformedMessage, match="Welcome: settings has the wrong type"):
            client.poll(None)
