import json

import pytest

from league.bench.measure import efficiency
from league.cli.bench_view import print_bench
from tests.commands import league


def test_efficiency_is_the_share_of_the_cores_that_the_bare_network_would_need():
    """Playing 3,000 moves takes half a core, and training on 2,000 takes a whole one."""
    bare = {"forward": 6000, "train": 2000}
    assert efficiency({"moves": 3000, "trained": 2000}, bare, cores=2) == pytest.approx(0.75)
    assert efficiency({"moves": 3000, "trained": 0}, bare, cores=4) == pytest.approx(0.125)


def test_every_figure_is_measured(tmp_path, capsys):
    done = league("bench", "--seconds", 1, "--json", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, []), done.stderr
    report = json.loads(done.stdout)
    assert report["seconds"] == 1
    rates = [each for key, each in report.items() if key.endswith("_per_s")]
    assert min(min(each.values()) if isinstance(each, dict) else each for each in rates) > 0
    assert report["efficiency"] > 0
    print_bench(report)
    assert f"Efficiency: {report['efficiency']:.2f}" in capsys.readouterr().out
