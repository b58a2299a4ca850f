"""The learner's side of starting and saving a run."""

from pathlib import Path

from league.algorithms.common.members import Members
from league.algorithms.registry import algorithm_class
from league.config.settings import Settings
from league.core.algorithm import Algorithm
from league.games.protocol import GameSpec
from league.population.members import learner_settings
from league.runtime.messages import Begin, Save, Saved
from league.store.state import load_learner_file, save_learner_file


def make_algorithms(settings: Settings, spec: GameSpec) -> dict[str, Algorithm]:
    """Return an instance of the run's algorithm for each live member, with that member's own settings."""
    kind = algorithm_class(settings.algorithm)
    return {
        name: kind(spec, kind.Settings.model_validate(own.model_dump()), settings.network)
        for name, own in learner_settings(settings).items()
    }


def begin(members: Members, order: Begin) -> None:
    if order.file:
        members.restore(load_learner_file(Path(order.file)))
    elif order.weights:
        for member in members.values():
            member.reset(order.weights)


def save(members: Members, order: Save, step: int, with_replay: bool) -> Saved:
    """Take the playing weights that are asked for, make the resets, and write the state."""
    playing = {name: members[name].learner.playing_weights() for name in order.members}
    scales = {name: members[name].learner.return_scale for name in order.members}
    for name, weights in order.resets.items():
        members[name].reset(weights)
    save_learner_file(Path(order.file), members.state(with_replay))
    return Saved(step, playing, scales)
