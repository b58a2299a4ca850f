"""What `league games` shows."""

import textwrap
from collections.abc import Mapping, Sequence

from league.games.actions import describe_actions
from league.games.conformance import Findings
from league.games.protocol import GameSpec


def print_games(games: Mapping[str, Sequence[str]]) -> None:
    for library, names in games.items():
        listed = " ".join(name.removeprefix(f"{library}:") for name in names)
        heading = {"go": "Go", "battle": "A team battle"}.get(library, f"{library}:NAME")
        body = textwrap.fill(listed, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
        print(f"{heading} ({len(names)})\n{body}\n")
    print("Your own: file.py:factory or module:factory. `league games check GAME` says whether one can be trained.")


def print_check(spec: GameSpec, reading: Sequence[str], findings: Findings) -> None:
    print(f"{spec.name} passed, in {findings.games:,} random games of {findings.moves:,} moves in all.")
    print(f"  Seats: {', '.join(spec.seats)}")
    print(f"  Actions: {describe_actions(spec)}, {'with a mask' if findings.masked else 'none of them ever masked'}")
    for line in reading:
        print(f"  {line}")
    for warning in findings.warnings:
        print(f"Warning: {warning}")
