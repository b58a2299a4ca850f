import msgpack
import numpy as np
import pytest

from league.runtime.messages import Hello, Weights
from league.transport.codec import MalformedMessage, decode, encode


def test_arrays_survive_with_their_types_and_shapes():
    arrays = {
        "transposed": np.arange(6, dtype=np.float32).reshape(2, 3).T,
        "empty": np.zeros((0, 4), np.int64),
        "flags": np.array([True, False]),
        "bytes": np.array([[255]], np.uint8),
    }
    message = decode(encode(Weights("main", np.int64(7), arrays)))
    assert (message.slot, message.version) == ("main", 7)
    for name, array in arrays.items():
        np.testing.assert_array_equal(message.arrays[name], array, strict=True)
        assert message.arrays[name].flags.writeable


def test_objects_cannot_be_sent():
    with pytest.raises(TypeError, match="cannot carry object"):
        encode(Weights("main", 0, {"code": np.array([print])}))


WHOLE = encode(Weights("main", 0, {"weights": np.zeros(4, np.float32)}))


@pytest.mark.parametrize(
    "frames",
    [
        [],
        [b"\xc1"],
        [msgpack.packb([2, "Hello", {"role": "actor"}])],
        [msgpack.packb([1, "Nonsense", {}])],
        [msgpack.packb([1, "Hello", {"name": "actor"}])],
        [encode(Hello("actor"))[0][:-2]],
        WHOLE[:1],
        [WHOLE[0], WHOLE[1][:-4]],
        [WHOLE[0].replace(b"<f4", b"|O8"), WHOLE[1]],
    ],
)
def test_a_malformed_message_is_named_as_that(frames):
    with pytest.raises(MalformedMessage):
        decode(frames)
