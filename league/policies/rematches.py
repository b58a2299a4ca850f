"""Which stranger a learner meets next. Those that beat it come back, until it has learnt to beat them."""

import numpy as np

from league.games.protocol import Arrays, Flags

_REMATCH_SHARE, _VETERAN_SHARE = 0.4, 0.15  # of the strangers' games, at most. The rest go to newcomers.
_UPSET_FACTOR = 4 / 3  # A stranger multiplies if the learner loses to it this much oftener than to itself.
_MOST_REMATCHES = 3  # for one win
_MOST_WAITING, _MOST_VETERANS = 128, 64
_PROVEN = 8  # rematches owed at once, which make a stranger a veteran
_DECAY = 0.995  # for each game of self-play


class Rematches:
    """The strangers that have beaten the learner in one of its seats. A stranger is a seed.

    A win is news only beside what self-play loses from that seat. A veteran is one that was a real threat once. It
    returns now and then for the rest of the run, so that the answer to it is not forgotten.
    """

    def __init__(self, random: np.random.Generator) -> None:
        self._random, self._usual_losses = random, 0.5
        self._waiting: list[int] = []
        self._veterans: list[int] = []

    def draw(self) -> int:
        luck = self._random.random()
        if luck < _REMATCH_SHARE and self._waiting:
            return self._waiting.pop(self._random.integers(len(self._waiting)))
        if luck > 1 - _VETERAN_SHARE and self._veterans:
            return self._veterans[self._random.integers(len(self._veterans))]
        return int(self._random.integers(2**63))

    def note_self_play(self, were_lost: Flags) -> None:
        self._usual_losses += (1 - _DECAY ** len(were_lost)) * (float(were_lost.mean()) - self._usual_losses)

    def note_loss_to(self, stranger: int) -> None:
        owed = 1 / max(_UPSET_FACTOR * self._usual_losses, 1 / _MOST_REMATCHES)
        self._waiting += [stranger] * int(owed + self._random.random())
        if self._waiting.count(stranger) >= _PROVEN and stranger not in self._veterans:
            self._veterans.append(stranger)
        del self._waiting[:-_MOST_WAITING], self._veterans[:-_MOST_VETERANS]

    def state(self) -> Arrays:
        seeds = {"waiting": self._waiting, "veterans": self._veterans}
        return {name: np.array(each, np.int64) for name, each in seeds.items()} | {
            "usual losses": np.array([self._usual_losses])
        }

    def restore(self, state: Arrays) -> None:
        self._waiting, self._veterans = state["waiting"].tolist(), state["veterans"].tolist()
        self._usual_losses = state["usual losses"].item()
