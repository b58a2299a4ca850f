"""What a worker on another machine may say. Whatever passes here can be handled with no further check."""

import math
import re
from typing import Any

import numpy as np

from league.config.settings import Settings
from league.eval.results import label
from league.games.protocol import GameSpec
from league.population.members import is_member, live_members
from league.runtime.messages import Delivery, Evaluated, Fetch, Hello, Observed, Played, Results, Wanted
from league.transport.codec import MalformedMessage
from league.transport.message import Message
from league.transport.schema import check_types

MAX_ROWS, MAX_BYTES = 1 << 18, 256 << 20  # unless an honest worker of this run could send more
MAX_VALUE = 1e12
_MAX_FLOAT32 = float(np.finfo(np.float32).max)
_MAX_GAMES = 4096  # in one actor, whose own command may give it more than the run's
_ROW_BYTES = 100  # at most, beside a row's arrays
_MAX_ENTRIES = 1000


class Screen:
    def __init__(self, settings: Settings, spec: GameSpec) -> None:
        self._settings, self._spec, self._members = settings, spec, len(live_members(settings))
        self._max_rows = max(MAX_ROWS, _MAX_GAMES * len(spec.seats) * (settings.learner.unroll_length + 1))
        self.max_bytes = max(MAX_BYTES, _most_bytes_in_flight(settings, spec))  # in a message, or awaiting answers
        # The learner divides rewards by the game's bound, or else by their own size.
        self._max_reward = min(MAX_VALUE * max(1, spec.return_bound or math.inf), _MAX_FLOAT32)
        endings = ["", *(f"/{name}" for seat in spec.seats for name in (seat, label(seat)))]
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
            case "coordinator", Hello("evaluator" | "host"):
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
                _require(is_member(slot) and len(slot) < 200, "slot is no member's name")
                _whole("newer_than", newer_than, -1, 1 << 62)
            case "inference", Observed():
                self._observed(message)
            case "learner", Delivery(arrays):
                self._trajectories(**arrays)
            case _:
                raise ValueError(f"a remote worker may not send this to the {server}")

    def _results(self, results: Results) -> None:
        _whole("series", results.series, 0, 1 << 62)
        _array(
            "returns", results.returns, "float32", len(results.lengths), len(self._spec.seats), limit=self._max_reward
        )
        _array("lengths", results.lengths, "int64", len(results.returns))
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
        _whole("the number of rows", rows := len(request.slots), 1, MAX_ROWS)
        _require(all(is_member(each) and len(each) < 200 for each in set(request.slots)), "a slot is no member's name")
        self._seen(request.observations, rows, request.masks, rows)
        _array("memories", request.memories, "float32", rows, self._settings.network.memory)
        _require(request.temperature is None or 0 <= request.temperature <= 100, "temperature is out of range")
        _require(request.features.keys() == request.versions.keys(), "features and versions differ in their slots")
        for slot, features in request.features.items():
            _require(self._settings.actors.stages > 0, "this run does not split its network")
            _array("features", features, "float32", request.slots.count(slot), *features.shape[1:])
            _whole("a version", request.versions[slot], 0, 1 << 62)

    def _trajectories(self, *, lengths: Any, terminated: Any, observations: Any, masks: Any, **rest: Any) -> None:
        _array("lengths", lengths, "int64", count := len(lengths))
        _require(count and 1 <= lengths.min() <= lengths.max() <= self._settings.learner.unroll_length, "bad lengths")
        _whole("the number of rows", rows := int(lengths.sum()), 1, self._max_rows)
        _array("terminated", terminated, "bool", count)
        self._seen(observations, rows + int((~terminated).sum()), masks, rows)
        shapes: dict[str, tuple[Any, ...]] = {
            "members": ("int64", count),
            "memories": ("float32", count, self._settings.network.memory),
            "ownership": ("float32", count, math.prod(self._spec.observation_shape[1:]) * self._spec.ownership),
            **dict.fromkeys(["actions", "versions"], ("int64", rows)),
            **dict.fromkeys(["behaviour_log_probs", "rewards"], ("float32", rows)),
        }
        _require(rest.keys() == shapes.keys(), "it has other arrays than trajectories do")
        for name, (dtype, *shape) in shapes.items():
            _array(name, rest[name], dtype, *shape, limit=self._max_reward if name == "rewards" else MAX_VALUE)
        members, actions, log_probs = rest["members"], rest["actions"], rest["behaviour_log_probs"]
        _require(0 <= members.min() <= members.max() < self._members, "a member is not live")
        _require(0 <= actions.min() <= actions.max() < self._spec.actions, "an action is out of range")
        _require(masks[np.arange(rows), actions].all(), "an action is illegal")
        _require(-80 <= log_probs.min() <= log_probs.max() <= 1e-3, "a log-probability is out of range")

    def _seen(self, observations: Any, observed: int, masks: Any, rows: int) -> None:
        _array("observations", observations, self._spec.observation_dtype, observed, *self._spec.observation_shape)
        _array("masks", masks, "bool", rows, self._spec.actions)
        _require(masks.any(1).all(), "a mask allows nothing")


def _most_bytes_in_flight(settings: Settings, spec: GameSpec) -> int:
    """The most that an actor sends without waiting: its window of rows, and then every seat's record at once."""
    observation = math.prod(spec.observation_shape) * np.dtype(spec.observation_dtype).itemsize
    points = math.prod(spec.observation_shape[1:])
    row = observation + spec.actions + 4 * (settings.network.memory + points * spec.ownership) + _ROW_BYTES
    window = 2 * settings.actors.batches_ahead * settings.learner.batch_size  # each row may bring one to bootstrap from
    records = _MAX_GAMES * len(spec.seats) * (settings.learner.unroll_length + 3)
    features = _MAX_GAMES * 4 * settings.network.width * points if settings.actors.stages else 0
    return row * max(window + records, settings.evaluation.games) + features


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _whole(name: str, value: int, low: int, high: int) -> None:
    _require(low <= value <= high, f"{name} is not a whole number from {low} to {high:,}")


def _array(name: str, array: Any, dtype: str, *shape: int, limit: float = MAX_VALUE) -> None:
    _require((array.dtype, array.shape) == (dtype, shape), f"{name} has a bad shape")
    if dtype == "float32":
        _require(np.abs(array).max(initial=0) <= limit, f"{name} is not finite, or is over {limit:g}")
    elif dtype == "bool":
        _require(array.view(np.uint8).max(initial=0) <= 1, f"{name} is neither true nor false")
