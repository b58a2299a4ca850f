import numpy as np
import pytest
from gymnasium import spaces

from league.errors import InputError
from league.games.protocol import Part
from league.games.reading import reading_lines
from tests.fakes import ONLY, started
from tests.games.structured_games import UNIT, Sampled, adapted

CELLS, REALS = spaces.Box(-1, 1, (5, 6), np.int8), spaces.Box(-9, 9, (5, 6))
COLUMNS = spaces.Box(0, np.tile(np.arange(1, 7), (5, 1)), dtype=np.int64)
BOARD, UNITS = Part("board", 3, (1, 5, 6)), Part("units", 3, (5, 6))
CODED = Part("board", 3, (1, 5, 6), codes=(-1, 0, 1))


def beside_a_vector(key, space, options=None, **metadata):
    return adapted(lambda: Sampled(spaces.Dict(a=UNIT, **{key: space}), **metadata), **options or {})


@pytest.mark.parametrize(
    ("key", "space", "part"),
    [
        ("x", CELLS, CODED),
        ("x", spaces.MultiBinary((5, 6)), BOARD),
        ("x", REALS, UNITS),
        ("height_map", REALS, BOARD),
        ("grid", COLUMNS, UNITS),
        ("x", spaces.Box(0, 1, (6, 7, 2), np.int8), Part("board", 3, (6, 7, 2), "hwc")),
        ("x", spaces.Box(0, 255, (40, 40, 3), np.uint8), Part("pixels", 3, (40, 40, 3), "hwc")),
        ("x", spaces.MultiDiscrete(np.full((4, 5), 3)), Part("board", 3, (4, 5, 3), "hwc")),
        ("x", spaces.MultiDiscrete([[2, 5]] * 6), Part("units", 3, (6, 7))),
        ("x", spaces.Sequence(UNIT), Part("units", 3, (32, 4))),
        ("in_view", spaces.Sequence(UNIT, stack=True), Part("units", 3, (32, 4))),
        ("x", spaces.Box(0, 2, (3, 3), np.int8), None),
        ("x", spaces.Discrete(30), None),
    ],
)
def test_a_parts_kind_is_guessed_from_its_space_its_key_and_its_values(key, space, part):
    spec = beside_a_vector(key, space, {"frame_stack": 1}).spec
    assert (spec.parts, "structure" in spec.inferred) == ((part,) if part else (), bool(part))


@pytest.mark.parametrize(
    ("space", "structure", "parts"),
    [(CELLS, {"x": "units"}, (UNITS,)), (REALS, "board", (BOARD,)), (CELLS, {"x": "vector"}, ())],
)
def test_a_declaration_wins_over_the_guess(space, structure, parts):
    game = beside_a_vector("x", space, structure=structure)
    assert (game.spec.parts, "structure" in game.spec.inferred) == (parts, False)
    assert any(line.startswith("Inside") and "(declared)" in line for line in reading_lines(game)) == bool(parts)


@pytest.mark.parametrize("structure", [{"y": "board"}, {"x": "graph"}, {"x": ["board"]}, "graph", ["x"], 5])
def test_a_bad_declaration_is_refused_with_the_keys_and_the_kinds(structure):
    with pytest.raises(InputError, match=r"some of \['a', 'x'\] to one of \['board', 'units', 'vector'\]"):
        beside_a_vector("x", CELLS, structure=structure)


def test_each_stacked_frame_has_its_parts_and_they_hold_the_games_own_values():
    game = beside_a_vector("x", CELLS, {"frame_stack": 2})
    batch = started(game)
    first = batch.library_view(0)[0]["x"]
    batch.step(ONLY, ONLY)
    (seen,), _ = batch.observe(ONLY, ONLY)
    found = [seen[part.start : part.end].reshape(5, 6) for part in game.spec.parts]
    np.testing.assert_equal(found, [first, batch.library_view(0)[0]["x"]])


@pytest.mark.parametrize("stack", [False, True])
def test_a_sequence_is_padded_with_a_flag_for_presence_and_one_that_overflows_is_refused(stack):
    game = adapted(lambda: Sampled(spaces.Sequence(UNIT, stack=stack)), max_units=40)

    def seen(units):
        rows = np.full((units, 3), 0.5, np.float32)
        return game.translate(rows if stack else tuple(rows), None, 0)[0].reshape(40, 4).tolist()

    for units in (0, 2, 40):
        assert seen(units) == [[1, 0.5, 0.5, 0.5]] * units + [[0] * 4] * (40 - units)
    with pytest.raises(InputError, match=r"lists 41 units.*max_units"):
        seen(41)
