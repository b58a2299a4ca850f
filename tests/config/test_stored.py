from pathlib import Path

import pytest

from league.config.loading import validated
from league.config.stored import check_code_is_named, check_resumable
from league.errors import InputError


def test_a_resumed_run_keeps_its_network():
    stored = {"game": "go9", "seed": 0, "network.width": 8}
    check_resumable(validated(stored), validated(stored | {"learner.entropy": 0.1}))
    with pytest.raises(InputError, match="width = 8, which cannot change to 16"):
        check_resumable(validated(stored), validated(stored | {"network.width": 16}))


@pytest.mark.parametrize(
    ("key", "value", "advice"),
    [
        ("game", "mine.py:make", "add --game mine.py:make"),
        ("network.factory", "gym:net", "add --network gym:net"),
        ("algorithm", "mine.py:Mine", "add --algorithm mine.py:Mine"),
        ("league.matchmaker", "mine:make", "add --set league.matchmaker=mine:make"),
        ("evaluation.game", "mine:make", "add --set evaluation.game=mine:make"),
        ("evaluation.opponents", ["gtp:engine"], "add --set 'evaluation.opponents="),
    ],
)
def test_a_stored_run_cannot_name_code_by_itself(key, value, advice):
    stored = validated({"game": "go9", key: value})
    check_code_is_named(stored, {key: value}, Path("run"))
    with pytest.raises(InputError, match=advice):
        check_code_is_named(stored, {}, Path("run"))
