"""Describes how league reads a game and which parts it guessed, for `league games check` and `league train`."""

from collections.abc import Callable
from typing import Any

from league.games.measures import Measures
from league.games.protocol import Game, GameSpec, Part

_LAYOUTS = {"flat": "a vector", "board": "a board", "pixels": "pixels"}


def reading_of(spec: GameSpec) -> dict[str, Any]:
    """Return the game's seats, teams, networks and properties for JSON output, with seats by name."""
    return {
        "seats": list(spec.seats),
        "teams": _groups(spec, spec.team_of),
        "networks": _groups(spec, spec.side_of) if spec.sides else [list(spec.seats)],
        "zero_sum": spec.zero_sum,
        "hidden_information": spec.hidden_information,
        "inferred": list(spec.inferred),
    }


def reading_lines(game: Game) -> list[str]:
    """Return a line for each property, marked as declared or inferred. An inferred one says how to declare it."""
    spec = game.spec
    reading = reading_of(game.spec)
    teams = reading["teams"]
    networks = reading["networks"]
    depth, *extent = spec.observation_shape
    size = " x ".join(map(str, spec.observation_shape))
    if spec.layout != "flat":
        size = f"{extent[0]} rows, {extent[1]} columns and {depth} planes"
    shape = f"{_LAYOUTS[spec.layout]} of {size}"
    order = {"chw": ", from the game's first axis", "hwc": ", from the game's last axis"}.get(spec.axes, "")
    marks = f", ending with {len(spec.seats)} that mark the seat" if spec.seat_marks else ""
    source = game.mask_source()
    properties = {
        "teams": (
            f"Teams: {_listed(teams) if len(teams) < len(spec.seats) else 'each seat plays for itself'}",
            f"the parameter seat_teams={_numbers(spec, teams)}",
        ),
        "networks": (
            f"Networks: {f'one each for {_listed(networks)}' if spec.sides else 'one for all seats'}",
            f"the parameter seat_networks={_numbers(spec, networks)}",
        ),
        "axes": (f"Observations: {shape}{order}{marks}", "the parameter board_axes=chw or board_axes=hwc"),
        "structure": (
            f"Inside them: {'; '.join(map(_described, spec.parts))}",
            "metadata['structure'], such as {'grid': 'board', 'enemies': 'units'}",
        ),
        "masks": (
            f"Masks: from {source}" if source else "Masks: none found, so every action is allowed",
            "an 'action_mask' in the observation space",
        ),
        "zero_sum": (
            f"Zero-sum: {'yes' if spec.zero_sum else 'no, so it is measured by its returns'}",
            "metadata['zero_sum']",
        ),
        "hidden_information": (
            f"Hidden information or simultaneous moves: {'yes' if spec.hidden_information else 'no'}",
            "metadata['hidden_information']",
        ),
    }
    return [
        f"{said} (inferred; declare it with {way})" if key in spec.inferred else f"{said} (declared)"
        for key, (said, way) in properties.items()
        if (spec.parts if key == "structure" else len(spec.seats) > 1 or key in ("axes", "masks"))
    ]


def measured_lines(spec: GameSpec, measures: Measures) -> list[str]:
    """Return what random play showed, from which the defaults follow."""
    if measures == Measures():
        return []
    choices = f" among {measures.branching:.3g} legal actions" if spec.is_discrete else ""
    rewarded = f"{measures.reward_density:.0%} of them rewarded"
    length = "1 decision" if round(measures.length) == 1 else f"{measures.length:,.0f} decisions"
    decisions = f"{length} a seat" if measures.has_ended else "games too long to finish, with decisions"
    lines = [f"In random play: {decisions}{choices}, {rewarded}"]
    if measures.is_repeated:
        lines.append("Repeated: one round is played again and again, and pays by its actions alone")
    if spec.cooperative:
        lines.append("Cooperative: the seats gain and lose together")
    if spec.symmetries:
        lines.append(f"Symmetries: the board has {len(spec.symmetries)}, verified by playing games turned or reflected")
    if measures.needs_memory:
        lines.append("Memory: needed, since earlier observations tell what the present one does not")
    return lines


def _described(part: Part) -> str:
    if part.kind == "units":
        return f"a list of {part.shape[0]} units with {part.shape[1]} values each"
    planes, rows, columns = part.planes_first
    return f"{_LAYOUTS[part.kind]} of {rows} rows, {columns} columns and {planes} planes"


def _groups(spec: GameSpec, group_of: Callable[[int], list[int]]) -> list[list[str]]:
    firsts = [seat for seat in range(len(spec.seats)) if group_of(seat)[0] == seat]
    return [[spec.seats[seat] for seat in group_of(first)] for first in firsts]


def _listed(groups: list[list[str]]) -> str:
    return "; ".join(", ".join(group) for group in groups)


def _numbers(spec: GameSpec, groups: list[list[str]]) -> str:
    numbers = {seat: number for number, group in enumerate(groups) for seat in group}
    return f"[{','.join(str(numbers[seat]) for seat in spec.seats)}]"
