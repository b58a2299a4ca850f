import pytest

from league import InputError, train
from league.config import sizing
from league.config.loading import validated
from league.config.settings import NetworkSettings
from league.config.sizing import MAX_WEIGHTS
from league.games.registry import make_game
from league.networks.factory import make_network
from tests.fakes import resolved


def test_defaults_follow_the_budget_and_the_machine():
    def sized(cpus, **values):
        settings = sizing.for_budget(validated({"game": "go9", **values}), make_game("go9").spec, cpus)
        return sizing.for_machine(settings, cpus, [])

    assert sized(2).budget.minutes == 30
    assert [sized(2, **{"budget.minutes": each}).network.blocks for each in (1, 10, 60)] == [2, 3, 5]
    machines = [sized(cpus, **{"learner.batch_size": 960}) for cpus in (1, 8, 32)]
    assert [(each.actors.count, each.learner.threads) for each in machines] == [(1, 1), (1, 8), (4, 10)]


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("cpus", [2, 16, 64, 256])
def test_a_compiled_games_requests_stay_large_as_cores_are_added(cpus, on_gpu):
    def actors(name):
        settings = resolved(name, cpus, on_gpu=on_gpu, given={"budget.minutes": 1}).settings
        return sizing.for_machine(settings, cpus, [], on_gpu).actors

    assert actors("go9").games >= 64
    assert actors("connect_four").count >= cpus / 8  # Python steps each of its games.


@pytest.mark.parametrize("name", ["go19", "chess"])
def test_the_defaults_shrink_on_a_machine_with_little_memory(monkeypatch, name):
    def sizes(memory):
        monkeypatch.setattr(sizing, "available_memory", lambda: memory)
        settings = resolved(name, given={"budget.minutes": 1}).settings
        return settings.actors.in_flight, settings.learner.batch_size

    assert sizes(64 << 30) == sizes(8 << 30)
    assert all(small < large for small, large in zip(sizes(256 << 20), sizes(8 << 30), strict=True))


@pytest.mark.parametrize("settings", [{"width": 4096, "blocks": 64}, {"core": "lstm", "core_size": 4096}])
def test_a_huge_network_is_refused_before_anything_is_made(tmp_path, settings):
    with pytest.raises(InputError, match="more than the 50,000,000 weights"):
        train("tic_tac_toe", run_dir=tmp_path / "run", settings={"network": settings})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["go9", "chess", "kuhn_poker", "gym:ALE/Pong-v5"])
def test_the_quick_count_of_weights_is_never_too_low(monkeypatch, name):
    spec = make_game(name).spec
    for network in (
        NetworkSettings(width=96, blocks=3),
        NetworkSettings(width=8, blocks=1, core="lstm", core_size=300),
    ):
        assert not sizing.may_be_too_large(network, spec)
        weights = sum(each.numel() for each in make_network(spec, network).parameters())
        assert weights < MAX_WEIGHTS
        with monkeypatch.context() as patch:
            patch.setattr(sizing, "MAX_WEIGHTS", weights - 1)
            assert sizing.may_be_too_large(network, spec)
