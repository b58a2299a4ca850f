"""Builds the dashboard's page as one self-contained HTML file."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

from league.dashboard.runs import Runs
from league.store.directory import RunDirectory
from league.store.files import write_atomically

_STATIC = Path(__file__).with_name("static")
_SCRIPTS = ("elements", "state", "saving", "plot", "charts", "standings", "details", "scene", "replay", "play", "main")
_REPORT_PATIENCE = 5.0  # seconds for a very long metrics.jsonl, since a stop should be prompt


def page(answers: dict[str, Any] | None = None) -> bytes:
    """Return the page. With `answers` embedded, the page reads its data from them and needs no server.

    The page's content security policy lets no other script run.
    """
    script = "\n".join(['"use strict";', *((_STATIC / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        (_STATIC / "page.html")
        .read_text("utf-8")
        .format(
            policy=f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
            "img-src data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'",
            style=(_STATIC / "style.css").read_text("utf-8"),
            answers=json.dumps(answers).replace("<", "\\u003c"),
            script=script,
        )
        .encode()
    )


def write_report(run: RunDirectory) -> None:
    """Write a run's report: the page with that run's data embedded."""
    runs = Runs([run.path])
    (listed,) = runs.listing()
    overview = runs.overview(listed["name"], _REPORT_PATIENCE)
    # The caller still holds the run's lock, so it would read as running.
    overview["runs"][0] |= run.written_status().model_dump(include={"state", "outcome", "cause", "workers"})
    write_atomically(run.report, page({"runs": [listed], "overview": overview}), durable=False)
