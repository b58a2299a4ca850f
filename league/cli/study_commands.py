"""The commands that watch, play and take away what has been trained."""

import contextlib
import os
import secrets
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import league
from league.cli.options import AsJson, Checkpoint, Level, Network, OtherGame, RunDir, print_json, reserve_stdout
from league.errors import InputError, check_number

app = typer.Typer()

Simulations = Annotated[
    int | None,
    Option(metavar="N", help="Search this much at each move; 0 is off. The default is 400, where search is possible."),
]
Seed = Annotated[int | None, Option(metavar="S", min=0, max=2**31 - 1, help="The default is a random one.")]


@app.command()
def dashboard(
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[RUN]...", help="The default is all in ./runs.")
    ] = None,
    run_dir: Annotated[Path | None, Option(metavar="DIR", help="A run, or a folder of runs or of seeds.")] = None,
    checkpoint: Annotated[
        str | None, Option("--checkpoint", metavar="CHECKPOINT", help="Start with a game against this checkpoint.")
    ] = None,
    port: Annotated[int | None, Option(metavar="N", help="The default is 8765, or else any that is free.")] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any other lets in other machines, unencrypted.")
    ] = "127.0.0.1",
    game: OtherGame = None,
    network: Network = None,
    as_json: AsJson = False,
) -> None:
    """Serve a web page of win rates, the league, health and games, where you can also play."""
    from league.dashboard import server
    from league.dashboard.play import Play
    from league.dashboard.runs import Runs, find_runs
    from league.store import lookup
    from league.store.directory import RUNS

    check_number("--port", port or 0, 0, 65_535)
    named = [each.expanduser() for each in [*(folders or []), *filter(None, [run_dir])]]
    if empty := [each for each in named if not find_runs([each])]:
        raise InputError(f"{empty[0]} is not a run, and holds none.")

    runs, alone = Runs(named or [RUNS]), list(lookup.pretrained())
    if checkpoint:
        found = lookup.checkpoint(checkpoint, named[0] if named else None)
        if found.mixture:
            raise InputError("`nash` belongs to its run. Choose it as the opponent in that run's Play tab.")
        alone = list(dict.fromkeys([found.name if found.name in alone else str(found.path), *alone]))

    def announce(url: str) -> None:
        print_json({"url": url}) if as_json else print(f"Open {url}\nCtrl-C stops the dashboard.", flush=True)

    reserve_stdout(as_json)
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # a run may be training beside it
    with contextlib.suppress(KeyboardInterrupt):
        server.serve(runs, Play(runs, alone, game, network, bool(checkpoint)), host, port, announce)


@app.command()
def play(
    checkpoint: Checkpoint = "latest",
    run_dir: RunDir = None,
    seat: Annotated[
        str | None, Option("--seat", metavar="SEAT", help="Yours, such as white. The default moves first.")
    ] = None,
    simulations: Simulations = None,
    level: Level = None,
    game: OtherGame = None,
    network: Network = None,
    seed: Seed = None,
    save_games: Annotated[
        Path | None, Option(metavar="DIR", help="Save the game there, for `train --records`.")
    ] = None,
) -> None:
    """Play against a checkpoint in the terminal."""
    from league.cli import play_view
    from league.eval import saving
    from league.eval.extensions import interactive_game
    from league.eval.results import label
    from league.store import levels, lookup, playable

    levels.check_level(level, simulations)
    found, seed = lookup.checkpoint(checkpoint, run_dir), secrets.randbelow(2**31) if seed is None else seed
    rules = playable.game_of(found, game)
    seats = [name.lower() for name in rules.spec.seats]
    if seat and seat.lower() not in seats:
        raise InputError(f"{rules.spec.name} has no seat '{seat}'. Choose from {', '.join(rules.spec.seats)}.")
    temperature = levels.temperature_of(level, found, rules, network)
    advisor = playable.advisors_of(found, rules, network, simulations, temperature).draw(seed)
    folder = saving.folder_for_games(save_games) if save_games else None
    with playable.one_thread_each(), contextlib.closing(rules.rendering_batch()) as batch:
        interactive = interactive_game(advisor, seats.index(seat.lower()) if seat else None, seed, batch=batch)
        interactive = play_view.play(interactive, f"{found.name} at level {level}" if level else found.name)
        if folder and interactive.turns:
            file = interactive.record(found.name)
            (path,) = saving.save_files([(f"person-vs-{label(found.name)}{file.suffix}", file.content)], folder)
            print(f"The game is saved in {path}.")


