import importlib.metadata
import json

from league import doctor
from league.runtime import hardware
from tests.commands import league


def test_it_names_the_versions_the_device_and_the_engines(tmp_path, gnugo):
    report = json.loads(league("doctor", "--json", cwd=tmp_path).stdout)
    assert report["versions"]["torch"] == importlib.metadata.version("torch")
    assert (report["engines"], report["extras"]["onnx"]) == ({"gnugo": gnugo}, True)
    assert (
        f"{report['device']['name']}, since {report['device']['reason']}"[:60] in league("doctor", cwd=tmp_path).stdout
    )


def test_it_says_what_to_fix(monkeypatch):
    version = importlib.metadata.version
    monkeypatch.setattr(
        importlib.metadata, "version", lambda name: {"numpy": "1.26", "wandb": "0.1"}.get(name) or version(name)
    )
    monkeypatch.setattr(hardware, "has_driver", lambda: True)
    monkeypatch.setattr(hardware, "measure", lambda _: hardware.Measured(fault="torch was built without CUDA"))
    monkeypatch.setattr("league.eval.go.extension.find_engine", lambda _: None)
    report = doctor()
    assert report["problems"][:2] == [
        "numpy is at 1.26: pip install 'numpy>=2.0'",
        "The GPU cannot be used, since torch was built without CUDA. Install a build of torch that fits its driver.",
    ]
    assert [("wandb" in each, "gnugo" in each) for each in report["suggestions"]] == [(True, False), (False, True)]
