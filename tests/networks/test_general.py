import numpy as np
import pytest
import torch

from league.algorithms.common.shards import seen_in
from league.algorithms.ppo import PPO
from league.algorithms.vtrace import VTrace
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.games.protocol import GameSpec
from league.games.registry import make_game
from league.games.symmetries import action_sources, turned
from league.networks.base import Seen
from league.networks.pointers import Numbering, legal_planes, numberings, point_numberings, pointed
from league.networks.reader import Reader
from tests.fakes import FULL_RATE, AtRandom, Uniform, algorithm_for, measured_game, record_game, with_arrays
from tests.games import own_games, structured_games

OWN, STRUCTURED = own_games.__name__, structured_games.__name__


def settings_of(**changes):
    return NetworkSettings(**{"width": 8, "blocks": 1, "version": 2, "core": "none", "critic": False} | changes)


def played(game, policy, network, **options):
    return Experience.joined(record_game(game.spec, game.batch(1), policy, network=network, **options))


def spec_of(**fields):
    return GameSpec(**{"seats": ("a",), "observation_shape": (1, 4, 5), "layout": "board"} | fields)


@pytest.mark.parametrize("kind", [VTrace, PPO])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("othello", {}),
        ("go5", {"core": "gru"}),
        ("battle(units=2)", {"core": "gru", "critic": True}),
        ("gym:Pendulum-v1(max_moves=9)", {"critic": True}),
        (f"{STRUCTURED}:Archer(frame_stack=2)", {}),
        (f"{STRUCTURED}:Duel", {"core": "lstm", "critic": True}),
        (f"{OWN}:Picture(shape=(40,32,3),dtype=uint8)", {}),
    ],
)
def test_the_learner_replays_what_the_actor_did(name, changes, kind):
    game, network = make_game(name), settings_of(**changes)
    algorithm = algorithm_for(game.spec, network, kind, learning_rate=0.0)
    learner, policy = algorithm.make_learner(0), algorithm.make_policy(network)
    learner.network.observe(seen_in(played(game, AtRandom(game.spec), network)))
    with torch.no_grad():
        for each in learner.network.parameters():
            each *= 3  # so that the policy is not uniform
    policy.load(0, learner.weights())
    metrics = learner.update(played(game, policy, network, unroll_length=2), FULL_RATE)
    assert metrics["policy/ratio"] == pytest.approx(1, abs=1e-4)
    assert metrics.get("policy/truncated_ratio", 1) == pytest.approx(1, abs=1e-4)
    assert ("loss/critic" in metrics) == network.critic


@pytest.mark.parametrize(("width", "symmetric"), [(16, True), (7, True), (16, False)])
@pytest.mark.parametrize("name", ["othello", "connect_four", f"{STRUCTURED}:Stones"])
def test_a_trained_network_answers_each_verified_image_of_a_board_with_the_image_of_its_answer(name, width, symmetric):
    game, network = measured_game(name), settings_of(width=width, blocks=2, symmetric=symmetric)
    learner = algorithm_for(game.spec, network, learning_rate=0.01, warmup_steps=0).make_learner(0)
    games = played(game, Uniform(0), network, count=2)
    for _ in range(5):
        learner.update(games, FULL_RATE)

    def answers(symmetry):
        boards = torch.from_numpy(turned(games.per_observation["observations"], symmetry).copy())
        masks = torch.from_numpy(games.per_decision["masks"])
        return learner.network.step(Seen(boards, masks[:, action_sources(game.spec, symmetry)]), torch.zeros(0))[0]

    plain = answers(0)
    assert plain["logits"].std() > 0.02 and game.spec.symmetries
    for symmetry in game.spec.symmetries[1:]:
        found, sources = answers(symmetry), action_sources(game.spec, symmetry)
        assert torch.allclose(found["logits"], plain["logits"][:, sources], atol=1e-4) == symmetric
        assert torch.allclose(found["values"], plain["values"], atol=1e-4) == symmetric


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"actions": 19}, []),
        ({"actions": 20}, [Numbering(0, 20)]),
        ({"actions": 22}, [Numbering(0, 20), Numbering(2, 20)]),
        ({"actions": 21, "symmetries": (0, 2)}, [Numbering(0, 20)]),
        ({"actions": 39}, []),
        ({"actions": 60}, [Numbering(0, 20, 3, True), Numbering(0, 20, 3, False)]),
        ({"factors": (3, 20)}, [Numbering(3, 20)]),
        ({"actions": 60, "combinations": (3, 20)}, [Numbering(3, 20)]),
        ({"continuous": 20}, []),
    ],
)
def test_each_numbering_that_fits_the_sizes_may_name_the_points(fields, expected):
    assert point_numberings(spec_of(**fields), 4, 5) == expected


