"""What `league train` and `league status` show. All of it is drawn from the run's status."""

import contextlib
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from league.cli.formatting import clock
from league.cli.match_lines import match_line, match_table
from league.eval.amounts import amount
from league.games.registry import is_users_own
from league.store.metrics import matches_in

Status: TypeAlias = Mapping[str, Any]

_EXPLOITABILITY = "exact/exploitability"


@contextlib.contextmanager
def following() -> Iterator[Callable[[Status], None]]:
    """Show a live view in a terminal, and otherwise plain lines. A deterministic run leaves room for a debugger."""
    console, lines = Console(), _Lines()
    live = Live(console=console, auto_refresh=False, redirect_stderr=sys.stderr.isatty())

    def show(status: Status) -> None:
        if status["deterministic"] or not (sys.stdout.isatty() and console.is_interactive):
            return lines.show(status)
        live.start()
        heading, bar = Text(_heading(status), "bold"), ProgressBar(1, status["budget_used"], width=72)
        body = Text(f"\n{_body(status)}\n\nTo watch it: {_command('dashboard', status)}")
        live.update(Group(heading, bar, body), refresh=True)
        return None

    try:
        yield show
    finally:
        live.stop()


def print_status(status: Status) -> None:
    print(f"{_heading(status)}: {status['outcome']}, with {status['budget_used']:.0%} of its budget used")
    if status["cause"]:
        print(f"Cause: {status['cause']}")
    if status["outcome"] == "killed" and status["saved_step"] is not None:
        print(f"--resume goes on from its last save, at step {status['saved_step']:,}.")
    print(_body(status))
    if status["workers"]:
        print("\nWorkers: " + ", ".join(map(_worker, status["workers"])))
    elif restarts := status["metrics"].get("workers/restarts"):
        print(f"\nWorker restarts, from its last start to its last update: {restarts:.0f}")


def _worker(worker: Mapping[str, Any]) -> str:
    restarts = f", restarts {worker['restarts']}" if worker["restarts"] else ""
    return f"{worker['role']} (pid {worker['pid']}{restarts})"


def print_next_steps(status: Status) -> None:
    print(f"\nThe run is saved at step {status['step']:,}, with charts in {status['run_dir']}/report.html.")
    if not status["step"]:
        print("It has made no update yet, so its weights are untrained. Give --resume with a larger budget.")
    steps = {"To measure it: ": "eval", "To watch it:   ": "dashboard", "To play it:    ": "play"}
    if status["outcome"] != "finished":
        steps["To continue it:"] = "train --resume"
    for purpose, command in steps.items():
        print(purpose, _command(command, status))


def print_next_steps_for_seeds(report: Mapping[str, Any], seeds: int) -> None:
    finished = sum(run["outcome"] == "finished" for run in report["runs"])
    folder = {**report["runs"][-1], "run_dir": report["run_dir"]}
    print(f"\n{finished} of {seeds} seeds are finished, in {report['run_dir']}.")
    if finished < seeds:
        print(f"To continue them, repeat the command with --resume --run-dir {shlex.quote(report['run_dir'])}")
    else:
        print("To compare them:", _command("compare", folder).replace(" --run-dir ", " ", 1))


def _command(words: str, status: Status) -> str:
    program = shlex.quote(os.environ.get("LEAGUE_COMMAND", "league"))  # scripts/league names itself
    own_code = {"--game": status["game"], "--network": status["network"]}
    if words.startswith("train"):
        matchmaker = status["matchmaker"] and f"league.matchmaker={status['matchmaker']}"
        own_code |= {"--algorithm": status["algorithm"], "--set": matchmaker}
    flags = "".join(f" {flag} {shlex.quote(name)}" for flag, name in own_code.items() if is_users_own(name))
    return f"{program} {words} --run-dir {shlex.quote(status['run_dir'])}{flags}"


class _Lines:
    """A line for each new set of training metrics, and for each evaluation."""

    def __init__(self) -> None:
        self._shown: dict[str, Mapping[str, float]] = {}  # by run

    def show(self, status: Status) -> None:
        metrics, shown = status["metrics"], self._shown.get(status["run_dir"])
        self._shown[status["run_dir"]] = metrics
        if shown is None:
            print(f"Training {_heading(status)}\nTo watch it: {_command('dashboard', status)}", flush=True)
            return
        if metrics.get("progress/moves") != shown.get("progress/moves"):
            print(f"{_time(status)} | step {status['step']:,} | {_speed(status)} | {_losses(metrics)}", flush=True)
        for name, values in _matches(metrics, "eval").items():
            if values["step"] != shown.get(f"eval/{name}/step"):
                print(match_line(name, values, status["seats"]), flush=True)
        if metrics.get(_EXPLOITABILITY) != shown.get(_EXPLOITABILITY):
            exploitability = amount(metrics[_EXPLOITABILITY], decimals=4)
            print(f"step {metrics['exact/step']:,.0f}: exploitability {exploitability}", flush=True)


def _heading(status: Status) -> str:
    against = (
        f", evaluated against {', '.join(status['opponents'])}"
        if len(status["seats"]) > 1 and status["opponents"]
        else ""
    )
    return f"{status['game']} in {status['run_dir']}{against}"


def _body(status: Status) -> str:
    metrics = status["metrics"]
    if "progress/moves" not in metrics:
        return "Starting the workers." if status["state"] == "running" else "It has made no update yet."
    counts = f"step {status['step']:,}, {status['moves']:,} moves, {status['games']:,} games"
    lines = [_time(status), f"{counts}, {_speed(status)}", _losses(metrics)]
    training = {f"{name} (training)": values for name, values in _matches(metrics, "train").items()}
    matches = _matches(metrics, "eval") | training
    if matches and (seats := status["seats"]):
        lines += ["", match_table(matches, seats)]
    if _EXPLOITABILITY in metrics:
        lines += ["", f"Exploitability {amount(metrics[_EXPLOITABILITY], decimals=4)}"]
    return "\n".join(lines)


def _time(status: Status) -> str:
    going = status["state"] == "running" and status["seconds_left"] is not None
    return f"{clock(status['elapsed_s'])} elapsed" + (f", {clock(status['seconds_left'])} left" if going else "")


def _speed(status: Status) -> str:
    """Give the recent speed while the run goes on, and otherwise its mean."""
    mean = status["moves"] / (status["elapsed_s"] or 1)
    recent = status["metrics"].get("throughput/moves_per_s", mean)
    return f"{recent if status['state'] == 'running' else mean:,.0f} moves/s"


def _losses(metrics: Mapping[str, float]) -> str:
    keys = [key for key in metrics if (key.startswith("loss/") and key != "loss/total") or key == "policy/entropy"]
    keys = keys or [key for key in metrics if key.startswith("records/") and key != "records/total"]
    return "loss: " + ", ".join(f"{key.partition('/')[2]} {metrics[key]:.3f}" for key in keys)


def _matches(metrics: Mapping[str, float], group: str) -> dict[str, dict[str, float]]:
    """Return each opponent's figures. The pooled ones are under keys that begin with `pooled/`."""
    matches = matches_in(metrics, group)
    for name, values in matches.items():
        prefix = f"{group}/{name}/"
        values |= {key.removeprefix(prefix): each for key, each in metrics.items() if key.startswith(prefix)}
    return matches
