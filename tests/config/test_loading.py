import runpy
from pathlib import Path

import pytest

from league.config.loading import flattened, merged, parse_assignment, read_toml, validated
from league.errors import InputError
from tests.fakes import resolved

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
        (b"\n# \xe9", "is not UTF-8 at line 2"),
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
    key, parsed = parse_assignment(text)
    assert flattened(resolved("go5", given={key: parsed}).settings.model_dump())[key] == value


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
        resolved("go9", given={"budget.minutes": 1} | dict([parse_assignment(text)]))


def test_later_layers_win_and_a_budget_replaces_one_in_other_units():
    values = merged(
        {"game": "go9", "seed": 1, "budget": {"minutes": 3}}, {"seed": 2}, {"seed": None, "budget.steps": 1e3}
    )
    settings = validated(values)
    assert (settings.seed, settings.budget.minutes, settings.budget.steps) == (2, None, 1000)


def test_the_reference_is_up_to_date_and_its_example_loads(tmp_path):
    page = (ROOT / "docs/settings.md").read_text()
    assert page == runpy.run_path(ROOT / "scripts/settings_reference.py")["reference"]()
    (tmp_path / "example.toml").write_text(page.split("```toml")[1].split("```")[0])
    assert validated(read_toml(tmp_path / "example.toml")).budget.minutes == 60
