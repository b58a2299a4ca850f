import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from league.algorithms.common.batch import Batch
from league.algorithms.common.members import Member
from league.algorithms.common.subsampling import chances, systematic_draw
from league.algorithms.vtrace import VTrace
from league.config.settings import NetworkSettings
from league.core.experience import Experience
from league.errors import InputError
from league.games.registry import make_game
from league.networks.base import padded
from league.store import lookup
from tests.fakes import FULL_RATE, GO5, algorithm_for, record_game, with_arrays

SHARE = 0.35
GO = {"value_weight": 0.1, "ownership_weight": 3.0, "advantage_scale": 0.5}


class WithOwnTerm(VTrace):
    def loss(self, batch, outputs):
        loss = super().loss(batch, outputs)
        loss.add("loss/own", (outputs["values"] - outputs.at_next("values")).square().mean())
        return loss


def played_by_its_learner(name, kind=VTrace, share=SHARE, **settings):
    """Return a learner, and games that its very weights played."""
    game, network, trained = make_game(name), NetworkSettings(width=8, blocks=1), None
    if name == "go5":
        trained = lookup.checkpoint(str(GO5), None)
        network = trained.checkpoint.network
    learner = algorithm_for(game.spec, network, kind, trained_share=share, **settings).make_learner(0)
    policy = algorithm_for(game.spec, network, trained_share=SHARE).make_policy(network)
    learner.reset(trained.weights if trained else {key: 3 * each for key, each in learner.weights().items()})
    policy.load(0, learner.weights())
    games = record_game(game.spec, game.batch(1), policy, 4, count=6, network=network, trained_share=SHARE)
    return learner, Experience.joined(games)


def gradient(learner, batch, seed):
    subsample = learner._subsample(batch, np.random.default_rng(seed))
    return torch.cat([each.flatten() for each in learner._gradients(batch, learner._algorithm.loss, subsample)[0]])


@given(st.lists(st.sampled_from([0.0, 1e-6, 0.3, 1.0, 2.0, 50.0]), min_size=2, max_size=40), st.floats(0.05, 1))
def test_chances_are_those_of_capping_and_rescaling_until_nothing_changes(sizes, share):
    sizes, count = np.array(sizes), int(np.ceil(share * len(sizes)))
    slow = np.sqrt(sizes**2 + 0.15**2 * np.mean(sizes**2)) if sizes.any() else np.ones(len(sizes))
    slow *= count / slow.sum()
    while (slow > 1 + 1e-9).any():
        is_certain = slow >= 1
        slow = np.where(is_certain, 1, slow * (count - is_certain.sum()) / slow[~is_certain].sum())
    assert chances(sizes**2, count) == pytest.approx(slow)


def test_a_draw_has_a_fixed_size_and_takes_each_with_its_chance():
    each_chance, random = np.array([1, 0.05, 0.45, 0.5, 1, 0.75, 0.25]), np.random.default_rng(0)
    draws = np.array([systematic_draw(each_chance, random) for _ in range(4000)])
    assert draws.shape == (4000, 4)
    assert np.bincount(draws.ravel()) / 4000 == pytest.approx(each_chance, abs=0.025)


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [("go5", VTrace, GO), ("tic_tac_toe", WithOwnTerm, {"advantage_scale": 0.5, "magnet": 0.5, "threads": 2})],
)
def test_the_mean_of_subsampled_gradients_is_the_whole_batchs(name, kind, settings):
    whole_learner, played = played_by_its_learner(name, kind, share=1.0, **settings)
    learner, batch = played_by_its_learner(name, kind, **settings)[0], Batch(played)
    for each in (learner, whole_learner):
        for parameter in each._magnet.parameters() if each._magnet else ():
            parameter.mul_(0.9)
    assert not played.terminated.all()
    whole = gradient(whole_learner, batch, 0)
    draws = torch.stack([gradient(learner, batch, seed) for seed in range(80)])
    spread = (draws - whole).norm(dim=1).square().mean().sqrt()
    assert 0 < spread < whole.norm()  # A uniform draw of this share would be off by about 1.4 times its norm.
    assert (draws.mean(0) - whole).norm() < 3 * spread / 80**0.5


def test_only_the_share_goes_backwards_and_is_counted_as_trained_on():
    learner, played = played_by_its_learner("go5", **GO)
    member, rows = Member(algorithm_for(learner._algorithm.game, trained_share=SHARE, batch_size=60), 0, "cpu"), []
    member.learner.network.register_forward_hook(
        lambda _, given, heads: rows.append(len(given[0].observations)) if heads["values"].requires_grad else None
    )
    member.replay.add(played)
    trained, _ = member.update(FULL_RATE)
    assert rows == [len(padded(torch.zeros(trained)))]
    assert 21 <= trained <= 23  # of 60 to 63 decisions


def test_trying_the_loss_moves_no_statistic_twice():
    (whole, played), (part, _) = (played_by_its_learner("go5", share=each, entropy_target=0.9) for each in (1.0, SHARE))
    for learner in (whole, part):
        learner.update(played, FULL_RATE)
    for name in ("advantage_moments", "entropy_integrals"):
        assert whole.state()[name].any()
        assert part.state()[name] == pytest.approx(whole.state()[name], rel=1e-3)


def test_the_ratios_metrics_are_not_diluted_by_the_rows_that_were_left_out():
    learner, played = played_by_its_learner("go5", **GO)
    twice_as_likely = played.per_decision["behaviour_log_probs"] + np.float32(np.log(2))
    flat = np.zeros_like(played.per_decision["behaviour_logits"])
    metrics = learner.update(with_arrays(played, behaviour_log_probs=twice_as_likely, behaviour_logits=flat), FULL_RATE)
    assert (metrics["policy/ratio"], metrics["policy/truncated_ratio"]) == pytest.approx((0.5, 0.5), abs=1e-4)


@pytest.mark.parametrize("network", [{"core": "gru"}, {"critic": True}, {"factory": "net.py:Net"}])
def test_a_network_whose_rows_the_actors_cannot_stand_in_for_is_refused(network):
    with pytest.raises(InputError, match="trained_share below 1 needs a built-in network"):
        algorithm_for(make_game("go5").spec, NetworkSettings(width=8, blocks=1, **network), trained_share=SHARE)
