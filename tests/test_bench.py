import json

import pytest

from league.cli.bench_view import print_bench
from tests.commands import league


def test_every_figure_is_measured_and_efficiency_follows_from_them(tmp_path, capsys):
    done = league("bench", "--seconds", 1, "--json", cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, []), done.stderr
    report = json.loads(done.stdout)
    assert report["seconds"] == 1
    rates = [each for key, each in report.items() if key.endswith("_per_s")]
    assert min(min(each.values()) if isinstance(each, dict) else each for each in rates) > 0
    bare = report["bare_rows_per_s"]
    busy = report["moves_per_s"] / bare["forward"] + report["trained_per_s"] / bare["train"]
    assert report["efficiency"] == pytest.approx(busy / report["cores"])
    print_bench(report)
    assert f"Efficiency: {report['efficiency']:.2f}" in capsys.readouterr().out