@app.command()
def gtp(
    checkpoint: Checkpoint = "latest",
    run_dir: RunDir = None,
    simulations: Simulations = None,
    level: Level = None,
    capture_all_dead: Annotated[
        bool, Option("--capture-all-dead", help="Play to the very end, for a referee that removes no dead stones.")
    ] = False,
    network: Network = None,
    seed: Seed = None,
) -> None:
    """Be a Go engine for Sabaki, GoGui or a server, by the Go Text Protocol."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing else, not even a C library, can write to the controller
    from league.eval.go.engine import Engine
    from league.eval.go.opponent import require_go
    from league.eval.go.protocol import serve
    from league.store import levels, lookup, playable

    levels.check_level(level, simulations)
    found = lookup.checkpoint(checkpoint, run_dir)
    rules = require_go(playable.game_of(found, None), "league gtp")
    temperature = levels.temperature_of(level, found, rules, network)
    engine = Engine(playable.advisors_of(found, rules, network, simulations, temperature), capture_all_dead, seed)
    # Unbuffered, since a thread that waits in a buffered read would hang Python's exit.
    with contextlib.suppress(BrokenPipeError, KeyboardInterrupt), replies, playable.one_thread_each():
        serve(engine.answer, os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False), replies)


@app.command()
def analyze(
    file: Annotated[Path, typer.Argument(metavar="FILE.sgf")],
    checkpoint: Checkpoint = "latest",
    run_dir: RunDir = None,
    simulations: Simulations = None,
    network: Network = None,
    out: Annotated[Path | None, Option(metavar="FILE.sgf", help="The default is FILE-analysed.sgf.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge a game of Go move by move, find its mistakes, and write an annotated copy."""
    from league.cli import analysis_view
    from league.cli.evaluation_view import ProgressBar

    reserve_stdout(as_json)
    bar = ProgressBar()
    try:
        report = league.analyze(
            file,
            checkpoint,
            run_dir=run_dir,
            simulations=simulations,
            network=network,
            out=out,
            on_progress=lambda moves: bar.advance("Moves", 1, moves),
        )
    finally:
        bar.clear()
    (print_json if as_json else analysis_view.print_analysis)(report)


@app.command()
def export(
    checkpoint: Checkpoint = "latest",
    run_dir: RunDir = None,
    game: OtherGame = None,
    network: Network = None,
    out: Annotated[Path | None, Option(metavar="FILE.onnx", help="The default is the checkpoint's name.")] = None,
    native: Annotated[
        bool, Option("--native", help="Take the game's own observations, and give its own actions.")
    ] = False,
    seat: Annotated[
        str | None, Option("--seat", metavar="SEAT", help="With --native, a model for this seat alone.")
    ] = None,
    level: Level = None,
    as_json: AsJson = False,
) -> None:
    """Write a checkpoint as an ONNX model, checked against torch."""
    from league.cli import analysis_view

    reserve_stdout(as_json)
    report = league.export(
        checkpoint, run_dir=run_dir, game=game, network=network, out=out, native=native, seat=seat, level=level
    )
    (print_json if as_json else analysis_view.print_export)(report)


@app.command()
def balance(
    checkpoint: Checkpoint = "latest",
    run_dirs: Annotated[
        list[Path] | None,
        Option("--run-dir", metavar="DIR", help="The default is the newest under ./runs. Give two to compare them."),
    ] = None,
    names: Annotated[
        list[str] | None,
        Option("--game", metavar="GAME", help="Your own game, or one with other parameters. Give two to compare them."),
    ] = None,
    games: Annotated[int | None, Option(metavar="N", help="The default is as many as 200,000 moves give.")] = None,
    network: Network = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed plays the same games.")] = 0,
    page: Annotated[Path | None, Option(metavar="FILE.html", help="Also write the report as a page.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find out whether a seat or an action is too strong, from a checkpoint's games against itself."""
    from league.cli.balance_view import print_balance
    from league.cli.evaluation_view import ProgressBar

    reserve_stdout(as_json)
    bar = ProgressBar()
    try:
        report = league.balance(
            checkpoint,
            run_dir=run_dirs,
            game=names,
            games=games,
            network=network,
            seed=seed,
            page=page,
            on_progress=bar.advance,
        )
    finally:
        bar.clear()
    (print_json if as_json else print_balance)(report)
