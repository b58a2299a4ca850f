"""Seeded property tests of what reads a peer's bytes."""

import contextlib
import dataclasses
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from league.eval.go.engine import Engine
from league.eval.go.protocol import Command, parse, serve
from league.policies.search import Advisors
from league.runtime.messages import Weights
from league.transport.codec import MalformedMessage, decode, encode
from tests.fakes import flat_advisor
from tests.runtime.samples import HONEST, SCREEN

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
ARRAYS = arrays.arrays(
    st.sampled_from(["bool", "uint8", "int64", "float32"]), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text() | st.binary() | ARRAYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
WORDS = st.text(st.characters(min_codepoint=33, exclude_characters="#\x7f\ufeff", codec="utf-8"), min_size=1)


@seeded
@given(st.dictionaries(st.text(), ARRAYS, max_size=4))
def test_any_arrays_come_back_bit_for_bit(sent):
    def bits(each):
        return {name: (array.dtype, array.shape, array.tobytes()) for name, array in each.items()}

    assert bits(decode(encode(Weights("main", 0, sent))).arrays) == bits(sent)


@seeded
@given(st.sampled_from(HONEST), st.data())
def test_damaged_bytes_are_malformed_or_else_can_be_screened(sent, data):
    frames = [bytearray(each) for each in encode(sent[1])]
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.integers(0, len(frames[0])))
        frames[0][place : place + 1] = data.draw(st.binary(max_size=2))
    with contextlib.suppress(MalformedMessage):
        if SCREEN.objection(sent[0], message := decode(list(map(bytes, frames)))) is None:
            assert type(decode(encode(message))) is type(message)


@seeded
@given(st.sampled_from(HONEST), st.data(), VALUES)
def test_a_field_passes_the_screen_only_with_a_value_of_its_own_kind(sent, data, value):
    name = data.draw(st.sampled_from(list(vars(sent[1]))))
    if SCREEN.objection(sent[0], decode(encode(dataclasses.replace(sent[1], **{name: value})))) is None:
        others = {"temperature": (int, float), "notice": (str,)}.get(name, ())
        assert isinstance(value, (type(getattr(sent[1], name)), *others))
        assert not isinstance(value, np.ndarray | float) or np.isfinite(value).all()


@seeded
@given(
    st.from_regex("[0-9]{0,5}", fullmatch=True),
    st.lists(WORDS),
    st.sampled_from([" ", "\t", " \r ", "\0 "]),
    st.binary(),
)
def test_spacing_and_comments_do_not_change_a_command(number, words, gap, comment):
    assert parse(gap.join(["", number, "play", *words]).encode() + b"#" + comment) == Command(number, "play", words)


ADVISORS = Advisors([(1.0, flat_advisor("go5", 0))])
NAMES = set(Engine(ADVISORS, True, 0).do_list_commands().split()) - {"quit", "loadsgf"}
ARGUMENTS = st.sampled_from(["b", "w", "A1", "c3", "pass", "0", "2", "5", "-1", "1e308", "dead"]) | WORDS


@seeded
@given(st.lists(st.tuples(st.sampled_from(sorted(NAMES)), st.lists(ARGUMENTS, max_size=3)), max_size=8))
def test_each_command_gets_one_reply_with_its_own_id(commands):
    lines = [" ".join([str(number), name, *rest]) for number, (name, rest) in enumerate(commands)]
    serve(Engine(ADVISORS, False, 0).answer, io.BytesIO("\n".join(lines).encode()), sink := io.BytesIO())
    *replies, rest = sink.getvalue().decode().split("\n\n")
    assert ([each[1:].split()[0] for each in replies], rest) == ([str(each) for each in range(len(lines))], "")
    assert {each[0] for each in replies} <= {"=", "?"}
