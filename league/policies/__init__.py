"""Whatever chooses actions: a network, the league's slots, a mixture, a search or a scripted player."""
