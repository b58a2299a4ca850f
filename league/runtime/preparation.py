"""From what a user asked for to a run that can start. Whatever is wrong is found here, before anything is written."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from league.config import loading
from league.config.presets import recipe_for
from league.config.settings import Settings
from league.errors import Damaged, InputError
from league.games.conformance import check_game
from league.games.protocol import Game, GameSpec
from league.games.reading import reading_lines
from league.games.registry import make_game
from league.population.members import live_members, snapshot_name, snapshot_steps
from league.runtime.coordinator.outsiders import Outsiders, outsiders
from league.runtime.coordinator.pace import Pace
from league.runtime.coordinator.rounds import checked_opponents
from league.runtime.hardware import choose_device
from league.runtime.supervision.watchdog import failing_if_hung
from league.store import checkpoints, lookup, playable
from league.store.directory import RunDirectory
from league.tracking import check_installed

_CHECK_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Plan:
    run: RunDirectory | None  # None stands for a new folder
    is_resumed: bool
    settings: Settings  # for the run's whole life
    for_machine: Settings  # for this start
    spec: GameSpec
    outsiders: Outsiders
    pace: Pace
    notices: list[str]  # how the game is read, and where it is trained
    warnings: list[str]


def prepare(given: dict[str, Any], run_dir: Path | str | None, resume: bool, cpus: int, ranks: int) -> Plan:
    """`given` is the user's settings, by dotted key. `cpus` is those of one of the `ranks`."""
    stall_seconds = loading.validated({"game": ""} | _only(given, "run.stall_seconds")).run.stall_seconds
    with failing_if_hung(stall_seconds):
        run = _find_run(run_dir, resume, given)
        stored = run.read_manifest().settings if run and resume and run.manifest.exists() else None
        if run and stored:
            loading.check_code_is_named(stored, given, run.path)
            given.pop("init", None)  # a requeued job repeats it
            before, stored_spec = stored.model_dump(), _newest_spec(run)
        else:
            before, stored_spec = _from_init(given)
        values = loading.merged(before, given)
        game = make_game(loading.validated(values).game, stored_spec)
        findings = check_game(game, seconds=_CHECK_SECONDS)  # first, since it may take back a guess
        settings = _resolve(values, game, cpus * ranks, on_gpu=False)
        if stored:
            loading.check_resumable(stored, settings)
            _check_same_members(stored, settings)
        arriving = outsiders(settings, game, run if stored else None)
        opponents = _check_parts(settings, game)

    on_gpu = _resolve(values, game, cpus * ranks, on_gpu=True).model_copy(update={"network": settings.network})
    may_grow = not any(values.get(f"network.{key}") for key in ("width", "blocks", "factory"))
    one_actor = findings.moves_per_second if game.stepped_in_python else 0  # a batch may be far faster than its check
    choice = choose_device(game.spec, settings, on_gpu, cpus, may_grow, one_actor or math.inf)
    for_machine = choice.settings.for_machine(cpus, opponents, choice.on_gpu)
    pace = Pace(for_machine, one_actor)
    return Plan(
        run=run,
        is_resumed=bool(stored),
        settings=choice.settings,
        for_machine=for_machine,
        spec=game.spec,
        outsiders=arriving,
        pace=pace,
        notices=[*reading_lines(game), choice.reason],
        warnings=[*findings.warnings, *filter(None, [pace.warning()])],
    )


def _only(values: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {key: values[key]} if key in values else {}


def _find_run(run_dir: Path | str | None, resume: bool, given: Mapping[str, Any]) -> RunDirectory | None:
    if resume and "game" not in given:
        return RunDirectory.existing(run_dir)
    if run_dir is not None:
        return RunDirectory(Path(run_dir).expanduser())
    return RunDirectory.newest(make_game(loading.validated(given).game).spec.name) if resume else None


def _newest_spec(run: RunDirectory) -> GameSpec | None:
    """Return the game as the run's networks know it, unless it has saved none."""
    for step in reversed(snapshot_steps(run.checkpoint_names())):
        try:
            return checkpoints.load(checkpoints.Checkpoint, run.checkpoint(snapshot_name(step)), False)[0].game
        except Damaged:
            continue  # the archive tells of it
    return None


def _from_init(given: dict[str, Any]) -> tuple[dict[str, Any], GameSpec | None]:
    """Return the settings and the spec that follow from `--init`.

    Its name in `given` becomes a path, as `latest` would soon move on.
    """
    if not (given.get("init") and isinstance(given["init"], str)):
        return {}, None
    found = lookup.checkpoint(given["init"], None)
    if not found.mixture:
        given["init"] = str(found.path.absolute())
    game = given.get("game") or playable.game_of(found, None).spec.name
    return {"game": game, "network": found.checkpoint.network.model_dump(exclude={"factory"})}, found.checkpoint.game


def _resolve(values: Mapping[str, Any], game: Game, cpus: int, on_gpu: bool) -> Settings:
    asked = loading.validated(values)
    for_guests = {"league.mode": "pfsp"} if asked.league.guests else {}
    recipe = recipe_for(game, on_gpu, asked.work(game.spec, cpus))
    settings = loading.validated(loading.merged(recipe, for_guests, values))
    if len(game.spec.seats) == 1 and settings.league.mode == "full":
        raise InputError(f"{game.spec.name} has one seat, so there is nobody to exploit. Leave out --league full.")
    return settings.for_game(game.spec, cpus)


def _check_same_members(stored: Settings, new: Settings) -> None:
    before, after = (", ".join(each.name for each in live_members(settings)) for settings in (stored, new))
    if before != after:
        raise InputError(f"This run trains {before}, which cannot change to {after}. Start a new one with --init.")


def _check_parts(settings: Settings, game: Game) -> list[str]:
    """Try what the workers will need, so that a fault is found before they start. Returns the evaluators' opponents."""
    check_installed(settings.trackers)
    evaluated = make_game(settings.evaluation.game, game.spec) if settings.evaluation.game else game
    if not game.spec.fits(evaluated.spec):
        raise InputError(f"evaluation.game must have the observations and actions of {game.spec.name}, and does not.")
    if settings.actors.stages and (settings.network.factory or game.spec.sides):
        raise InputError("Your own network cannot be split, nor one for each side. Give --inference central or local.")
    if settings.actors.stages > (stages := settings.network.blocks + 1):
        raise InputError(f"This network has {stages} stages, so --inference goes up to split:{stages}.")
    if settings.network.factory or settings.network.may_be_too_large(game.spec):
        from league.networks import make_network

        make_network(game.spec, settings.network)
    return checked_opponents(settings.evaluation.opponents, evaluated)
