import numpy as np

from league.population.league import ACTORS
from league.runtime.coordinator.dealer import Dealer
from league.runtime.messages import Results, Wanted
from tests.population.simulation import DUEL, Simulation


def test_a_series_counts_once_and_only_from_the_actor_that_has_it():
    dealer = Dealer(Simulation().league)
    for actor in (b"live", b"dead"):
        dealer.ask(actor, Wanted(ACTORS, 2))
    dealt = {actor: each.series for actor, each in dealer.orders(DUEL, training=True)}
    dealer.ask(b"dead", Wanted(ACTORS, 2))
    dealer.forget(b"dead")
    assert (dealer.peers, list(dealer.orders(DUEL, training=True))) == ({b"live"}, [])

    def counts(sender, owner, games=2):
        return dealer.accepts(sender, Results(dealt[owner], np.zeros((games, 2)), np.zeros(games), {}))

    assert not any([counts(b"dead", b"dead"), counts(b"other", b"live"), counts(b"live", b"live", games=4)])
    assert [counts(b"live", b"live") for _ in range(2)] == [True, False]
