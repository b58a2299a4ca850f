"""The learner's side of starting and saving a run."""

from collections.abc import Mapping
from pathlib import Path

from league.algorithms.common.members import Members
from league.algorithms.registry import algorithm_class
from league.config.settings import Settings
from league.core.algorithm import Algorithm
from league.games.protocol import GameSpec
from league.games.registry import make_game
from league.population.members import MAIN, learner_settings, live_members
from league.replay.records import load_records
from league.runtime.messages import Begin, Save, Saved
from league.store.state import load_learner_file, save_learner_file


def make_algorithms(settings: Settings, spec: GameSpec) -> dict[str, Algorithm]:
    """Return an instance of the run's algorithm for each live member, with that member's own settings."""
    kind = algorithm_class(settings.algorithm)
    return {
        name: kind(spec, kind.Settings.model_validate(own.model_dump()), settings.network)
        for name, own in learner_settings(settings).items()
    }


def make_members(algorithms: Mapping[str, Algorithm], settings: Settings, device: str) -> Members:
    """Any recorded games are for the main agents."""
    members = Members(algorithms, settings.seed, device)
    if settings.records.paths:
        spec = algorithms[MAIN].experience_spec()
        records = load_records(settings.records, make_game(settings.game, spec.game), spec).experience
        for each in live_members(settings):
            if each.role == "main":
                members[each.name].learn_from(records, settings.records)
    return members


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
