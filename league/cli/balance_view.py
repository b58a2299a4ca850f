"""What `league balance` shows."""

import textwrap
from collections.abc import Mapping
from typing import Any

from league.cli.formatting import table
from league.eval.balance.tables import sections

_MOST_ROWS = 40


def print_balance(report: Mapping[str, Any]) -> None:
    for section in sections(report, _MOST_ROWS):
        lines = [section.title, *(textwrap.fill(each, 110) for each in section.sentences)]
        lines += ["", *table(section.rows).splitlines()] if section.rows else []
        print(
            *("".join(each if each.isprintable() or each == "\n" else " " for each in line) for line in lines),
            "",
            sep="\n",
        )
    if "page" in report:
        print(f"The page is {report['page']}.")
