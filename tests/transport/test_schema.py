import dataclasses
import typing

import numpy as np
import pytest

from league.runtime.messages import Evaluate, Evaluated, Matchups, Results, Weights
from league.transport.codec import MalformedMessage
from league.transport.message import KINDS
from league.transport.schema import check_types

RESULTS = Results(1, np.zeros((1, 2), np.float32), np.zeros(1, np.int64), {"coins": [1.5, 2]})
MATCHUPS = Matchups(1, 2, [["main", "main-0"]], None)
WEIGHTS = Weights("main", 3, {"bias": np.zeros(2, np.float32)}, {"width": 4})
EVALUATED = Evaluated({"exact/value": 0.5}, {"a.sgf": b"(;)"}, None)


@pytest.mark.parametrize(
    ("message", "field", "value"),
    [
        (Evaluate("main-0", 0, None, 2), "opponent", True),
        (Evaluate("main-0", 0, "main-0", 2), "opponent_slot", 0),
        (RESULTS, "series", 1.0),
        (RESULTS, "returns", np.zeros((1, 2), np.int64)),
        (RESULTS, "lengths", [0]),
        (RESULTS, "info", {"coins": ["1"]}),
        (MATCHUPS, "members", ["main"]),
        (WEIGHTS, "arrays", {b"bias": np.zeros(2, np.float32)}),
        (WEIGHTS, "size", {"width": None}),
        (EVALUATED, "metrics", {"exact/value": np.array(0.5, np.float32)}),
        (EVALUATED, "records", {"a.sgf": "(;)"}),
    ],
)
def test_a_field_with_another_type_at_any_depth_is_named(message, field, value):
    check_types(message)
    with pytest.raises(MalformedMessage, match=f"{field} has the wrong type"):
        check_types(dataclasses.replace(message, **{field: value}))


def example(annotation):
    """Of the annotations that the check understands."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is None:
        return annotation()
    if origin is list:
        return [example(parts[0])]
    if origin is dict:
        return {example(parts[0]): example(parts[1])}
    if type(None) in parts:
        return example(parts[0])
    scalar = (typing.get_args(parts[-1]) or parts)[-1]
    return np.zeros(1, scalar if issubclass(scalar, np.generic) else np.uint8)


def test_every_field_of_every_kind_of_message_is_checked():
    for kind in KINDS.values():
        fields = {name: example(annotation) for name, annotation in typing.get_type_hints(kind).items()}
        check_types(kind(**fields))
        for name in fields:
            with pytest.raises(MalformedMessage, match=name):
                check_types(kind(**fields | {name: object()}))
