"""A balance report as titled tables, which the terminal and the page both show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from league.eval.amounts import style_for

_EXTREMES = 5
_FIGURES = {
    "score": "score",
    "mean_return": "return",
    "mean": "moves",
    "chosen": "share chosen",
    "worth_having": "worth having",
    "worth_playing": "worth playing",
}
_LEGEND = (
    "Chosen is the share of the decisions in which it was legal. Worth having is the change in a seat's return when "
    "it first becomes legal. Worth playing is the change when it is played at a random moment, in place of the "
    "player's own choice."
)
_CHANGES = (
    "An action is listed only if its change is clear. Two players that were trained apart also differ by luck, most of "
    "all in what they choose."
)


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float
    par: float
    style: str

    def __str__(self) -> str:
        return f"{self.value:{self.style}} ({self.low:{self.style}} to {self.high:{self.style}})"


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    sentences: Sequence[str]
    rows: Sequence[Sequence[str | Estimate]] = ()  # the headings first


def sections(report: Mapping[str, Any], most_rows: int | None = None) -> Iterator[Section]:
    """With `most_rows`, a long table keeps only so many."""
    for own in filter(None, [report, report.get("variant")]):
        played = f"{own['checkpoint']} played itself in {own['games']:,} games. Intervals are at 95%."
        warnings = [f"Warning: {each}" for each in own["warnings"]]
        yield Section(
            own["game"], [played, *warnings, *(own["findings"] or ["No seat or option is clearly out of balance."])]
        )
        yield _seats(own)
        yield _length(own["length"])
        for title, rows in (("Parts of actions", own["parts"]), ("Actions", own["actions"])):
            if rows:
                yield _actions(title, rows, most_rows, [] if title == "Actions" and own["parts"] else [_LEGEND])
    if "changes" in report:
        yield _changes(report["changes"])


def _column(rows: Sequence[Mapping[str, Any]], key: str, bounds: str, par: float, style: str = "") -> list[Any]:
    style = style or style_for([end for row in rows for end in row[bounds] or []], 3)
    return [Estimate(row[key], row[bounds][0], row[bounds][1], par, style) if row[bounds] else "-" for row in rows]


def _seats(report: Mapping[str, Any]) -> Section:
    seats = report["seats"]
    columns: dict[str, list[Any]] = {"Seat": [each["name"] for each in seats]}
    if any(len(each["team"]) > 1 for each in seats):
        columns["Team"] = [f"{each['team'][0]}'s" for each in seats]
    if seats[0]["score"] is not None:
        columns["Score"] = _column(seats, "score", "interval", report["par"] or 0.5, ".3f")
        columns["Draws"] = [f"{each['draws'] / each['games']:.0%}" for each in seats]
    columns["Return"] = _column(seats, "mean_return", "return_interval", report["par_return"] or 0)
    sentences = ["The game is not zero-sum, so it has no par."]
    if report["par"] is not None:
        sentences = [f"Par is a score of {report['par']:.3f}, and a return of {report['par_return']:z.3g}."]
        sentences += ["Stakes vary, so go by the return."] if report["stakes_vary"] else []
    return Section("Seats", sentences, [list(columns), *zip(*columns.values(), strict=True)])


def _length(length: Mapping[str, Any]) -> Section:
    mean = Estimate(length["mean"], length["interval"][0], length["interval"][1], 0, ",.1f")
    spread = f"The shortest had {length['shortest']:,.0f}, the median {length['median']:,.0f}"
    cut = f" {length['cut_short']:,} were cut short by a limit." if length["cut_short"] else ""
    return Section("Length", [f"A game has {mean} moves. {spread} and the longest {length['longest']:,.0f}.{cut}"])


def _actions(title: str, rows: Sequence[Mapping[str, Any]], most_rows: int | None, sentences: list[str]) -> Section:
    if most_rows and len(rows) > most_rows:
        sentences = [
            *sentences,
            f"These are the {most_rows} of {len(rows):,} with the most or least worth, or legal most often.",
        ]
        by_worth = sorted((row for row in rows if row["worth_having"] is not None), key=lambda row: row["worth_having"])
        extremes = [*by_worth[-_EXTREMES:], *by_worth[:_EXTREMES]]
        rows = sorted(rows, key=lambda row: (row not in extremes, -row["legal"]))[:most_rows]
    columns = {
        "Name": [row["name"] for row in rows],
        "Legal": [f"{row['legal']:,}" for row in rows],
        "Chosen": _column(rows, "chosen", "chosen_interval", 0, ".1%"),
        "Worth having": _column(rows, "worth_having", "worth_having_interval", 0),
        "Worth playing": _column(rows, "worth_playing", "worth_playing_interval", 0),
    }
    return Section(title, sentences, [list(columns), *zip(*columns.values(), strict=True)])


def _changes(changes: Sequence[Mapping[str, Any]]) -> Section:
    rows: list[Sequence[str | Estimate]] = [["Of", "Figure", "Before", "After", "Change", ""]]
    for each in changes:
        if each["is_clear"] or each["kind"] != "action":
            style = style_for([each["before"], each["after"], *each["interval"]], 3)
            change = Estimate(each["after"] - each["before"], each["interval"][0], each["interval"][1], 0, style)
            values = (format(each[key], style) for key in ("before", "after"))
            rows.append([each["name"], _FIGURES[each["figure"]], *values, change, "clear" * each["is_clear"]])
    return Section("What the second game changes", [_CHANGES], rows)
