import tempfile
from pathlib import Path

from league.transport.messages import Hello, Notice
from league.transport.sockets import Client, Server, private_addresses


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
