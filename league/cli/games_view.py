"""What `league games` shows."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

_LAYOUTS = {"flat": "a vector", "board": "a board", "pixels": "pixels"}


def print_games(games: Mapping[str, Sequence[str]]) -> None:
    for library, names in games.items():
        listed = " ".join(name.removeprefix(f"{library}:") for name in names)
        heading = "Go" if library == "go" else f"{library}:NAME"
        body = textwrap.fill(listed, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
        print(f"{heading} ({len(names)})\n{body}\n")
    print("Your own: file.py:factory or module:factory. `league games check GAME` says whether one can be trained.")


def print_check(report: Mapping[str, Any]) -> None:
    spec = report["spec"]
    traits = {"zero-sum": spec["zero_sum"], "hidden information or simultaneous moves": spec["hidden_information"]}
    print(f"{spec['name']} passed, in {report['games']:,} random games of {report['moves']:,} moves in all.")
    print(f"  Seats: {', '.join(spec['seats'])}")
    if sides := spec["sides"]:
        teams = (
            ", ".join(seat for seat, own in zip(spec["seats"], sides, strict=True) if own == side)
            for side in sorted(set(sides))
        )
        print(f"  Sides, each with a network since their names or spaces differ: {'; '.join(teams)}")
    print(f"  Observations: {_LAYOUTS[spec['layout']]} of {' x '.join(map(str, spec['observation_shape']))}")
    print(f"  Actions: {spec['actions']:,}, {'with a mask' if report['masked'] else 'none of them ever masked'}")
    print(f"  Kind: {', '.join(trait for trait, has in traits.items() if has) or 'no winner; measured by its return'}")
    for warning in report["warnings"]:
        print(f"Warning: {warning}")
