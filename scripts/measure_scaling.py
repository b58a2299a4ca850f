"""Measure a run under strain, and what a move costs: `python scripts/measure_scaling.py FOLDER [PART...]`."""

import contextlib
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import psutil
from trials import LEAGUE, advance, family, learned, run_parts, running, series, status


@contextlib.contextmanager
def training(run: Path, *flags: object) -> Iterator[psutil.Popen]:
    with running(run.with_suffix(".log"), *LEAGUE, "train", "--run-dir", run, *flags) as command:
        advance(run)
        yield command


def megabytes(command: psutil.Process) -> float:
    """The pages that are its own, so that what else runs on the machine does not count."""
    total = 0
    for each in family(command):
        with contextlib.suppress(psutil.Error):
            memory = each.memory_info()
            total += memory.rss - memory.shared
    return total / 1e6


def strain(folder: Path) -> None:
    cases = {
        "A learner that is suspended 95% of the time": (),
        "An exploiter with a thousandth of the games": ("--league=full", "--set=league.main_exploiter_weight=0.001"),
        "Ten times the games in flight": ("--set=actors.in_flight=800",),
    }
    print("| Strain | Updates | MB, by quarter | Policy lag, by quarter |\n|---|---|---|---|")
    for number, (title, flags) in enumerate(cases.items()):
        with training(run := folder / f"strain-{number}", "--game=go5", "--set=run.log_seconds=1", *flags) as command:
            learner, began, memory, lags = psutil.Process(status(run)["workers"][0]["pid"]), time.monotonic(), [], []
            for quarter in range(1, 5):
                before = len(series(run, "policy/lag"))
                while time.monotonic() < began + 20 * quarter:
                    if not flags:
                        learner.suspend()
                    time.sleep(0.38)
                    learner.resume()
                    time.sleep(0.02)
                memory.append(f"{megabytes(command):.0f}")
                lags.append(f"{fmean(lag for _, lag in series(run, 'policy/lag')[before:]):.1f}")
            assert not any(each["restarts"] for each in status(run)["workers"])
            print(f"| {title} | {status(run)['step']} | {', '.join(memory)} | {', '.join(lags)} |", flush=True)


def memory(folder: Path) -> None:
    with training(folder / "memory", "--game=go9", "--league=full", "--minutes=30.5") as command:
        minutes = []
        for _ in range(30):
            samples = []
            for _ in range(12):
                time.sleep(5)
                samples.append(megabytes(command))
            minutes.append(fmean(samples))
        steps = status(folder / "memory")["step"]
    most = max(minutes[5:])
    print(f"MB by minute, over {steps:,} updates: {', '.join(f'{each:.0f}' for each in minutes)}")
    print(f"From the fifth minute to the largest after it, that is {most / minutes[4] - 1:+.1%}.")


@contextlib.contextmanager
def counting(port: int) -> Iterator[tuple[int, Counter[str]]]:
    """A relay's port, and the bytes that have passed it each way."""
    counts = Counter[str]()

    def copy(source: socket.socket, sink: socket.socket, way: str) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), sink:
            while data := source.recv(1 << 20):
                counts[way] += len(data)
                sink.sendall(data)

    def accept(listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for ends in ((near, far, "up"), (far, near, "down")):
                    threading.Thread(target=copy, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        yield listener.getsockname()[1], counts


def costs(folder: Path) -> None:
    roles = "actor", "gateway", "inference", "learner", "coordinator"
    print(f"| `--inference` | Bytes up | Bytes down | {' | '.join(f'{each}, µs' for each in roles)} |")
    print("|---" * (3 + len(roles)) + "|")
    for place in ("central", "local", "split:1"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            run, port = folder / f"costs-{place.replace(':', '')}", free.getsockname()[1]
        flags = "--game=go9", "--minutes=10", "--actors=0", "--set=evaluation.cpu_share=0", f"--inference={place}"
        with contextlib.ExitStack() as stack:
            train = *LEAGUE, "train", "--run-dir", run, f"--listen=tcp://127.0.0.1:{port}", *flags
            command = stack.enter_context(running(run.with_suffix(".log"), *train))
            while not (workers := status(run)["workers"]):
                time.sleep(0.1)
            relay, counts = stack.enter_context(counting(port))
            join = f"--connect=tcp://127.0.0.1:{relay}", "--key", run, "--games-per-actor=80"
            host = stack.enter_context(running(run.with_suffix(".log"), *LEAGUE, "actor", "--actors=1", *join))
            advance(run, 50)
            processes = {each["role"]: [psutil.Process(each["pid"])] for each in workers}
            processes |= {"coordinator": [command], "actor": family(host)}
            samples = []
            for seconds in (0, 25):
                time.sleep(seconds)
                used = [1e6 * sum(sum(each.cpu_times()[:2]) for each in processes[role]) for role in roles]
                samples.append([status(run)["moves"], counts["up"], counts["down"], *used])
            moves, *totals = (after - before for before, after in zip(*samples, strict=True))
            print(f"| `{place}` | {' | '.join(f'{each / moves:,.0f}' for each in totals)} |", flush=True)


def places(folder: Path) -> None:
    for place in ("local", "split:1"):
        run = folder / f"learns-{place.replace(':', '')}"
        with training(run, "--game=go5", "--steps=300", "--league=pfsp", f"--inference={place}") as command:
            assert command.wait() == 0
        print(f"With {place}: {learned(run)}", flush=True)


PARTS = {each.__name__: each for each in (places, costs, strain, memory)}


if __name__ == "__main__":
    run_parts(__doc__, PARTS)
