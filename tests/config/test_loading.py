import runpy
from pathlib import Path

import pytest

from league.config.loading import merged, parse_assignment, read_toml, validated
from league.config.presets import recipe_for
from league.config.stored import check_code_is_named, check_resumable
from league.errors import InputError
from league.games.registry import make_game

ROOT = Path(__file__).parents[2]
TOML = 'game = "go9"  # 碁\n\n[learner]\nentropy = 0.05\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    (path := tmp_path / "settings.toml").write_bytes(TOML.replace("\n", ending).encode(encoding))
    assert read_toml(path) == {"game": "go9", "learner.entropy": 0.05}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"a = 1\nb = ", "not valid TOML"),
        (b"\n# \xe9", "line 2"),
        (b"#" * (2 << 20), "over 1 MB"),
    ],
    ids=["missing", "cut short", "latin-1", "huge"],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.toml.*{cause}"):
        read_toml(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("learner.entropy=.5", 0.5),
        ("learner.entropy = 1e-3", 0.001),
        ("learner.optimiser=adam", "adam"),
        ("evaluation.opponents=random, gnugo:3", ["random", "gnugo:3"]),
        ('evaluation.opponents=["gtp:a --b=1,2"]', ["gtp:a --b=1,2"]),
    ],
)
def test_assignments_need_no_quotes(text, value):
    assert parse_assignment(text)[1] == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learner.entropi=1", "Did you mean learner.entropy"),
        ("entropy=1", "Did you mean learner.entropy"),
        ("learner.entropy", "section.key=value"),
        ("learner.entropy=high", "learner.entropy should be a valid number, not 'high'"),
        ("learner.entropy=nan", "finite"),
        ("learner.entropy=true", "valid number"),
        ("learner.batch_size=2.5", "valid integer"),
        ("learner.discount=2", "less than or equal to 1"),
        ("learner.optimiser=sgd", "'muon' or 'adam'"),
        ("budget.moves=0", "greater than 0"),
        ("budget.steps=5", "only one of minutes, moves and steps"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        validated({"game": "go9", "budget.minutes": 1} | dict([parse_assignment(text)]))


def test_later_layers_win_and_a_budget_replaces_one_in_other_units():
    values = merged(
        {"game": "go9", "seed": 1, "budget": {"minutes": 3}}, {"seed": 2}, {"seed": None, "budget.steps": 1e3}
    )
    settings = validated(values)
    assert (settings.seed, settings.budget.minutes, settings.budget.steps) == (2, None, 1000)


def test_defaults_follow_the_budget_and_the_machine():
    def resolved(cpus, **values):
        return validated({"game": "go9", **values}).for_game(make_game("go9").spec, cpus).for_machine(cpus, [])

    assert resolved(2).budget.minutes == 30
    assert [resolved(2, **{"budget.minutes": each}).network.blocks for each in (1, 10, 60)] == [2, 3, 5]
    machines = [resolved(cpus, **{"learner.batch_size": 960}) for cpus in (1, 8, 32)]
    assert [(each.actors.count, each.learner.threads) for each in machines] == [(1, 1), (1, 8), (4, 10)]


def test_gos_batch_grows_with_the_minutes_and_the_cpus():
    def batch_size(cpus, minutes):
        work = validated({"game": "go9", "budget.minutes": minutes}).work((go := make_game("go9")).spec, cpus)
        return recipe_for(go, work=work)["learner.batch_size"]

    assert [batch_size(*each) for each in ((2, 10), (2, 60), (12, 10), (12, 60))] == [448, 896, 896, 1792]


def test_a_resumed_run_keeps_its_network():
    stored = {"game": "go9", "seed": 0, "network.width": 8}
    check_resumable(validated(stored), validated(stored | {"learner.entropy": 0.1}))
    with pytest.raises(InputError, match="width = 8, which cannot change to 16"):
        check_resumable(validated(stored), validated(stored | {"network.width": 16}))


@pytest.mark.parametrize(
    ("key", "value", "advice"),
    [
        ("game", "mine.py:make", "add --game mine.py:make"),
        ("network.factory", "gym:net", "add --network gym:net"),
        ("evaluation.game", "mine:make", "add --set evaluation.game=mine:make"),
        ("evaluation.opponents", ["gtp:engine"], "add --set 'evaluation.opponents="),
    ],
)
def test_a_stored_run_cannot_name_code_by_itself(key, value, advice):
    stored = validated({"game": "go9", key: value})
    check_code_is_named(stored, {key: value}, Path("run"))
    with pytest.raises(InputError, match=advice):
        check_code_is_named(stored, {}, Path("run"))


def test_the_reference_is_up_to_date_and_its_example_loads(tmp_path):
    page = (ROOT / "docs/settings.md").read_text()
    assert page == runpy.run_path(ROOT / "scripts/settings_reference.py")["reference"]()
    (tmp_path / "example.toml").write_text(page.split("```toml")[1].split("```")[0])
    assert validated(read_toml(tmp_path / "example.toml")).budget.minutes == 60
