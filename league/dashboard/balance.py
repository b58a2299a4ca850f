"""A balance report as a page of its own, which has no script."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from league.eval.balance.tables import Estimate, Section, sections

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">"""


def balance_page(report: Mapping[str, Any]) -> bytes:
    style = (Path(__file__).with_name("static") / "style.css").read_text("utf-8")
    title, body = escape(f"Balance of {report['game']}"), "".join(map(_section, sections(report)))
    page = f'{_HEAD}<title>{title}</title><style>{style}</style><h1>Balance</h1><main class="single">{body}</main>'
    return page.encode(errors="replace")


def _section(section: Section) -> str:
    text = "".join(f"<p>{escape(each)}</p>" for each in section.sentences)
    if section.rows:
        columns = [[_cell(each, column) for each in column[1:]] for column in zip(*section.rows, strict=True)]
        headings = "".join(f"<th>{escape(str(each))}</th>" for each in section.rows[0])
        rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        text += f'<div class="scrolls" tabindex="0"><table><tr>{headings}</tr>{rows}</table></div>'
    return f"<section><h2>{escape(section.title)}</h2>{text}</section>"


def _cell(cell: str | Estimate, column: Sequence[str | Estimate]) -> str:
    """An estimate is also drawn, as its interval beside par, on one scale with the rest of its column."""
    if isinstance(cell, str):
        return f"<td>{escape(cell)}</td>"
    ends = [end for each in column if isinstance(each, Estimate) for end in (each.low, each.high, each.par)]
    least, span = min(ends), max(ends) - min(ends) or 1
    low, value, high, par = (4 + 92 * (each - least) / span for each in (cell.low, cell.value, cell.high, cell.par))
    marks = f'<path d="M{par:.1f} 0v14" stroke="#8891a0"/><path d="M{low:.1f} 7H{high:.1f}" stroke="#2563c9" '
    marks += f'stroke-width="2"/><circle cx="{value:.1f}" cy="7" r="3" fill="#2563c9"/>'
    return f'<td><svg width="100" height="14" aria-hidden="true">{marks}</svg> {escape(str(cell))}</td>'
