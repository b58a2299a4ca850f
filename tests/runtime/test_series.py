import json

import numpy as np

from league.policies.strangers import STRANGER
from league.runtime.messages import Matchups
from league.runtime.roles.series import OpenSeries

TRAINING = Matchups(7, 4, [["main", "main-0"], ["main-0", "main"]], "main")
RATING = Matchups(8, 2, [["main-0", "main-5"], ["main-5", "main-0"]], None)


def dealt(*series, info_keys=()):
    open_series = OpenSeries(size=4, seats=2, info_keys=info_keys)
    for each in series:
        open_series.add(each)
    return open_series


def begin(series, *games):
    matchups, trained, _ = series.begin(np.array(games))
    return matchups.tolist(), trained


def end(series, lengths, info_of=lambda game: {}):
    """End games, given as {game: length}. The first seat's return is that length too."""
    games, moves = np.array(list(lengths)), np.array(list(lengths.values()))
    return series.end(games, np.stack([moves, -moves], 1).astype(float), moves, info_of)


def test_free_places_go_to_the_oldest_series_whose_matchups_take_turns():
    series = dealt(TRAINING, RATING)
    first, second = TRAINING.members
    assert series.games_waiting == 6
    assert begin(series, 3, 0, 1) == ([first, second, first], "main")
    assert end(series, {0: 1, 1: 1}) == []
    assert (begin(series, 2, 1, 0), series.games_waiting) == (([second], "main"), 2)
    assert (begin(series, 1, 0), series.games_waiting) == ((RATING.members, None), 0)
    assert series.matchups(np.arange(4)).tolist() == [RATING.members[1], RATING.members[0], second, first]


def test_a_strangers_seat_is_marked_and_asks_the_slot_of_the_member_that_trains():
    series = dealt(Matchups(9, 2, [["main", STRANGER], [STRANGER, "main"]], "main"))
    slots, _, is_strangers = series.begin(np.arange(2))
    assert (slots.tolist(), is_strangers.tolist()) == ([["main"] * 2] * 2, [[False, True], [True, False]])


def test_results_come_with_a_series_last_game_and_in_the_order_that_its_games_began():
    series = dealt(TRAINING)
    begin(series, 2, 0)
    assert end(series, {0: 11}) == []
    begin(series, 0, 1)
    assert end(series, {1: 13, 0: 12}) == []
    (results,) = end(series, {2: 10})
    assert (results.series, results.lengths.tolist(), results.returns.dtype) == (7, [10, 11, 12, 13], np.float32)
    assert results.returns.tolist() == [[10, -10], [11, -11], [12, -12], [13, -13]]
    assert series.state()["open"] == []


def test_one_step_can_complete_two_series():
    series = dealt(RATING, Matchups(9, 2, TRAINING.members, "main"))
    begin(series, 0, 2)
    begin(series, 1, 3)
    complete = end(series, {0: 10, 1: 11, 2: 12, 3: 13})
    assert [(each.series, each.lengths.tolist()) for each in complete] == [(8, [10, 12]), (9, [11, 13])]


def test_only_the_numbers_under_the_logged_keys_are_collected():
    series = dealt(TRAINING, info_keys=["coins", "won", "absent"])
    infos = [{"coins": 3, "won": np.True_}, {"coins": np.float32(0.5), "gems": 1}, {"coins": "many"}, {"won": False}]
    begin(series, 0, 1, 2, 3)
    (results,) = end(series, dict.fromkeys(range(4), 1), infos.__getitem__)
    assert json.dumps(results.info) == '{"coins": [3.0, 0.5], "won": [1.0, 0.0]}'


def test_a_games_info_is_not_read_if_none_is_logged():
    series, read = dealt(RATING), []
    begin(series, 0, 1)
    (results,) = end(series, {0: 1, 1: 1}, read.append)
    assert (results.info, read) == ({}, [])


def test_series_restored_from_json_go_on_as_the_originals_do():
    def coins(game):
        return {"coins": game}

    def rest_of(series):
        seen = [series.games_waiting, series.matchups(np.array([1, 2])).tolist(), begin(series, 0, 3)]
        complete = end(series, {0: 13, 1: 11, 2: 12}, coins)
        seen.append(begin(series, 1, 0))
        complete += end(series, {0: 21, 1: 20}, coins)
        return seen, [(each.series, each.returns[:, 0].tolist(), each.lengths.tolist(), each.info) for each in complete]

    original, restored = dealt(TRAINING, RATING, info_keys=["coins"]), dealt(info_keys=["coins"])
    begin(original, 3, 1, 2)
    end(original, {3: 10}, coins)
    restored.restore(json.loads(json.dumps(original.state())))
    seen, results = rest_of(restored)
    assert (seen, results) == rest_of(original)
    assert results == [
        (7, [10, 11, 12, 13], [10, 11, 12, 13], {"coins": [3, 0, 1, 2]}),
        (8, [20, 21], [20, 21], {"coins": [0, 1]}),
    ]
