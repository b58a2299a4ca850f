import json
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.commands import Command

HOSTILE = "<img src=x onerror=alert(1)><a href='http:x'>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="session")
def dashboard(go_run, tic_tac_toe_run, tmp_path_factory):
    """The real command, on copies of two runs. The newest is `go`."""
    runs = tmp_path_factory.mktemp("dashboard") / "runs"
    for source, name in ((tic_tac_toe_run, "noughts"), (go_run, HOSTILE), (go_run, "go")):
        shutil.copytree(source.path, runs / name, copy_function=shutil.copy)
    command = Command("dashboard", "--port", 0, "--json", cwd=runs.parent)
    try:
        command.url, command.runs = json.loads(command.until(lambda: command.stdout))["url"], runs
        yield command
        command.process.terminate()
        assert (command.process.wait(), command.stderr) == (0, "")
    finally:
        command.process.kill()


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
