import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from league.errors import GameError, InputError
from league.games.actions import are_legal, as_values, random_actions
from league.games.adapters.farama.actions import actions_by_seat
from league.games.adapters.farama.encoding import Encoding
from league.games.conformance import check_game
from league.games.registry import make_game
from tests.fakes import ONLY, started
from tests.games import structured_games
from tests.games.structured_games import UNIT, Sampled, adapted

LARGEST = float(np.finfo(np.float32).max)
BOUNDS = [(-1, 1), (0, 255), (999, 1001), (0, np.inf), (-np.inf, 7), (-np.inf, np.inf), (-LARGEST, LARGEST)]
SIZES, STARTS = st.integers(1, 4), st.integers(-3, 3)
MIXED = spaces.Dict(aim=UNIT, pick=spaces.MultiDiscrete([2, 3]))


def box(bounds):
    return spaces.Box(*np.array(bounds, np.float32).T)


def nested(inner):
    lists = st.lists(inner, min_size=1, max_size=3)
    return lists.map(spaces.Tuple) | lists.map(lambda own: spaces.Dict(dict(zip("zam", own, strict=False))))


ARRAYS = st.one_of(
    st.builds(spaces.Discrete, SIZES, start=STARTS),
    st.builds(spaces.MultiDiscrete, st.sampled_from([[3], [2, 4], [[2, 3], [1, 2]]])),
    st.builds(spaces.MultiBinary, st.sampled_from([2, (2, 2)])),
    st.builds(lambda low, shape: spaces.Box(low, low + 2, shape, np.int32), STARTS, st.sampled_from([(), (2,)])),
)
DISCRETE = ARRAYS | st.lists(ARRAYS, min_size=1, max_size=2).map(spaces.OneOf)
BOXES = st.lists(st.sampled_from(BOUNDS), min_size=1, max_size=3).map(box) | st.builds(
    spaces.Box, st.just(-2), st.just(5), st.sampled_from([(), (2, 2)]), st.sampled_from([np.float32, np.float64])
)
QUICK = settings(max_examples=80, deadline=None, derandomize=True, database=None)


@QUICK
@given(st.recursive(DISCRETE | BOXES, nested, max_leaves=5), st.integers(0, 99))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_action_is_in_its_space_and_is_encoded_as_it_was(space, seed):
    encoding, random = Encoding(space), np.random.default_rng(seed)
    chosen = [int(random.integers(size)) for size in encoding.choices]
    reals = random.uniform(-1.5, 1.5, encoding.continuous).clip(-1, 1).tolist()
    action = encoding.decode(iter(chosen), iter(reals))
    assert action in space
    assert encoding.encode(action) == (chosen, pytest.approx(reals, abs=1e-4))


@QUICK
@given(st.recursive(DISCRETE, nested, max_leaves=3), st.integers(0, 99))
def test_any_discrete_action_has_one_number(space, seed):
    encoding = Encoding(space)
    space.seed(seed)
    number = encoding.number_of(action := space.sample())
    assert 0 <= number < encoding.combinations
    np.testing.assert_equal(encoding.numbered(number), action)


def test_a_box_is_linear_between_bounds_and_finest_at_its_only_bound():
    encoding = Encoding(box([(0, 10), (2, np.inf), (-np.inf, 2), (-np.inf, np.inf), (3, 3)]))
    found = np.array([encoding.decode(iter(()), iter([value] * 5)) for value in (-1, 0, 1)]).T
    near, far = np.sinh([1.5, 3])
    expected = [[0, 5, 10], [2, 2 + near, 2 + far], [2 - far, 2 - near, 2], [-far, 0, far], [3, 3, 3]]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert encoding.encode([99, -5, 5, -1e9, 3]) == ([], [1, -1, 1, -1, 0])


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        (spaces.OneOf([UNIT, spaces.Discrete(2)]), "OneOf can only hold discrete"),
        (spaces.Text(3), "only those made of discrete parts and boxes"),
        (spaces.Box(0, np.inf, (1,), np.int64), "only those made of discrete parts and boxes"),
    ],
)
def test_a_space_with_no_encoding_is_refused(space, cause):
    with pytest.raises(InputError, match=cause):
        adapted(lambda: Sampled(actions=space))


