"""Checkpoints of format 1, of games that are now read in another way, play as they did.

The files in format-1/ were written by league 0.1.0, with random weights, and `policies.json` by `policy_along_a_game`
under that version. They must never be made again.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from league.core.policy import PROBABILITIES, Request
from league.games.registry import make_game
from league.store import lookup, playable
from tests.fakes import ONLY, started

FOLDER, OWN = Path(__file__).with_name("format-1"), Path(__file__).with_name("own_games.py")
GAMES = {
    "colours": f"{OWN}:Cards(names=['red_0','blue_0','red_1','blue_1'],pays=[(1,0,1,0),(0,1,0,1)])",
    "unmarked": f"{OWN}:Cards(names=['p_0','p_1','p_2','p_3'],pays=[(1,0,1,0),(0,1,0,1)])",
    "board": f"{OWN}:Picture(shape=(6,5,4),last=False)",
    "tianshou": f"{OWN}:Tianshou",
    "two_by_two": f"{OWN}:Masked(sizes=[2,2],mask=[0,1,2,1])",
    "capture_the_flag": "capture_the_flag",
}


def policy_along_a_game(name):
    found = lookup.checkpoint(str(FOLDER / f"{name}.safetensors"), None)
    game = playable.game_of(found, GAMES[name])
    policy, batch, chances = playable.policy_of(found, game.spec, None), started(game), []
    for _ in range(4):
        seen, masks = batch.observe(ONLY, batch.to_move(ONLY))
        request = Request(seen, masks, np.zeros((1, 0), np.float32), extras=(PROBABILITIES,))
        probabilities = policy.submit(request).result().extras[PROBABILITIES]
        chances.append(probabilities[0].tolist())
        if batch.step(ONLY, probabilities.argmax(1)).terminated[0]:
            break
    return game, chances


@pytest.mark.parametrize("name", GAMES)
def test_it_plays_as_it_did_also_once_it_is_stored_anew(name):
    game, chances = policy_along_a_game(name)
    np.testing.assert_allclose(chances, json.loads((FOLDER / "policies.json").read_text())[name], atol=1e-5)
    assert make_game(GAMES[name], game.spec).spec == game.spec != make_game(GAMES[name]).spec


@pytest.mark.parametrize("name", ["colours", "unmarked"])
def test_its_teams_and_its_constant_sum_are_found(name):
    spec = policy_along_a_game(name)[0].spec
    assert (spec.team_of(0), spec.zero_sum, spec.return_sum) == ([0, 2], True, 2)
