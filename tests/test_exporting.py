import json
import os
import re
from pathlib import Path

import numpy as np
import onnx
import pyspiel
import pytest
import torch

from league import LeagueError, export, load
from league.networks.base import Seen
from league.networks.general import GeneralNetwork
from league.store import checkpoints
from league.store.checkpoints import Checkpoint
from tests.commands import league
from tests.fakes import save_untrained
from tests.games.test_conformance import OWN

MANUAL = Path(__file__).parents[1] / "docs/export.md"


def session(path):
    import onnxruntime  # only once its telemetry has been turned off

    return onnxruntime.InferenceSession(path)


def opset_of(path):
    (only,) = onnx.load(path).opset_import
    return only.version


def test_go_is_exported_with_its_description(go_run, tmp_path):
    done = league("export", "--checkpoint", go_run.path, "--json", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    report, model = json.loads(done.stdout), session(tmp_path / "main-300.onnx")
    assert json.loads(model.get_modelmeta().custom_metadata_map["league"]).items() < report.items()
    assert [(each.name, each.shape) for each in model.get_inputs()] == [
        ("observation", ["batch", 30, 5, 5]),
        ("action_mask", ["batch", 26]),
    ]
    assert list(report["outputs"]) == ["policy", "value", "ownership"]
    assert report["opset"] == opset_of(tmp_path / "main-300.onnx") == 15
    assert b"site-packages" not in (tmp_path / "main-300.onnx").read_bytes()


def test_following_the_description_gives_the_agents_own_policy(tmp_path, monkeypatch):
    header, weights = checkpoints.load(Checkpoint, checkpoint := save_untrained(tmp_path / "c", "connect_four"))
    checkpoints.save(checkpoint, header.model_copy(update={"discount": 0.98}), weights)
    report = export(checkpoint, out=tmp_path / "best.onnx")
    assert report["observation"].startswith(
        "OpenSpiel's observation_tensor(seat), shaped [3, 6, 7], followed by 2 planes"
    )
    state = pyspiel.load_game("connect_four").new_initial_state().child(3)
    planes = np.concatenate(
        [np.reshape(state.observation_tensor(1), (3, 6, 7)), np.zeros((1, 6, 7)), np.ones((1, 6, 7))]
    )
    inputs = {"observation": planes[None].astype(np.float32), "action_mask": np.ones((1, 7), bool)}
    expected = load(checkpoint, temperature=1).as_openspiel_policy().action_probabilities(state)
    assert session(report["out"]).run(["policy"], inputs)[0][0] == pytest.approx(list(expected.values()), abs=1e-5)

    example = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    before_the_runtime, runtime, rest = example.partition("import onnxruntime")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    exec(before_the_runtime, names := {})
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    exec(runtime + rest, names)
    assert (names["about"]["discount"], names["about"]["opset"], names["policy"].shape) == (0.98, 15, (1, 7))


@pytest.mark.parametrize(
    ("name", "core", "scale"),
    [(f"{OWN}:Hunt", "gru", 1e-7), (f"{OWN}:Picture(shape=(40,32,3),dtype=uint8)", "lstm", 1e20)],
)
def test_sides_pixels_and_memories_are_exported(tmp_path, name, core, scale):
    report = export(save_untrained(tmp_path / "c", name, scale, core=core), game=name, out=tmp_path / "c.onnx")
    assert report["inputs"]["memory"] == report["outputs"]["next_memory"]
    assert report["largest_difference"] < 1e-4
    assert opset_of(report["out"]) == 15


@pytest.mark.parametrize(
    ("name", "inputs", "outputs"),
    [
        ("othello", ["observation", "action_mask"], ["policy", "value"]),
        ("battle", ["observation", "action_mask"], ["policy", "value"]),
        ("gym:Pendulum-v1", ["observation"], ["action_mean", "action_std", "value"]),
    ],
)
def test_a_network_that_follows_the_structure_is_exported(tmp_path, name, inputs, outputs):
    report = export(save_untrained(tmp_path / "c", name, version=2, critic=name == "battle"), out=tmp_path / "c.onnx")
    assert (list(report["inputs"]), list(report["outputs"])) == (inputs, outputs)
    assert (report["largest_difference"] < 1e-4, opset_of(report["out"])) == (True, 15)


def test_a_network_with_a_newer_operator_gets_the_lowest_opset_that_has_it(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.nn.RMSNorm, "forward", lambda _, rows: torch.layer_norm(rows, rows.shape[1:]))
    report = export(save_untrained(tmp_path / "c", "kuhn_poker"), out=tmp_path / "c.onnx")
    assert report["opset"] == opset_of(report["out"]) == 17


def test_a_model_that_differs_is_not_written(tmp_path, monkeypatch):
    def step(self, seen, memories):
        return self.unroll(Seen(seen.observations + 1), memories, None)

    monkeypatch.setattr(GeneralNetwork, "step", step)
    with pytest.raises(LeagueError, match="differs from torch's"):
        export(save_untrained(tmp_path / "c", "kuhn_poker"), out=tmp_path / "c.onnx")
    assert not (tmp_path / "c.onnx").exists()