def separate(space):
    return actions_by_seat({"seat": space}, most_listed=1, mask_form=None, warn=pytest.fail)[0]


@pytest.mark.parametrize(
    ("space", "mask", "flags"),
    [
        (MIXED, None, [1, 1, 1, 1, 1]),
        (MIXED, [0, 1, 1, 0, 1], [0, 1, 1, 0, 1]),
        (MIXED, {"pick": (np.array([0, 1]), np.array([1, 0, 1]))}, [0, 1, 1, 0, 1]),
        (MIXED, {"aim": None, "pick": (None, [1, 0, 0])}, [1, 1, 1, 0, 0]),
        (MIXED, {"pick": np.array([1, 0, 0, 1, 1], bool)}, [1, 0, 0, 1, 1]),
        (spaces.Tuple([spaces.Discrete(2), UNIT]), (np.array([0, 1]), None), [0, 1]),
        (spaces.MultiDiscrete([3, 3]), [[1, 0, 0], [0, 1, 1]], [1, 0, 0, 0, 1, 1]),
        (spaces.MultiBinary(3), np.array([0, 1, 2], np.int8), [1, 0, 0, 1, 1, 1]),
        (spaces.Tuple([spaces.OneOf([spaces.Discrete(2)] * 2), UNIT]), (([0, 1], None), None), [0, 1, 1, 1]),
        (UNIT, None, []),
    ],
)
def test_separate_choices_have_their_masks_end_to_end(space, mask, flags):
    assert separate(space).allowed(mask).tolist() == flags


@pytest.mark.parametrize(("mask", "cause"), [([1, 1, 1], "needs 5 flags"), ([0, 1, 2, 0, 1], "other than 0 and 1")])
def test_a_mask_that_does_not_fit_separate_choices_is_refused(mask, cause):
    with pytest.raises(GameError, match=cause):
        separate(MIXED).allowed(mask)


def test_seats_with_different_spaces_share_a_form_with_room_for_each():
    game, random = make_game(f"{structured_games.__name__}:Duel"), np.random.default_rng(0)
    assert (game.spec.factors, game.spec.continuous) == ((5, 3), 2)
    batch = started(game)
    for seat, flags in enumerate([[1, 1, 0, 0, 0, 1, 0, 0], [1] * 8]):
        masks = batch.observe(ONLY, np.array([seat]))[1]
        assert masks.tolist() == [flags]
        actions = random_actions(game.spec, masks, random)
        native = game.library_action(as_values(actions)[0], seat)
        again = game.own_action(native, seat)
        assert are_legal(game.spec, masks, np.array([again]))[0]
        np.testing.assert_equal(game.library_action(again, seat), native)
        batch.step(ONLY, actions)


@pytest.mark.parametrize(
    ("sizes", "mask", "factors", "combinations"),
    [
        ([4, 5], None, (), (4, 5)),
        ([40, 30], None, (40, 30), ()),
        ([40, 30], np.arange(70) % 2, (40, 30), ()),
        ([40, 30], np.arange(1200) % 7 == 0, (), (40, 30)),
    ],
    ids=["few", "many", "many with a mask by parts", "many with a joint mask"],
)
def test_combinations_are_listed_if_they_are_few_or_if_the_mask_needs_it(sizes, mask, factors, combinations):
    game = adapted(lambda: Sampled(actions=spaces.MultiDiscrete(sizes), mask=mask))
    assert (game.spec.factors, game.spec.combinations) == (factors, combinations)
    assert check_game(game, seconds=0.1).masked == (mask is not None)
    if mask is not None:
        np.testing.assert_equal(started(game).legal(ONLY)[0], mask)
