"""Kill and freeze a run's processes at seeded random moments: `python scripts/chaos.py FOLDER`."""

import argparse
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

import psutil
from trials import LEAGUE, advance, family, is_gone, kill, learned, running, status, until

from league.store import lookup
from league.store.directory import RunDirectory
from league.store.state import load_state

GAME = "--game", "go5", "--league", "full", "--minutes", "600", "--set", "evaluation.opponents=random,first"
SIZES = {"network.width": 16, "network.blocks": 2, "learner.batch_size": 448, "actors.in_flight": 160}
SMALL_SIZES = {"network.width": 8, "network.blocks": 1, "learner.batch_size": 64, "actors.in_flight": 32}


def workers(train: list[str], run: Path, faults: int, chance: random.Random) -> None:
    """Every role meets both faults before any meets one again."""
    kinds = [(role, each) for role in ("actor", "evaluator", "inference", "learner") for each in ("SIGKILL", "SIGSTOP")]
    plan = [each for _ in range(0, faults, len(kinds)) for each in chance.sample(kinds, len(kinds))][:faults]
    waits, seen = list[float](), set[psutil.Process]()
    flags = "--run-dir", run, "--set", "run.checkpoint_seconds=1"
    with running(run.with_suffix(".log"), *train, *flags) as command:
        advance(run)
        for role, fault in plan:
            time.sleep(chance.random())
            seen.update(family(command))
            victim = psutil.Process(next(each["pid"] for each in status(run)["workers"] if each["role"] == role))
            victim.send_signal(signal.Signals[fault])
            began = time.monotonic()
            until(lambda pid=victim.pid: pid not in [each["pid"] for each in status(run)["workers"]])  # type: ignore[misc]
            advance(run)
            waits.append(time.monotonic() - began)
        restarts = {each["role"]: each["restarts"] for each in status(run)["workers"]}
        assert Counter(restarts) == Counter(role for role, _ in plan), restarts
        seen.update(family(command))
        command.terminate()
        assert command.wait() == 0
        until(lambda: all(map(is_gone, seen)))
    print(f"{faults} faults: ten more updates within {median(waits):.1f} s as a rule, and {max(waits):.1f} s at most.")
    print(f"No process is left. {learned(run)}")


def whole_run(train: list[str], run: Path, kills: int, chance: random.Random) -> None:
    """Every other kill waits for a file that is half written."""
    flags = "--run-dir", run, "--resume", "--set", "run.checkpoint_seconds=0.3"
    periods = "--set", "league.main_period=0.00003", "--set", "league.exploiter_period=0.00006"
    directory, members, step, in_mid_write = RunDirectory(run), set[str](), 0, 0

    def half_written() -> list[Path]:
        return [*run.glob("*.safetensors.partial"), *run.glob("*/*.safetensors.partial")]

    for number in range(kills + 1):
        with running(run.with_suffix(".log"), *train, *flags, *periods, "--set", "league.max_snapshots=0") as command:
            until(lambda saved=step: directory.state.exists() and load_state(directory).state.progress.step > saved)  # type: ignore[misc]
            processes, deadline = family(command), time.monotonic() + 10
            time.sleep(2 * chance.random())
            while number % 2 and not half_written() and time.monotonic() < deadline:
                pass
            if number == kills:
                command.terminate()
                assert command.wait() == 0
            kill(processes if chance.random() < 0.5 else [command])
            until(lambda processes=processes: all(map(is_gone, processes)))  # type: ignore[misc]
        in_mid_write += bool(half_written())
        loaded = load_state(directory)
        state, source = loaded.state, loaded.path
        assert source == directory.state and members <= state.roster.frozen.keys() and len(state.roster.live) == 3
        members, step = set(state.roster.frozen), state.progress.step
        assert all(lookup.checkpoint(name, run).weights for name in members)
    print(f"{kills} kills of the whole run, {in_mid_write} of them in mid-write: each resumed with all its members.")
    print(f"It ends with {len(members)}. {learned(run)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faults", type=int, default=50, help="kills and freezes of single workers")
    parser.add_argument("--kills", type=int, default=25, help="kills of the whole run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small", action="store_true", help="a network and a batch that cost next to nothing")
    arguments = parser.parse_args()
    if arguments.folder.exists():
        sys.exit(f"{arguments.folder} exists. Name a new folder.")
    sizes = SMALL_SIZES if arguments.small else SIZES  # such a budget would choose far larger ones
    train = [*LEAGUE, "train", *GAME, *(f"--set={key}={value}" for key, value in sizes.items())]
    if arguments.faults:
        workers(train, arguments.folder / "workers", arguments.faults, random.Random(arguments.seed))
    if arguments.kills:
        whole_run(train, arguments.folder / "whole", arguments.kills, random.Random(arguments.seed))


if __name__ == "__main__":
    main()
