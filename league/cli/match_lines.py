"""Formats a run's matches from its metrics. `values` are one opponent's metrics, by the last part of each key."""

from collections.abc import Mapping, Sequence

from league.cli.formatting import interval, table
from league.eval.amounts import amount, style_for


def match_line(opponent: str, values: Mapping[str, float], seats: Sequence[str]) -> str:
    """Format one evaluation as the line that `league train` prints when its output is not a terminal."""
    by_return = _goes_by_return(values)
    rates = ", ".join(f"{_rate(values, seat, by_return)} as {seat}" for seat in seats)
    verb, total = ("earned", "return") if by_return else ("won", "score")
    against = f" against {opponent}" if len(seats) > 1 else ""
    line = f"step {values['step']:,.0f}{against}: {verb} {rates}; {total} {_total(values, by_return)}"
    return f"{line}; with earlier matches, {pooled}" if (pooled := _pooled(values, by_return)) else line


def match_table(matches: Mapping[str, Mapping[str, float]], seats: Sequence[str]) -> str:
    """Format the newest results against each opponent.

    Training games have no `step`. They are shown as wins or as returns, whichever the evaluations use.
    """
    evaluations = [values for values in matches.values() if "step" in values and values["games"]]
    by_return = any(map(_goes_by_return, evaluations or matches.values()))
    first, total = ("Earned with", "return") if by_return else ("Won against", "score")
    rows = [[first, *(f"as {seat}" for seat in seats), f"{total} (95% interval)", "at step"]]
    has_pools = any(_pooled(values, by_return) for values in evaluations)
    rows[0] += ["with earlier matches"] if has_pools else []
    for name, values in matches.items():
        evaluated = [_total(values, by_return), f"{values['step']:,.0f}"] if "step" in values else ["", ""]
        evaluated += [_pooled(values, by_return)] if has_pools else []
        rows.append([name, *(_rate(values, seat, by_return) for seat in seats), *evaluated])
    return table(rows)


def _pooled(values: Mapping[str, float], by_return: bool) -> str:
    own = {key.removeprefix("pooled/"): each for key, each in values.items() if key.startswith("pooled/")}
    if own.get("matches", 0) < 2 or ("return_low" if by_return else "score_low") not in own:
        return ""
    return f"{_total(own, by_return)} in {own['games']:.0f} games"


def _goes_by_return(values: Mapping[str, float]) -> bool:
    """Return whether to show returns and not wins, which is so if stakes vary or the game has no winners."""
    if values.get("stakes_vary"):
        return True
    if any(key.startswith("win_rate_") for key in values):
        return False
    return not values["zero_sum"] if "zero_sum" in values else values.get("games") != 0


def _rate(values: Mapping[str, float], seat: str, by_return: bool) -> str:
    key = f"return_{seat}" if by_return else f"win_rate_{seat}"
    if not (games := values.get(f"games_{seat}")) or values.get("games") == 0 or key not in values:
        return "-"
    return f"{amount(values[key])} in {games:.0f} games" if by_return else f"{values[key]:.0%} of {games:.0f}"


def _total(values: Mapping[str, float], by_return: bool) -> str:
    key, par = ("return", "par_return") if by_return else ("score", "par")
    if key not in values or not values["games"]:
        return "-"
    low, high = values[f"{key}_low"], values[f"{key}_high"]
    style = style_for([low, high]) if by_return else ".2f"
    estimate = f"{values[key]:{style}} ({interval(low, high, style=style)})"
    return f"{estimate}, par {values[par]:{style}}" if values.get("zero_sum") else estimate
