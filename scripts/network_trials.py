"""Train across network namespaces that this makes itself: `python scripts/network_trials.py FOLDER [TRIAL...]`.

It needs root, iproute2 and nftables. The namespaces reach nothing but each other.
"""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from trials import LEAGUE, advance, family, kill, learned, run_parts, running, series, status, until

from league.runtime.cluster.keyring import read_worker_key
from league.transport.keys import Key

GAME = f"{Path(__file__).absolute().with_name('noughts.py')}:make"
ADDRESS = "tcp://10.77.0.1:5555"
KEYLESS = """
import contextlib, sys, zmq
from league.transport.codec import encode
from league.runtime.messages import Join
from league.runtime.assignment import release

frames, socket = encode(Join("coordinator", release(), "")), zmq.Context().socket(zmq.DEALER)
socket.linger = 0
socket.connect(sys.argv[1])
with contextlib.suppress(zmq.Again):  # it may have been shut out already
    socket.send_multipart(frames, zmq.NOBLOCK)
sys.exit(socket.poll(3000))
"""


def name(host: int) -> str:
    return f"league-{os.getpid()}-{host}"


def on(host: int) -> list[str]:
    return ["ip", "netns", "exec", name(host), "env", "GLOO_SOCKET_IFNAME=lan"]


@contextlib.contextmanager
def network(hosts: int) -> Iterator[None]:
    """Node N is 10.77.0.N, and host 1 has the bridge."""

    def ip(words: str) -> None:
        subprocess.run(["ip", *words.split()], check=True)

    with contextlib.ExitStack() as stack:
        for host in range(1, hosts + 1):
            ip(f"netns add {name(host)}")
            stack.callback(ip, f"netns delete {name(host)}")
            if host == 1:
                ip(f"-n {name(1)} link add lan type bridge")
            else:
                ip(f"-n {name(1)} link add to{host} type veth peer name lan netns {name(host)}")
                ip(f"-n {name(1)} link set to{host} master lan up")
            for words in (f"address add 10.77.0.{host}/24 dev lan", "link set lan up", "link set lo up"):
                ip(f"-n {name(host)} {words}")
        yield


@contextlib.contextmanager
def partition() -> Iterator[None]:
    """Node 1 drops every packet from the others, with no word to them."""
    rules = "table inet cut { chain in { type filter hook input priority 0; iifname lan drop; }; }"
    subprocess.run([*on(1), "nft", rules], check=True)
    yield
    subprocess.run([*on(1), "nft", "delete table inet cut"], check=True)


def remote(folder: Path) -> None:
    run, flags = folder / "remote", ("--game", GAME, "--actors", 0, "--steps", 250, "--set", "evaluation.cpu_share=0")
    join = *LEAGUE, "actor", "--connect", ADDRESS, "--game", GAME, "--actors", 1, "--key"
    with network(3), contextlib.ExitStack() as stack:
        train = *LEAGUE, "train", "--run-dir", run, "--listen", ADDRESS, *flags, "--set=learner.batch_size=256"
        commands = [stack.enter_context(running(folder / "remote-1.log", *on(1), *train))]
        until(lambda: status(run)["workers"])
        stranger, right = Key.pair()[1], read_worker_key(run)
        stranger.write(folder / "other-run.key")
        stranger.model_copy(update={"other": right.other}).write(folder / "knows-the-server.key")
        for key in ("other-run.key", "knows-the-server.key"):
            done = subprocess.run(map(str, [*on(2), *join, folder / key]), capture_output=True, text=True, check=False)  # type: ignore[call-overload]
            assert done.returncode == 2 and "does not accept this key" in done.stderr, done.stderr
        subprocess.run([*on(2), sys.executable, "-c", KEYLESS, ADDRESS], check=True)
        assert status(run)["moves"] == 0 and "has joined" not in (folder / "remote-1.log").read_text()
        print("Two wrong keys are refused, and no key gets no answer. The run has not moved.")

        for host in (2, 3):
            commands += [stack.enter_context(running(folder / f"remote-{host}.log", *on(host), *join, run))]
        advance(run, 50)
        with partition():
            time.sleep(5)
            step = status(run)["step"]
            time.sleep(25)
            assert status(run)["step"] == step
        began = time.monotonic()
        advance(run)
        print(f"After a partition of 30 s at step {step}, it made ten updates in {time.monotonic() - began:.0f} s.")
        assert [each.wait() for each in commands] == [0, 0, 0]
    assert all((folder / f"remote-{host}.log").read_text().count("Working for the run") == 2 for host in (2, 3))
    print(f"Both hosts came back, and ended with the run. {learned(run, GAME)}")


def ranks(folder: Path) -> None:
    run = folder / "ranks"
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--max-restarts=3", "--rdzv-backend=c10d"
    train = "-m", "league", "train", "--game", "go5", "--run-dir", run, "--steps", 300, "--league", "pfsp"
    with network(2), contextlib.ExitStack() as stack:
        nodes = []
        for host in (1, 2):
            where = (
                "--rdzv-endpoint=10.77.0.1:29400",
                f"--rdzv-conf=is_host={host == 1}",
                f"--local-addr=10.77.0.{host}",
            )
            nodes += [stack.enter_context(running(folder / f"ranks-{host}.log", *on(host), *torchrun, *where, *train))]
        advance(run, 100)
        kill(family(nodes[1])[1:])
        step, began = status(run)["step"], time.monotonic()
        until(lambda: status(run)["step"] > step + 20, 300)
        print(
            f"A rank was killed at step {step}, and the run was 20 steps past it in {time.monotonic() - began:.0f} s."
        )
        assert [each.wait() for each in nodes] == [0, 0] and status(run)["step"] == 300
    gaps = [gap for _, gap in series(run, "ranks/weight_gap")]
    print(f"The ranks' weights differ by {max(gaps):g} at most, in {len(gaps)} lines of metrics. {learned(run)}")


TRIALS = {each.__name__: each for each in (remote, ranks)}


if __name__ == "__main__":
    run_parts(__doc__, TRIALS)
