"""The flags that several commands take, and what `--json` does."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from league.errors import InputError

Run = Annotated[Path | None, Argument(metavar="[RUN]", help="The same as --run-dir.")]
RunDir = Annotated[Path | None, Option(metavar="DIR", help="The run. The default is the newest under ./runs.")]
Trackers = Annotated[
    list[str] | None,
    Option(
        "--tracker",
        metavar="NAME",
        help="Also log to neptune, tensorboard, wandb, mlflow or your own file.py:factory. Repeatable.",
    ),
]
Network = Annotated[str | None, Option(metavar="FACTORY", help="Your own torch network, as file.py:factory.")]
AlgorithmName = Annotated[
    str | None,
    Option(
        "--algorithm",
        metavar="NAME",
        help="vtrace (the default), ppo, gumbel, muzero, ddpg, td3, or your own file.py:factory.",
    ),
]
Checkpoint = Annotated[
    str,
    Option(
        "--checkpoint",
        metavar="CHECKPOINT",
        help="latest, best, nash, a member such as main-1200, pretrained:go9, or a path.",
    ),
]
OtherGame = Annotated[
    str | None, Option("--game", metavar="GAME", help="Your own game, or the checkpoint's with other parameters.")
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting: learner.entropy=0.05. Repeatable.")
]
Level = Annotated[
    int | None, Option(metavar="1..10", help="From nearly random, in even steps, to full strength with no search.")
]
Exploitability = Annotated[bool, Option("--exploitability", help="Compute it exactly, for a small game.")]
AsJson = Annotated[bool, Option("--json", help="Print only JSON.")]


def one_run(run: Path | None, run_dir: Path | None) -> Path | None:
    """Return the run that was named either as an argument or with --run-dir."""
    if run and run_dir:
        raise InputError(f"Name one run, and not both {run} and {run_dir}.")
    return run or run_dir


_json_output = sys.stdout


def reserve_stdout(as_json: bool) -> None:
    """With --json, keep stdout for the JSON. All other output goes to stderr, even from C or a child process."""
    global _json_output
    if as_json:
        _json_output = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value), file=_json_output, flush=True)
