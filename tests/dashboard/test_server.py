import http.client
import json
from urllib.parse import urlsplit

import pytest

from league.dashboard.curves import POINTS, read_curves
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


@pytest.mark.parametrize("lines", [300, 100_000])
def test_a_long_file_is_thinned_but_keeps_its_evaluations_and_its_end(tmp_path, lines):
    with (tmp_path / "metrics").open("w") as file:
        file.write('not json\n[]\n{"step": 0, "time": 0, "loss/value": NaN}\n')
        for step in range(1, lines + 1):
            print(json.dumps({"step": step, "time": step / 2, "loss/value": -step, "progress/moves": step}), file=file)
            for name in ("often", "rare")[: (step % 10 == 1) + (step % 9000 == 1)]:
                rates = {f"eval/{name}/games_black": 10, f"eval/{name}/win_rate_black": 0.8}
                print(json.dumps({"step": step, "time": 0, **rates}), file=file)
        file.write('{"step": 1000000, "time": 1, "loss/value": 1')
    curves = read_curves(tmp_path / "metrics")
    steps, rare = curves["loss/value"]["step"], curves["eval/rare/win_rate_black"]
    assert (steps[0], steps[-1], curves["loss/value"]["value"]) == (1, lines, [-each for each in sorted(set(steps))])
    assert min(lines, POINTS / 2) <= len(steps) < 2 * POINTS > len(curves["eval/often/win_rate_black"]["step"])
    assert rare["step"] == list(range(1, lines, 9000))
    assert (rare["low"][0], rare["high"][0]) == pytest.approx((0.490, 0.943), abs=1e-3)
