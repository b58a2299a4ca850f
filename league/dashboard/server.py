"""The dashboard's HTTP routes and access control."""

import contextlib
import errno
import ipaddress
import secrets
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from league.dashboard import saved
from league.dashboard.page import page
from league.dashboard.play import Move, Play
from league.dashboard.runs import Runs
from league.errors import InputError, LeagueError

USUAL_PORT = 8765
_MAX_BODY_BYTES = 1_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def serve(runs: Runs, play: Play, host: str, port: int | None, on_url: Callable[[str], None]) -> None:
    """Serve the dashboard until Ctrl-C, and pass its address to `on_url`.

    The access token is in the path, because a cookie would also be sent to every other port of the machine.
    """
    token = secrets.token_urlsafe(18)
    with _listen(host, port) as listener, contextlib.closing(play):
        guarded = _Guard(_application(runs, play), token, {"localhost", host.lower(), socket.gethostname().lower()})
        config = uvicorn.Config(guarded, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2)
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        on_url(f"http://{shown}:{listener.getsockname()[1]}/{token}/")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    """Open the listening socket. With no `port`, use the usual port, or any free port if the usual one is taken."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(host, 0)
        raise InputError(f"Cannot listen on {host}: {error.strerror}. Choose another --host or --port.") from None


def _application(runs: Runs, play: Play) -> Starlette:
    def listing(request: Request) -> Response:
        alone = [{"name": name, "is_checkpoint": True, "is_default": False} for name in play.checkpoints]
        alone[0]["is_default"] = play.comes_first
        return _json([*runs.listing(), *alone])

    def query(name: str, answer: Callable[[str, Request], Any]) -> Route:
        return Route(f"/api/{name}", lambda request: _json(answer(request.query_params.get("run", ""), request)))

    def replay(run: str, request: Request) -> dict[str, Any]:
        return saved.replay(runs.named(run), request.query_params.get("name", ""), play.game, play.network)

    async def position(request: Request) -> Response:
        move = Move.model_validate_json(await request.body())
        return _json(await run_in_threadpool(play.answer, play.prepare(move.run, move.member, move.level), move))

    async def choices(request: Request) -> Response:
        run = request.query_params.get("run", "")
        return _json(await run_in_threadpool(play.choices, run, play.prepare(run)))

    def refuse(request: Request, error: Exception) -> Response:
        """A deleted run is no fault of the page's, and a browser logs any status but 200 as an error."""
        problems = error.errors() if isinstance(error, ValidationError) else []
        text = " ".join(f"{each['loc']}: {each['msg']}." for each in problems) or str(error)
        return _json({"error": text}, 200 if request.headers.get("prefer") == "errors-in-body" else 400)

    routes = [
        Route("/", lambda _: HTMLResponse(page(), headers=_HEADERS)),
        Route("/api/runs", listing),
        query("overview", lambda run, _: runs.overview(run)),
        query("games", lambda run, _: saved.saved_games(runs.named(run))),
        query("game", replay),
        Route("/api/choices", choices),
        Route("/api/play", position, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers=dict.fromkeys([LeagueError, ValidationError, OSError], refuse))


def _json(value: Any, status: int = 200) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), status, _HEADERS, "application/json")


class _Guard:
    """ASGI middleware that checks each request's Host, Origin, token and length.

    Any port is accepted in Host, because `ssh -L` may change the port. Any IP address is accepted too, because DNS
    rebinding needs a name.
    """

    def __init__(self, application: ASGIApp, token: str, names: set[str]) -> None:
        self._application = application
        self._root = f"/{token}"
        self._names = names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if objection := self._objection(Headers(scope=scope), scope["path"]):
            await PlainTextResponse(objection, 403, _HEADERS)(scope, receive, send)
        else:
            await self._application({**scope, "root_path": self._root}, receive, send)

    def _objection(self, headers: Headers, path: str) -> str | None:
        """Return why a request is refused, or None if the request may proceed."""
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self._names and not _is_address(name):
            return "That is not this dashboard's host name."
        if headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            return "Another site may not use this dashboard."
        if not secrets.compare_digest("/".join(path.split("/")[:2]).encode(errors="replace"), self._root.encode()):
            return "Open the whole address that `league dashboard` printed, with its token."
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MAX_BODY_BYTES:
            return "The request is too long."
        return None


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False
