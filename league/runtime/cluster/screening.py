"""What a worker on another machine may say. Whatever passes here can be handled with no further check."""

import math
import re
from typing import Any

import numpy as np

from league.config.settings import Settings
from league.core.experience import ArraySpec, ExperienceSpec
from league.eval.results import label
from league.games.actions import are_legal, has_choice
from league.games.protocol import Arrays
from league.population.members import is_member, live_members
from league.runtime.messages import Delivery, Evaluated, Fetch, Hello, Observed, Played, Results, Wanted
from league.transport.codec import MalformedMessage
from league.transport.message import Message
from league.transport.schema import check_types

MAX_ROWS, MAX_BYTES = 1 << 18, 256 << 20  # unless an honest worker of this run could send more
_MAX_GAMES = 4096  # in one actor, whose own command may give it more than the run's
_ROW_BYTES = 100  # at most, beside a row's arrays
_MAX_ENTRIES = 1000
_MAX_NAME = 200


class Screen:
    """Checks shapes and bounds against the run's ExperienceSpec, and meaning, such as that each action is legal."""

    def __init__(self, settings: Settings, spec: ExperienceSpec) -> None:
        self._settings, self._spec = settings, spec
        self._members, seats = len(live_members(settings)), spec.game.seats
        self._arrays = {name: each for group in spec.groups for name, each in group.items()}
        self._max_rows = max(MAX_ROWS, _MAX_GAMES * len(seats) * (spec.unroll_length + 1))
        self.max_bytes = max(MAX_BYTES, _most_bytes_in_flight(settings, spec))  # in a message, or awaiting answers
        endings = ["", *(f"/{name}" for seat in seats for name in (seat, label(seat)))]
        self._info_keys = {key + ending for key in settings.run.log_info for ending in endings}

    def objection(self, server: str, message: Message) -> str | None:
        try:
            check_types(message)
            self._check(server, message)
        except MalformedMessage as error:
            return str(error)
        except (ValueError, TypeError) as error:
            why = error if type(error) is ValueError else "a part is missing, or has the wrong type"
            return f"{type(message).__name__}: {why}"
        return None

    def _check(self, server: str, message: Message) -> None:
        match server, message:
            case "coordinator", Hello("evaluator" | "node"):
                pass
            case "coordinator", Wanted("", games):
                _whole("games", games, 1, MAX_ROWS)
            case "coordinator", Played(moves, games):
                _whole("moves", moves, 0, 1 << 30)
                _whole("games", games, 0, 1 << 30)
            case "coordinator", Results():
                self._results(message)
            case "coordinator", Evaluated():
                self._evaluated(message)
            case "coordinator" | "inference", Fetch(slot, newer_than):
                _require(_is_name(slot), "slot is no member's name")
                _whole("newer_than", newer_than, -1, 1 << 62)
            case "inference", Observed():
                self._observed(message)
            case "learner", Delivery(arrays):
                self._experience(arrays)
            case _:
                raise ValueError(f"a remote worker may not send this to the {server}")

    def _results(self, results: Results) -> None:
        _whole("series", results.series, 0, 1 << 62)
        games, reward = len(results.lengths), self._arrays["rewards"]
        _array(
            "returns",
            results.returns,
            ArraySpec((len(self._spec.game.seats),), low=reward.low, high=reward.high),
            games,
        )
        _array("lengths", results.lengths, ArraySpec((), "int64", 0), games)
        _require(results.info.keys() <= self._info_keys, "info has other keys than run.log_info")

    def _evaluated(self, result: Evaluated) -> None:
        _require(len(result.metrics) + len(result.records) <= _MAX_ENTRIES, "it has too many entries")
        starts = ("exact/", *(f"eval/{label(name)}/" for name in self._settings.evaluation.opponents))
        for key, value in result.metrics.items():
            _require(key.startswith(starts) and key.isprintable() and len(key) < 500, "a metric is not an evaluation's")
            _require(math.isfinite(value), "a metric is not finite")
        for name in result.records:
            _require(bool(re.fullmatch(r"[\w.-]{1,200}\.(sgf|txt|gif)", name)), "a game's file has a bad name")
        _require(len(result.notice or "") < 5000, "the notice is too long")

    def _observed(self, request: Observed) -> None:
        _whole("request", request.request, 0, 1 << 62)
        _whole("the number of rows", rows := len(request.members), 1, MAX_ROWS)
        _require(all(map(_is_name, set(request.members))), "a slot is no member's name")
        for name in ("observations", "masks", "memories"):
            _array(name, getattr(request, name), self._arrays[name], rows)
        _require(has_choice(self._spec.game, request.masks).all(), "a mask allows nothing")
        _require(request.temperature is None or 0 <= request.temperature <= 100, "temperature is out of range")
        extras = self._spec.asked_of_slots
        _require(len(request.extras) <= len(extras) and extras.issuperset(request.extras), "it wants unknown extras")
        _require(request.features.keys() == request.versions.keys(), "features and versions differ in their slots")
        for member, features in request.features.items():
            _require(self._settings.actors.stages > 0, "this run does not split its network")
            _array("features", features, ArraySpec(features.shape[1:]), request.members.count(member))
            _whole("a version", request.versions[member], 0, 1 << 62)

    def _experience(self, arrays: Arrays) -> None:
        _require(arrays.keys() == self._arrays.keys(), "it has other arrays than this run's experience does")
        experience = self._spec.unpack(arrays)
        _whole("the number of trajectories", count := len(experience.lengths), 1, self._max_rows)
        for name, spec in self._spec.per_trajectory.items():
            _array(name, arrays[name], spec, count)
        _whole("the number of rows", rows := int(experience.lengths.sum()), 1, self._max_rows)
        for name, spec in self._spec.per_observation.items():
            _array(name, arrays[name], spec, int(experience.observed.sum()))
        for name, spec in self._spec.per_decision.items():
            _array(name, arrays[name], spec, rows)
        _require(arrays["members"].max() < self._members, "a member is not live")
        _require(are_legal(self._spec.game, arrays["masks"], arrays["actions"]).all(), "an action is illegal")


def _most_bytes_in_flight(settings: Settings, spec: ExperienceSpec) -> int:
    """Return the most that an actor sends without waiting: all its credit, and then every seat's trajectory at once."""
    row = sum(each.bytes for group in spec.groups for each in group.values()) + _ROW_BYTES
    credit = (
        2 * settings.actors.batches_ahead * settings.learner.batch_size
    )  # Each row may bring one to bootstrap from.
    trajectories = _MAX_GAMES * len(spec.game.seats) * (spec.unroll_length + 3)
    points = math.prod(spec.game.observation_shape[1:])
    features = _MAX_GAMES * 4 * settings.network.width * points if settings.actors.stages else 0
    return row * max(credit + trajectories, settings.evaluation.games) + features


def _is_name(name: str) -> bool:
    return len(name) < _MAX_NAME and is_member(name)


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _whole(name: str, value: int, low: int, high: int) -> None:
    _require(low <= value <= high, f"{name} is not a whole number from {low} to {high:,}")


def _array(name: str, array: Any, spec: ArraySpec, rows: int) -> None:
    _require((array.dtype, array.shape) == (spec.dtype, (rows, *spec.shape)), f"{name} has a bad shape")
    if spec.dtype == "bool":
        _require(array.view(np.uint8).max(initial=0) <= 1, f"{name} is neither true nor false")
    elif array.size:
        is_within = spec.low <= array.min().item() and array.max().item() <= spec.high
        _require(is_within, f"{name} is not finite, or is out of the range from {spec.low:g} to {spec.high:g}")
