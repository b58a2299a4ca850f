"""Builds the dashboard's page as one self-contained HTML file."""

import base64
import hashlib
import importlib.util
import json
from pathlib import Path
from typing import Any

from league.dashboard import runs
from league.store.directory import RunDirectory
from league.store.files import write_atomically

_STATIC = Path(__file__).with_name("static")
_SCRIPTS = ("elements", "charts", "standings", "board", "replay", "play", "main")


def page(answers: dict[str, Any] | None = None) -> bytes:
    """Return the page. With `answers` embedded, the page reads its data from them and needs no server.

    The page's content security policy lets no other script run.
    """
    plotly = importlib.util.find_spec("plotly")  # importing it is slow, and only its JavaScript is wanted
    assert plotly and plotly.origin
    own = "\n".join((_STATIC / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    scripts = [(Path(plotly.origin).parent / "package_data/plotly.min.js").read_text("utf-8"), f'"use strict";\n{own}']
    hashes = " ".join(
        f"'sha256-{base64.b64encode(hashlib.sha256(each.encode()).digest()).decode()}'" for each in scripts
    )
    data = json.dumps(answers).replace("<", "\\u003c")
    return (
        (_STATIC / "page.html")
        .read_text("utf-8")
        .format(
            policy=f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data: blob:; "
            "connect-src 'self'; base-uri 'none'; form-action 'none'",
            style=(_STATIC / "style.css").read_text("utf-8"),
            answers=data,
            scripts=f'<script id="plotly" type="text/plain">{scripts[0]}</script><script>{scripts[1]}</script>',
        )
        .encode()
    )


def write_report(run: RunDirectory) -> None:
    """Write a run's report: the page with that run's data embedded."""
    overview = runs.overview(run)
    overview["status"]["state"] = "stopped"  # the caller still holds the run's lock
    answers = {"runs": [run.path.resolve().name], "overview": overview, "standings": runs.standings(run)}
    write_atomically(run.report, page(answers), durable=False)
