import json

import numpy as np
import pytest

from league.dashboard import curves
from league.dashboard.curves import POINTS, Curves, MetricsReader
from league.dashboard.diagnosis import symptoms


@pytest.mark.parametrize("lines", [300, 30_000])
def test_a_long_file_is_thinned_but_keeps_its_spikes_its_ends_and_every_game(tmp_path, monkeypatch, lines):
    monkeypatch.setattr(curves, "_PROMPT_BYTES", 1 << 20)
    monkeypatch.setattr(curves, "_BLOCK_BYTES", 1 << 17)
    spikes = {lines // 7: 1e6, lines // 3: -50.0, lines // 2: 3.0}
    with (tmp_path / "metrics").open("w") as file:
        file.write('not json\n[]\n{"step": 0, "time": 0, "loss/value": NaN, "loss/text": "x"}\n')
        for step in range(1, lines + 1):
            print(json.dumps({"step": step, "time": step / 2, "loss/value": spikes.get(step, np.sin(step))}), file=file)
            for name in ("often", "rare")[: (step % 10 == 1) + (step % 9000 == 1)]:
                rates = {f"eval/{name}/games_black": 10, f"eval/{name}/win_rate_black": 0.8}
                print(json.dumps({"step": step, "time": 0, **rates}), file=file)
        file.write('{"step": 1000000, "time": 1, "loss/value": 1')
    read = MetricsReader(tmp_path / "metrics").read(patience=100)
    steps, _, values = read.points["loss/value"]
    assert (list(read.points), steps[0], steps[-1], read.share_read) == (["loss/value"], 1, lines, 1)
    assert spikes.items() <= dict(zip(steps, values, strict=True)).items()
    assert min(lines, POINTS / 2) <= len(steps) <= POINTS >= len(read.matches["often"])
    assert sum(each["games_black"] for each in read.matches["often"]) == lines
    assert [each["step"] for each in read.matches["rare"]] == list(range(1, lines, 9000))


def test_a_file_that_is_still_being_read_gives_a_sample_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "_PROMPT_BYTES", 0)
    monkeypatch.setattr(MetricsReader, "is_busy", property(lambda self: bool(self._thread)))
    (tmp_path / "metrics").write_text("".join(f'{{"step": {step}, "time": 0, "a": 1}}\n' for step in range(1000)))
    read = MetricsReader(tmp_path / "metrics").read()
    assert (read.share_read < 1, *read.points["a"][0, [0, -1]]) == (True, 0, 999)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"policy/entropy": [2, 1, 0.5, 0.4], "train/self/return_a": [0, 0, 1], "policy/lag": [40, 2, 2]}, None),
        ({"policy/entropy": [2, 0.01, 0.01, 0.01]}, "Entropy has collapsed"),
        ({"train/self/return_a": [-200] * 3}, "every training game has returned -200"),
        ({"train/self/return_a": [1] * 3, "train/self/return_b": [-1] * 3}, None),
        ({"progress/moves": [1e6]}, "No training game has ended"),
        ({"policy/lag": [50, 50, 50]}, "50 updates old"),
        ({"policy/lag": [9, 9, 9], "policy/truncated_ratio": [0.5] * 3}, "Policy lag is too high"),
        ({"workers/restarts": [0, 2]}, "Worker restarts: 2"),
    ],
)
def test_a_sick_run_is_told_from_a_healthy_one(values, said):
    found = list(symptoms(Curves({key: np.array([own] * 3, float) for key, own in values.items()})))
    assert [said in each for each in found] == ([True] if said else [])
