"""From layers of settings to those of a run, with the source of each value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from league.config import sizing
from league.config.loading import flattened, learner_settings, merged, validated
from league.config.presets import Preset, for_trained_response, presets_for
from league.config.rules import rules_for
from league.config.settings import LearnerSettings, Settings
from league.games.measures import Measures, measure
from league.games.protocol import Game

Layers: TypeAlias = Mapping[str, Mapping[str, Any]]  # values by their source, such as a flag. Later sources win.


@dataclass(frozen=True, slots=True)
class Resolved:
    settings: Settings
    sources: Mapping[str, str]  # by dotted key

    def changed(self, settings: Settings, source: str) -> Self:
        """Return these settings in place of the present ones, with `source` for each value that differs."""
        before, after = flattened(self.settings.model_dump()), flattened(settings.model_dump())
        return type(self)(settings, {key: self.sources[key] if before[key] == after[key] else source for key in after})


def resolve(
    layers: Layers,
    game: Game,
    own_settings: type[LearnerSettings],
    own_presets: Callable[[Mapping[str, Any], Game, Measures], Mapping[str, Preset]],
    cpus: int,
    on_gpu: bool = False,
    measures: Measures | None = None,
) -> Resolved:
    """Lay a user's layers over the game's presets. `own_settings` and `own_presets` are the algorithm's."""
    asked = validated(merged(*layers.values()))
    measures = measures or measure(game)
    rules = rules_for(game, measures, asked.budget, cpus)
    work = sizing.work(asked, game.spec, cpus)
    presets = presets_for(game, measures, rules, on_gpu, work, _may_subsample(asked, own_settings))
    own = own_presets(merged(*presets.values()), game, measures)
    presets |= {f"preset: {name}": values for name, values in own.items()}
    own_keys = {f"learner.{name}" for name in own_settings.model_fields if name not in own_settings.unused}
    under: dict[str, Mapping[str, Any]] = {  # less any value for a setting that only another algorithm has
        name: {key: value for key, value in values.items() if key in own_keys or not key.startswith("learner.")}
        for name, values in presets.items()
    }
    given, preset_values = merged(*layers.values()), merged(*presets.values())
    under["this machine's memory"] = sizing.memory_limits(preset_values, game.spec)
    under |= _implied_by_users_settings(asked, given, preset_values, game)
    so_far = validated(merged(*under.values(), given))
    sizes_its_actors = any("actors.per_cpu" in each for each in own.values())  # as an algorithm that searches does
    if game.is_built_in and game.spec.per_point_actions and not sizes_its_actors:
        under["a compiled game on many CPUs"] = sizing.for_large_requests(so_far.actors, cpus)
    layers = under | dict(layers)

    values = merged(*layers.values())
    section = validated(values).learner.model_dump(exclude_unset=True)
    learner = learner_settings(own_settings, section).model_dump()
    for changes in asked.league.mains:
        learner_settings(own_settings, learner | changes, prefix="league.mains.")
    settings = validated(values | flattened(learner, "learner."))

    sources = dict.fromkeys(flattened(settings.model_dump()), "default") | {"seed": "drawn at random"}
    for source, layer in layers.items():
        sources |= dict.fromkeys(merged(layer).keys() & values.keys(), source)
    sized = Resolved(settings, sources).changed(sizing.for_budget(settings, game.spec, cpus), "the budget and the CPUs")
    return Resolved(sized.settings, {**sized.sources, **{key: sources[key] for key in ("game", "budget.minutes")}})


def _may_subsample(asked: Settings, own_settings: type[LearnerSettings]) -> bool:
    """Return whether the algorithm and the network can train on a subsample, and the user has not turned it off."""
    is_turned_off = asked.learner.model_dump().get("trained_share") == 1
    return "trained_share" in own_settings.model_fields and asked.network.is_plain and not is_turned_off


def _implied_by_users_settings(
    asked: Settings, given: Mapping[str, Any], preset_values: Mapping[str, Any], game: Game
) -> dict[str, Preset]:
    """Return the defaults that change because of something else that the user set, by their source."""
    implied: dict[str, Preset] = {}
    if asked.league.matchmaker and preset_values.get("league.mode") == "auto":
        implied["your matchmaker"] = {"league.mode": "selfplay"}  # so that it alone chooses the opponents
    if asked.league.guests:
        implied["league.guests"] = {"league.mode": "pfsp"}
    if asked.league.mode == "exploit" and asked.init and game.spec.trunk != "flat":
        implied["preset: a trained response"] = for_trained_response(preset_values)
    if "learner.entropy" in given:
        implied["learner.entropy"] = {"learner.entropy_target": 0.0}
    if asked.network.factory:
        implied["your network"] = {"network.core": "none", "network.critic": False}
    return implied
