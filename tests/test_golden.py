import json
from pathlib import Path

import pytest

from tests import golden

RECORDED = json.loads(Path(golden.__file__).with_suffix(".json").read_text())


@pytest.mark.parametrize("case", golden.CASES)
def test_v_trace_plays_and_learns_as_it_was_recorded_to(case):
    """Processors round differently, and Muon magnifies that from one update to the next."""
    found, recorded = golden.numbers(case), RECORDED[case]
    assert found["checksums"] == recorded["checksums"]
    assert found["sizes"] == pytest.approx(recorded["sizes"], rel=1e-3)
    assert found["updates"].keys() == recorded["updates"].keys()
    for key, values in recorded["updates"].items():
        assert found["updates"][key][:3] == pytest.approx(values[:3], rel=1e-3, abs=1e-4), key
        assert found["updates"][key] == pytest.approx(values, rel=0.05, abs=0.02), key
