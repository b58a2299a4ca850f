from collections import Counter

import pytest

from league.population.matchmaking import Matchmaker
from league.population.roster import Roster, snapshot_steps


@pytest.mark.parametrize("share", [0, 0.15, 1])
def test_the_share_against_snapshots_holds_and_the_learner_takes_each_seat_in_turn(share):
    matchmaker = Matchmaker(Roster([0, 10, 20, 30]), seats=2, snapshot_share=share, seed=0)
    mixed = [each.slots for each in (matchmaker.next() for _ in range(6400)) if each.slots != ("main", "main")]
    assert len(mixed) / 6400 == pytest.approx(share, abs=0.006)
    assert [slots.index("main") for slots in mixed] == [number % 2 for number in range(len(mixed))]
    assert set(Counter(slot for slots in mixed for slot in slots)) == (
        {"main", "main-20", "main-30"} if share else set()
    )


def test_the_very_first_game_is_against_a_snapshot_which_stays_in_play_until_it_ends():
    roster = Roster([5])
    matchmaker = Matchmaker(roster, seats=2, snapshot_share=0.5, seed=0)
    opening = [matchmaker.next() for _ in range(32)]
    assert opening[0].slots == ("main", "main-5")
    roster.add(9)
    for _ in range(200):
        matchmaker.finish(matchmaker.next().id)
    assert matchmaker.in_play() == {5, 9}
    for each in opening:
        matchmaker.finish(each.id)
    assert matchmaker.in_play() == {9}


def test_pruning_keeps_the_first_the_newest_those_in_play_and_a_spread():
    roster = Roster()
    for step in range(1000):
        roster.add(step)
        roster.prune(10, in_play={1})
    assert (len(roster.steps), roster.steps[:2], roster.steps[-1]) == (10, [0, 1], 999)
    assert max(after - before for before, after in zip(roster.steps, roster.steps[1:], strict=False)) < 300


def test_only_names_that_we_would_write_are_snapshots():
    assert snapshot_steps(["main-20", "main-3", "main-3 copy", "main-007", "main-٣", "main", "mine-4"]) == [3, 20]
