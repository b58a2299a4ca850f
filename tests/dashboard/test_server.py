import http.client
import json
from urllib.parse import urlsplit

import pytest

from tests.commands import league


def request(dashboard, route, body=None, root=None, **headers):
    url = urlsplit(dashboard.url)
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST" if body else "GET", (root or url.path) + route, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9999", "Origin": "http://localhost:9999"}, 200),  # through ssh -L
        ({"Host": "[::1]:9999"}, 200),
        ({"Host": "evil.example"}, 403),
        ({"Host": "127.0.0.1.evil.example:80"}, 403),
        ({"Origin": "http://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"root": "/"}, 403),
        ({"root": "/wrong/"}, 403),
    ],
)
def test_it_answers_only_its_own_host_origin_and_token(dashboard, options, status):
    assert dashboard.url.startswith("http://127.0.0.1:")
    assert request(dashboard, "api/runs", **options)[0] == status


def test_it_serves_nothing_outside_the_runs(dashboard, go_run, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("hidden words")
    (next((dashboard.runs / "go/games").iterdir()) / "link.txt").symlink_to(secret)
    folder = next((dashboard.runs / "go/games").glob("*/link.txt")).parent.name
    move = {"run": "go", "member": "latest", "seat": 0, "seed": 0, "simulations": 0, "actions": []}
    refused = [
        request(dashboard, f"api/overview?run={go_run.path}"),
        request(dashboard, "api/overview?run=../runs/go"),
        request(dashboard, f"api/game?run=go&name={secret}"),
        request(dashboard, f"api/game?run=go&name={folder}/link.txt"),
        *(
            request(dashboard, "api/play", move | change)
            for change in ({"member": str(go_run.path)}, {"seat": 2}, {"actions": [0, 0]}, {"simulations": 10**6})
        ),
    ]
    assert [(status, list(json.loads(text))) for status, text in refused] == [(400, ["error"])] * 8
    assert (request(dashboard, "go/run.json")[0], request(dashboard, "api/play", move)[0]) == (404, 200)


def test_bad_usage_is_refused(dashboard, tmp_path):
    for flags, cause in [((tmp_path,), "holds none"), (("--port", urlsplit(dashboard.url).port), "Cannot listen")]:
        done = league("dashboard", *flags, cwd=tmp_path)
        assert (done.returncode, cause in done.stderr) == (2, True)