def test_a_unit_is_named_in_one_way_before_or_after_the_other_actions():
    assert numberings(make_game("battle(units=3)").spec, 3) == [Numbering(0, 3), Numbering(5, 3)]


def test_a_places_outputs_add_to_the_logits_that_name_it():
    found = [Numbering(1, 3), Numbering(0, 3, 2, True), Numbering(2, 3, 2, False)]
    outputs, expected = torch.arange(30.0).view(2, 3, 5), torch.zeros(2, 9)
    for place in range(3):
        for channel, logit in enumerate([1 + place, 2 * place, 2 * place + 1, 2 + place, 5 + place]):
            expected[:, logit] += outputs[:, place, channel]
    assert pointed(outputs, found, 9).equal(expected)


def test_the_legal_moves_become_a_plane_for_each_numbering():
    planes = legal_planes(spec_of(actions=21), 4, 5, torch.arange(21)[None] == 7)
    assert [each[0, :, :, 0].nonzero().tolist() for each in planes] == [[[1, 2]], [[1, 1]]]


def test_a_board_of_bytes_is_read_as_one_of_floats():
    reader = Reader(spec_of(seats=("a", "b"), observation_shape=(3, 4, 5), seat_marks=True, actions=2))
    boards = torch.zeros(2, 3, 4, 5, dtype=torch.uint8)
    boards[:, 0] = boards[0, 1] = boards[1, 2] = 1
    assert reader(Seen(boards)).planes.equal(reader(Seen(boards.float())).planes)


@pytest.mark.parametrize("unroll_length", [1, 4, 128])
def test_each_observation_gets_its_own_mask_even_the_one_after_an_unrolls_end(unroll_length):
    game = make_game(f"{STRUCTURED}:Stones")
    games = played(game, Uniform(0), settings_of(), count=3, unroll_length=unroll_length)
    np.testing.assert_equal(games.masks_by_observation(), games.per_observation["observations"].reshape(-1, 16) == 0)
    assert len(games.masks_by_observation()) == (21 if unroll_length == 1 else 12)


@pytest.mark.parametrize("has_state", [True, False])
def test_the_state_is_the_games_own_or_else_every_seats_observation(has_state):
    game = make_game(f"{STRUCTURED}:Duel(has_state={has_state})")
    seen = played(game, AtRandom(game.spec), settings_of(critic=True), unroll_length=2).per_observation
    rounds = seen["observations"][:, 0].tolist()
    assert sorted(rounds) == [0, 0, 1, 1, 2, 2, 2, 2, 3, 3]  # with those at an unroll's end and at the truncation
    assert seen["states"].tolist() == [[100 + each] if has_state else [each, 0, each, 1] for each in rounds]


def test_only_the_critic_sees_the_state_and_the_policy_follows_its_advantages():
    game, network = make_game("battle(units=2)"), settings_of(critic=True)
    games = played(game, Uniform(0), network)
    shuffled = with_arrays(games, states=games.per_observation["states"][::-1].copy())
    one, other = (
        algorithm_for(game.spec, network).make_learner(0).update(each, FULL_RATE) for each in (games, shuffled)
    )
    assert all(one[key] == other[key] for key in ("loss/value", "policy/entropy"))
    assert all(one[key] != other[key] for key in ("loss/critic", "loss/policy"))
    assert "states" not in played(game, Uniform(0), settings_of()).per_observation


@pytest.mark.parametrize("sizes", [(3, 20), (20, 20)])
def test_every_listed_combination_gets_a_logit(sizes):
    spec = spec_of(actions=sizes[0] * sizes[1], combinations=sizes)
    learner = algorithm_for(spec, settings_of()).make_learner(0)
    logits = learner.network.step(Seen(torch.rand(2, 1, 4, 5)), torch.zeros(0))[0]["logits"]
    assert (logits.shape, len(logits[0].unique())) == ((2, spec.actions), spec.actions)


@pytest.mark.parametrize(
    ("parameters", "frames"), [("shape=(40,32,3)", 2), ("shape=(40,32,4)", 1), ("shape=(40,32,3),frame_stack=1", 1)]
)
def test_a_picture_that_is_not_a_stack_already_gets_the_one_before(parameters, frames):
    assert make_game(f"{OWN}:Picture({parameters},dtype=uint8)").spec.frames == frames


def test_the_network_reads_the_newest_picture_and_what_moved():
    spec = make_game(f"{OWN}:Picture(shape=(40,32,3),dtype=uint8)").spec
    pictures = torch.ones(1, *spec.observation_shape, dtype=torch.uint8)
    pictures[0, 1, 5, 5], pictures[0, 4, 5, 6] = 3, 3
    planes = Reader(spec)(Seen(pictures)).planes[0]
    assert (planes[0, 5, 5], planes[0, 5, 6], planes[0].abs().sum()) == (-2, 2, 4)
    assert torch.equal(planes[1:], pictures[0, 3:].float())
