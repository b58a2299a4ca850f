"""Measure the main job, for docs/performance.md: `python scripts/measure_go9.py RUN_DIR`.

It trains go9 through the real command while sampling memory and the bare network's speed, reads the Neptune log back,
and plays GNU Go. Keep the machine otherwise idle.
"""

import argparse
import contextlib
import itertools
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import psutil
import torch

import league
from league.games.registry import make_game
from league.learning.networks import make_network
from league.processes import available_cpus
from league.run.configuration import validated
from league.run.directory import RunDirectory
from league.workers.supervisor import WORKER_ENVIRONMENT

OPPONENT = "gnugo:1"
BATCH_SIZES = (32, 64, 128, 256, 384)
TICK_SECONDS, TICKS_BETWEEN_SAMPLES, SAMPLE_SECONDS = 2, 15, 0.2


class BareRate:
    """Rows a second on one core, with nothing but the network, at whichever batch size is fastest."""

    def __init__(self, work: Callable[[torch.Tensor], object], shape: tuple[int, ...]) -> None:
        self._work = work
        batches = [torch.randint(2, (size, *shape), dtype=torch.uint8) for size in BATCH_SIZES]
        self._batch = max(batches * 3, key=self._time)
        self.samples: list[float] = []

    def sample(self) -> None:
        self.samples.append(self._time(self._batch))

    def _time(self, batch: torch.Tensor) -> float:
        self._work(batch)
        rows, began = 0, time.perf_counter()
        while (seconds := time.perf_counter() - began) < SAMPLE_SECONDS:
            self._work(batch)
            rows += len(batch)
        return rows / seconds


def bare_rates(minutes: float) -> dict[str, BareRate]:
    spec = make_game("go9").spec
    settings = validated({"game": "go9", "budget.minutes": minutes}).for_game(spec, available_cpus())
    network = make_network(spec, settings.network)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    def train(observations: torch.Tensor) -> None:
        torch.autograd.grad(torch.stack([each.mean() for each in network(observations)]).sum(), [*network.parameters()])

    works = {"forward_per_s": torch.inference_mode()(network.forward), "train_per_s": train}
    return {name: BareRate(work, spec.observation_shape) for name, work in works.items()}


def train_and_sample(run_dir: Path, minutes: float, rates: Iterable[BareRate]) -> dict[str, float]:
    """Returns the wall time, and the peak PSS of the command with all its descendants.

    A shared machine's speed drifts from minute to minute, so the bare network is timed all through the run, which is
    suspended meanwhile. Those pauses count as the run's time.
    """
    flags = ["--game", "go9", "--minutes", f"{minutes}", "--tracker", "neptune", "--run-dir", str(run_dir)]
    offline = {key: value for key, value in os.environ.items() if not key.startswith("NEPTUNE_")}
    began, peak = time.monotonic(), 0
    command = psutil.Popen([sys.executable, "-P", "-m", "league", "train", *flags], stdout=sys.stderr, env=offline)
    for tick in itertools.count(1):
        if command.poll() is not None:
            break
        with contextlib.suppress(psutil.Error):
            family = [command, *command.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
            if tick % TICKS_BETWEEN_SAMPLES == 0:
                with suspended(family):
                    for rate in rates:
                        rate.sample()
            command.wait(TICK_SECONDS)
    if command.wait():
        sys.exit("The run failed.")
    return {"peak_pss_gb": peak / 1e9, "wall_s": time.monotonic() - began}


@contextlib.contextmanager
def suspended(processes: list[psutil.Process]) -> Iterator[None]:
    def send(number: int) -> None:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    try:
        send(signal.SIGSTOP)
        yield
    finally:
        send(signal.SIGCONT)


def neptune_win_rates(run_dir: Path) -> dict[str, int]:
    """How many values the client's own log holds under each of the evaluators' win rates."""
    counts: dict[str, int] = {}
    for log in run_dir.glob("neptune/offline/*/data-*.log"):
        for operation in (json.loads(line)["obj"] for line in log.read_text().splitlines()):
            key = "/".join(operation["path"])
            if operation["type"] == "LogFloats" and key.startswith("eval/") and "/win_rate_" in key:
                counts[key] = counts.get(key, 0) + len(operation["values"])
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    if not WORKER_ENVIRONMENT.items() <= os.environ.items():  # the bare network gets the workers' allocator settings
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=os.environ | WORKER_ENVIRONMENT))

    rates, cores = bare_rates(arguments.minutes), available_cpus()
    usage = train_and_sample(arguments.run_dir, arguments.minutes, rates.values())
    bare = {name: statistics.fmean(rate.samples) for name, rate in rates.items()}
    bare["moves_per_s"] = cores / sum(1 / rate for rate in bare.values())
    run = RunDirectory(arguments.run_dir)
    status, settings = run.read_status(), run.read_manifest().settings
    result = league.evaluate(run_dir=run.path, opponents=[OPPONENT], games=200)["results"][0]
    speed = status.moves / status.elapsed_s
    figures = {
        "cores": cores,
        "seed": settings.seed,
        "network": settings.network.model_dump(),
        "bare": bare,
        "bare_range": {name: [min(rate.samples), max(rate.samples)] for name, rate in rates.items()},
        "run": {"steps": status.step, "moves": status.moves, "games": status.games, "moves_per_s": speed, **usage},
        "share_of_bare_rate": speed / bare["moves_per_s"],
        "neptune_win_rates": neptune_win_rates(run.path),
        "result": result,
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
