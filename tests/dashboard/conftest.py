import contextlib
import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.commands import Command, wait_until

expect.set_options(timeout=60_000)

HOSTILE = "<img src=x onerror=alert(1)><a href='http:x'>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextlib.contextmanager
def serving(folder, *flags):
    command = Command("dashboard", "--port", 0, "--json", *flags, cwd=folder)
    try:
        command.url, command.runs = json.loads(command.until(lambda: command.stdout))["url"], folder / "runs"
        yield command
        command.process.terminate()
        assert command.process.wait() == 0
        assert [line for line in command.stderr.splitlines() if not line.startswith("Calibrating")] == []
    finally:
        command.process.kill()


@pytest.fixture(scope="session")
def dashboard(go_run, tic_tac_toe_run, tmp_path_factory):
    """The real command, on copies of two runs. The newest is `go`."""
    runs = tmp_path_factory.mktemp("dashboard") / "runs"
    for source, name in ((tic_tac_toe_run, "noughts"), (go_run, HOSTILE), (go_run, "go")):
        shutil.copytree(source.path, runs / name, copy_function=shutil.copy)
    with serving(runs.parent) as command:
        yield command


class Delay:
    """Holds back the answers to the requests that `is_held` picks, so that later ones overtake them."""

    def __init__(self, page, route, is_held):
        self._page, self._held = page, []
        page.route(
            f"**/api/{route}?*", lambda each: self._held.append(each) if is_held(each.request) else each.continue_()
        )

    def wait(self):
        wait_until(lambda: self._page.wait_for_timeout(1) or self._held)

    def release(self):
        """Return once the page has had the held answers."""
        for route in self._held:
            route.fulfill(response=route.fetch())
            route.request.response().finished()
        self._held.clear()
        self._page.evaluate("fetch('api/runs').then((response) => response.json())")


def card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH: apt install chromium")
    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, no_lookups])


@pytest.fixture
def page(browser):
    """Any error on it, or any request that is not for loopback, fails the test."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    local = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []
