"""From what a user asked for to a run that can start. Whatever is wrong is found here, before anything is written."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from league.algorithms.registry import BUILT_IN, algorithm_class
from league.config import sizing
from league.config.loading import flattened, merged, validated
from league.config.resolution import Layers, Resolved, resolve
from league.config.settings import Settings
from league.config.stored import check_code_is_named, check_resumable
from league.core.algorithm import Algorithm, Imitator
from league.core.experience import ExperienceSpec
from league.errors import Damaged, InputError
from league.eval.opponents import is_builtin
from league.factories import blaming
from league.games.conformance import check_game
from league.games.measures import Measures, measure, with_measures
from league.games.protocol import Game, GameSpec
from league.games.reading import measured_lines, reading_lines
from league.games.registry import make_game
from league.population.members import MAIN, live_members, snapshot_name, snapshot_steps
from league.population.modes import mode_line, unused_settings
from league.replay.records import load_records
from league.runtime.coordinator.outsiders import Outsiders, outsiders
from league.runtime.coordinator.pace import Pace
from league.runtime.coordinator.rounds import checked_opponents
from league.runtime.hardware import choose_device
from league.runtime.rehearsal import rehearse_algorithm, rehearse_matchmaker
from league.runtime.roles.learner import make_algorithms
from league.runtime.supervision.watchdog import failing_if_hung
from league.store import checkpoints, lookup, playable
from league.store.directory import RunDirectory

_CHECK_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Plan:
    run: RunDirectory | None  # None stands for a new folder
    is_resumed: bool
    settings: Settings  # for the run's whole life
    for_machine: Settings  # for this start
    sources: Mapping[str, str]  # where each value of `for_machine` came from
    cpus: int
    experience: ExperienceSpec  # with the game's spec in it
    outsiders: Outsiders
    pace: Pace
    notices: list[str]  # how the game is read, and against whom and where it is trained
    warnings: list[str]


def prepare(asked: Layers, run_dir: Path | str | None, resume: bool, cpus: int, ranks: int = 1) -> Plan:
    """`asked` is the user's settings, by where they were given. `cpus` is those of one of the `ranks`."""
    given = merged(*asked.values())
    stall_seconds = validated({"game": ""} | _only(given, "run.stall_seconds")).run.stall_seconds
    with failing_if_hung(stall_seconds):
        run = _find_run(run_dir, resume, given)
        stored = run.read_manifest().settings if run and resume and run.manifest.exists() else None
        layers, stored_spec = _over_stored_run(asked, run, stored) if run and stored else _over_init(asked)
        unresolved = validated(merged(*layers.values()))
        _check_deterministic(unresolved, ranks)
        kind, game = algorithm_class(unresolved.algorithm), make_game(unresolved.game, stored_spec)
        findings = check_game(game, seconds=_CHECK_SECONDS)  # It comes first, since it may take back a guess.
        if reason := kind.why_not(game):
            raise InputError(f"{unresolved.algorithm} cannot train {game.spec.name}: {reason}.")
        measures = _measured(game, unresolved, is_stored=stored_spec is not None)
        layers = layers if stored_spec else _over_guests(layers, unresolved)
        on_cpu = _with_own_memory(_resolve(layers, game, measures, kind, cpus * ranks, on_gpu=False), game.spec)
        settings = on_cpu.settings
        if stored:
            check_resumable(stored, settings)
            _check_same_members(stored, settings)
        arriving = outsiders(settings, game, run if stored else None)
        _check_network(settings, game.spec)
        opponents = _evaluators_opponents(settings, game)
        _rehearse(settings, game)
        if arriving.first_weights and settings.network.kind != "policy":  # Its learner may refuse them.
            make_algorithms(settings, game.spec)[MAIN].make_learner(0).reset(arriving.first_weights)
    records_notices, records_warnings = _check_records(settings, game)

    on_gpu = _resolve(layers, game, measures, kind, cpus * ranks, on_gpu=True)
    same_network = on_gpu.settings.model_copy(update={"network": settings.network, "seed": settings.seed})
    may_grow = not any(merged(*layers.values()).get(f"network.{key}") for key in ("width", "blocks", "factory"))
    one_actor = findings.moves_per_second if game.stepped_in_python else 0  # A batch may be far faster than its check.
    choice = choose_device(game.spec, settings, same_network, cpus, may_grow, one_actor or math.inf)
    chosen = on_cpu
    if choice.on_gpu:
        chosen = Resolved(same_network, on_gpu.sources).changed(choice.settings, "the GPU's measured speed")
    for_machine = sizing.for_machine(chosen.settings, cpus, opponents, choice.on_gpu)
    pace = Pace(for_machine, one_actor)
    league_notices = [mode_line(settings.league)] if len(game.spec.seats) > 1 else []
    game_notices = [*reading_lines(game), *measured_lines(game.spec, measures)]
    unused = unused_settings(settings.league, given)
    return Plan(
        run=run,
        is_resumed=bool(stored),
        settings=chosen.settings,
        for_machine=for_machine,
        sources=chosen.changed(for_machine, "this machine").sources,
        cpus=cpus,
        experience=make_algorithms(for_machine, game.spec)[MAIN].experience_spec(),
        outsiders=arriving,
        pace=pace,
        notices=[*game_notices, *league_notices, *records_notices, choice.reason],
        warnings=[*findings.warnings, *unused, *records_warnings, *filter(None, [pace.warning()])],
    )


def _only(values: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {key: values[key]} if key in values else {}


def _find_run(run_dir: Path | str | None, resume: bool, given: Mapping[str, Any]) -> RunDirectory | None:
    if resume and "game" not in given:
        return RunDirectory.existing(run_dir)
    if run_dir is not None:
        return RunDirectory(Path(run_dir).expanduser())
    return RunDirectory.newest(make_game(validated(given).game).spec.name) if resume else None


def _over_stored_run(asked: Layers, run: RunDirectory, stored: Settings) -> tuple[Layers, GameSpec | None]:
    """Lay the user's settings over those of the run. Also return the game as the run's networks know it."""
    given = merged(*asked.values())
    check_code_is_named(stored, given, run.path)
    # An algorithm may have lost a setting since the run was stored.
    known = algorithm_class(given.get("algorithm", stored.algorithm)).Settings.model_fields
    before = stored.model_dump(exclude={"learner": set(stored.learner.model_extra or ()).difference(known)})
    # One that it has gained keeps its default, since a preset would change what the run's saved games must hold.
    gained = {name: field for name, field in known.items() if name not in before["learner"] and not field.is_required()}
    before["learner"] |= {name: field.get_default(call_default_factory=True) for name, field in gained.items()}
    # A requeued job repeats its --init, which no longer applies.
    rest = {
        source: {key: each for key, each in flattened(layer).items() if key != "init"}
        for source, layer in asked.items()
    }
    return {"the stored run": before, **rest}, _newest_spec(run)


def _newest_spec(run: RunDirectory) -> GameSpec | None:
    for step in reversed(snapshot_steps(run.checkpoint_names())):
        try:
            return checkpoints.load(checkpoints.Checkpoint, run.checkpoint(snapshot_name(step)), False)[0].game
        except Damaged:
            continue  # The archive tells the user of it.
    return None


def _over_init(asked: Layers) -> tuple[Layers, GameSpec | None]:
    """Lay the user's settings over the game and network of `--init`, if it is given. Also return that game's spec."""
    given = merged(*asked.values())
    if not (given.get("init") and isinstance(given["init"], str)):
        return asked, None
    found = lookup.checkpoint(given["init"], None)
    game = given.get("game") or playable.game_of(found, None).spec.name
    before = {"game": game, "network": found.checkpoint.network.model_dump(exclude={"factory"})}
    path = {} if found.mixture else {"init": str(found.path.absolute())}  # A name such as `latest` would soon move on.
    return {"the checkpoint of --init": before, **asked, "--init": path or _only(given, "init")}, found.checkpoint.game


def _over_guests(layers: Layers, settings: Settings) -> Layers:
    """All members have the same memory, so a run takes that of its first guest with a built-in network."""
    for source in itertools.filterfalse(is_builtin, settings.league.guests):
        with contextlib.suppress(InputError):  # `outsiders` explains what is wrong with a guest.
            network = lookup.checkpoint(source, None).checkpoint.network
            if not network.factory:
                return {"league.guests' network": {"network.core": network.core}, **layers}
    return layers


def _measured(game: Game, settings: Settings, is_stored: bool) -> Measures:
    """Measure the game, and add what was found to its spec, unless stored networks already have theirs."""
    measures = measure(game)
    if not is_stored:
        game.spec = with_measures(game, measures)
    return dataclasses.replace(measures, seconds_a_move=0.0) if settings.run.deterministic else measures


def _resolve(
    layers: Layers, game: Game, measures: Measures, kind: type[Algorithm], cpus: int, on_gpu: bool
) -> Resolved:
    resolved = resolve(layers, game, kind.Settings, kind.presets, cpus, on_gpu, measures)
    if len(game.spec.seats) == 1 and resolved.settings.league.mode == "full":
        raise InputError(f"{game.spec.name} has one seat, so there is nobody to exploit. Leave out --league full.")
    return resolved


def _with_own_memory(resolved: Resolved, spec: GameSpec) -> Resolved:
    """Make a user's own network, which checks it, and put the size of any memory that it has into the settings."""
    network = resolved.settings.network
    if not network.factory:
        return resolved
    from league.networks.factory import make_network

    memory = make_network(spec, network).memory
    network = network.model_copy(update={"core": "own", "core_size": memory} if memory else {"core": "none"})
    return resolved.changed(resolved.settings.model_copy(update={"network": network}), "your network")


def _check_deterministic(settings: Settings, ranks: int) -> None:
    if not settings.run.deterministic:
        return
    if not (settings.budget.steps or settings.budget.moves):
        raise InputError("A deterministic run has no real clock, so give --steps or --moves, and not --minutes.")
    if ranks > 1 or settings.actors.runs_network or settings.run.device == "cuda":
        raise InputError(
            "A deterministic run is one process on the CPU, so it takes no torchrun, --inference or --device cuda."
        )


def _check_same_members(stored: Settings, new: Settings) -> None:
    before, after = (", ".join(each.name for each in live_members(settings)) for settings in (stored, new))
    if before != after:
        raise InputError(f"This run trains {before}, which cannot change to {after}. Start a new one with --init.")


def _check_network(settings: Settings, spec: GameSpec) -> None:
    network = settings.network
    if settings.actors.stages and (network.factory or spec.sides):
        raise InputError("Your own network cannot be split, nor one for each side. Give --inference central or local.")
    if settings.actors.stages and network.kind != "policy":
        raise InputError(f"The network of {settings.algorithm} cannot be split. Give --inference central or local.")
    if settings.actors.stages > (stages := network.blocks + 1):
        raise InputError(f"This network has {stages} stages, so --inference goes up to split:{stages}.")
    if not network.factory and (network.core == "own" or sizing.may_be_too_large(network, spec)):
        from league.networks.factory import make_network

        make_network(spec, network)


def _evaluators_opponents(settings: Settings, game: Game) -> list[str]:
    evaluated = make_game(settings.evaluation.game, game.spec) if settings.evaluation.game else game
    if not game.spec.fits(evaluated.spec):
        raise InputError(f"evaluation.game must have the observations and actions of {game.spec.name}, and does not.")
    return checked_opponents(settings.evaluation.opponents, evaluated)


def _check_records(settings: Settings, game: Game) -> tuple[list[str], list[str]]:
    """Return a notice of the recorded games that will be used, and a warning of those that will not."""
    if not settings.records.paths:
        return [], []
    algorithm = make_algorithms(settings, game.spec)[MAIN]
    if settings.algorithm not in BUILT_IN and not isinstance(algorithm.make_learner(0), Imitator):
        raise InputError(f"{settings.algorithm} cannot learn from --records, since its learner has no `imitate`.")
    records = load_records(settings.records, game, algorithm.experience_spec())
    return [records.notice()], records.warnings()


def _rehearse(settings: Settings, game: Game) -> None:
    if settings.league.matchmaker:
        rehearse_matchmaker(settings, game.spec)
    if settings.algorithm not in BUILT_IN:
        with blaming(settings.algorithm):
            rehearse_algorithm(make_algorithms(settings, game.spec)[MAIN], game)
