"""`league games` and `league games check`."""

import dataclasses
from typing import Annotated

import typer

from league.cli.options import AsJson, print_json, reserve_stdout

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def games(context: typer.Context, as_json: AsJson = False) -> None:
    """List the games that are installed, or check one."""
    if context.invoked_subcommand is None:
        from league.cli import games_view
        from league.games.registry import installed_games

        (print_json if as_json else games_view.print_games)(installed_games())


@app.command()
def check(game: Annotated[str, typer.Argument(metavar="GAME")], as_json: AsJson = False) -> None:
    """Play a game at random, and name whatever would spoil training."""
    from league.cli import games_view
    from league.games.conformance import check_game
    from league.games.measures import measure, with_measures
    from league.games.reading import measured_lines, reading_lines, reading_of
    from league.games.registry import make_game

    reserve_stdout(as_json)
    rules = make_game(game)
    findings = check_game(rules)
    measures = measure(rules)
    rules.spec = with_measures(rules, measures)
    if as_json:
        played = {key: getattr(findings, key) for key in ("games", "moves", "masked", "warnings")}
        found = {"measures": dataclasses.asdict(measures), "spec": dataclasses.asdict(rules.spec)}
        print_json({**reading_of(rules.spec), **played, **found})
    else:
        games_view.print_check(rules.spec, [*reading_lines(rules), *measured_lines(rules.spec, measures)], findings)
