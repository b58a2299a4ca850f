"""Measure the main job, for docs/performance.md: `python scripts/measure_go9.py RUN_DIR`.

It trains go9 through the real command while sampling memory, reads the Neptune log back, and plays GNU Go. Keep the
machine otherwise idle.
"""

import argparse
import contextlib
import json
import os
import sys
from pathlib import Path

import psutil
from trials import LEAGUE, family

import league
from league.processes import available_cpus
from league.store.directory import RunDirectory

SAMPLE_SECONDS = 5


def train_and_sample(run_dir: Path, minutes: float) -> int:
    """Returns the peak PSS of the command with all its descendants."""
    flags = ["--game", "go9", "--minutes", f"{minutes}", "--tracker", "neptune", "--run-dir", str(run_dir)]
    offline = {key: value for key, value in os.environ.items() if not key.startswith("NEPTUNE_")}
    command, peak = psutil.Popen([*LEAGUE, "train", *flags], stdout=sys.stderr, env=offline), 0
    while command.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_full_info().pss for each in family(command)))
            command.wait(SAMPLE_SECONDS)
    if command.wait():
        sys.exit("The run failed.")
    return peak


def neptune_win_rates(run_dir: Path) -> dict[str, int]:
    """How many values the client's own log holds under each of the evaluators' win rates."""
    counts: dict[str, int] = {}
    for log in run_dir.glob("neptune/.neptune/offline/*/data-*.log"):
        for operation in (json.loads(line)["obj"] for line in log.read_text().splitlines()):
            key = "/".join(operation["path"])
            if operation["type"] == "LogFloats" and key.startswith("eval/") and "/win_rate_" in key:
                counts[key] = counts.get(key, 0) + len(operation["values"])
    return counts


def evaluation(run: RunDirectory) -> dict[str, object]:
    """The steps that played GNU Go during the run, and the CPU time of all the matches."""
    lines = [json.loads(line) for line in run.metrics.read_text().splitlines()]
    return {
        "steps_against_gnugo": [line["step"] for line in lines if "eval/gnugo:1/games" in line],
        "evaluation_cpu_s": sum(value for line in lines for key, value in line.items() if key.endswith("/cpu_seconds")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    peak, run = train_and_sample(arguments.run_dir, arguments.minutes), RunDirectory(arguments.run_dir)
    status, settings = run.read_status(), run.read_manifest().settings
    figures = {
        "cores": available_cpus(),
        "seed": settings.seed,
        "network": settings.network.model_dump(),
        **status.model_dump(include={"step", "moves", "games"}),
        "moves_per_s": status.moves / status.elapsed_s,
        "peak_pss_gb": peak / 1e9,
        "neptune_win_rates": neptune_win_rates(run.path),
        **evaluation(run),
        "result": league.evaluate(run_dir=run.path, opponents=["gnugo:1"], games=200)["results"][0],
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
