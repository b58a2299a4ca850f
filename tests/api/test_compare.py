import csv
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from league import InputError, compare, train
from league.api.compare.curves import MAX_POINTS, Curve, across_seeds, read_curves
from league.api.compare.groups import group_names
from league.api.compare.plot import draw
from league.config.settings import Settings
from league.dashboard.runs import find_runs
from league.games.registry import make_game
from league.store.directory import RunDirectory
from league.store.status import Status
from tests.commands import read_metrics

SMALL = {
    "network.width": 8,
    "network.blocks": 1,
    "learner.batch_size": 32,
    "actors.in_flight": 8,
    "evaluation.opponents": ["random", "earlier"],
    "evaluation.games": 8,
    "evaluation.rounds": 3,
    "league.main_period": 0.34,
    "run.log_seconds": 0.3,
}
TINY = {"deterministic": True, "steps": 6, "settings": SMALL}
IDEA = """
import league

class Idea(league.VTrace):
    class Settings(league.VTrace.Settings):
        bonus: float = 0.5
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two folders of seeds. The file of the second's algorithm is gone, as is the matchmaker that it names."""
    folder = tmp_path_factory.mktemp("runs")
    (file := folder / "idea.py").write_text(IDEA)
    train("tic_tac_toe", run_dir=folder / "default", seeds=[1, 2, 3], **TINY)
    train("tic_tac_toe", run_dir=folder / "idea", seeds=[1, 2], algorithm=f"{file}:Idea", **TINY)
    file.unlink()
    for run in RunDirectory.of_seeds(folder / "idea"):
        manifest = json.loads(run.manifest.read_text())
        manifest["settings"]["algorithm"] = "gone.py:Idea"  # This process has imported the real name.
        manifest["settings"]["league"]["matchmaker"] = "gone.py:pair"
        run.manifest.write_text(json.dumps(manifest))
    return folder


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def value_at(x, points):
    for (x0, y0), (x1, y1) in zip(points, points[1:], strict=False):  # noqa: RUF007
        if x0 <= x <= x1:
            return y0 + (y1 - y0) * (x - x0) / (x1 - x0)
    raise AssertionError(f"{x} would need extrapolation")


def slow_band(moves, seeds, lowest=-math.inf, highest=math.inf):
    """Return the low end, the mean and the high end at one number of moves, by the textbook's formula."""
    values = [value_at(moves, points) for points in seeds]
    count = len(values)
    mean = sum(values) / count
    variance = sum((value - mean) ** 2 for value in values) / (count - 1)
    spread = stats.t.ppf(0.975, count - 1) * math.sqrt(variance / count)
    return [max(lowest, mean - spread), mean, min(highest, mean + spread)]


def test_folders_of_seeds_give_a_table_and_curves_without_the_users_files(runs, tmp_path):
    report = compare([runs / "default", runs / "idea"], games=2, out=tmp_path / "out")
    assert [(group["name"], group["seeds"]) for group in report["groups"]] == [
        ("algorithm=vtrace, league.matchmaker=", 3),
        ("algorithm=gone.py:Idea, league.matchmaker=gone.py:pair", 2),
    ]
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    files = {"table.md", "runs.csv", "groups.csv", "curves.csv", "plot.png", "plot.pdf"}
    assert {path.name for path in (tmp_path / "out").iterdir()} == files

    seeds = []
    for seed in (1, 2, 3):
        lines = read_metrics(runs / f"default/seed-{seed}")
        moves = [(0, 0)] + [(line["step"], line["progress/moves"]) for line in lines if "progress/moves" in line]
        scores = [(line["step"], line["eval/random/score"]) for line in lines if "eval/random/score" in line]
        seeds.append([(round(value_at(step, moves)), score) for step, score in scores])
    rows = [row for row in rows_of(tmp_path / "out/curves.csv") if row["seeds"] == "3"]
    assert {row["measure"] for row in rows} == {"score against random"}
    assert int(rows[0]["moves"]) == max(points[0][0] for points in seeds)
    assert int(rows[-1]["moves"]) == min(points[-1][0] for points in seeds)
    for row in rows:
        band = [float(row[key]) for key in ("low", "mean", "high")]
        assert band == pytest.approx(slow_band(int(row["moves"]), seeds, 0, 1))


def test_folders_with_the_same_settings_stay_apart_and_their_names_stay_text(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formula, maths = "=1+1", r"_$\nonsense$"
    shutil.copytree(runs / "default/seed-1", Path(formula, "seed-1"))
    shutil.copytree(runs / "default/seed-2", Path(maths, "seed-2"))
    report = compare([formula, f"{maths}/seed-2"], games=2, out="out")
    assert [group["name"] for group in report["groups"]] == [formula, maths]
    for name in ("runs", "groups", "curves"):
        assert {row["group"] for row in rows_of(Path(f"out/{name}.csv"))} == {f"'{formula}", maths}
    assert rows_of(Path("out/runs.csv"))[0]["run"] == "'=1+1/seed-1"
    assert {(row["low"], row["high"]) for row in rows_of(Path("out/curves.csv"))} == {("", "")}

    curves = read_curves([RunDirectory(Path(run["run"])) for run in report["runs"]], make_game("tic_tac_toe").spec)
    above = draw(report, curves).subfigs[0]
    assert [text.get_text() for text in above.legends[0].get_texts()] == [f"1 seed: {formula}", f"1 seed: {maths}"]
    assert not above.axes[0].collections


def test_a_seed_with_no_metrics_leaves_its_group_without_a_mean_curve(runs, tmp_path, caplog):
    folder = shutil.copytree(runs / "idea", tmp_path / "idea")
    (folder / "seed-1/metrics.jsonl").unlink()
    report = compare(folder, games=2, out=tmp_path / "out")
    assert report["groups"][0]["curves"] == {}
    assert "no mean curve of score against random" in caplog.text
    assert "no learning curves" in draw(report, [{}, {}]).subfigs[0].get_suptitle()


def test_equal_steps_with_unequal_batches_get_a_warning(runs, tmp_path, caplog):
    train("tic_tac_toe", run_dir=tmp_path / "large", seed=1, **TINY | {"settings": SMALL | {"learner.batch_size": 128}})
    compare([runs / "default/seed-1", tmp_path / "large"], games=2, out=tmp_path / "out")
    assert "Train with --moves" in caplog.text


def test_a_run_that_is_also_in_a_named_folder_is_refused(runs):
    with pytest.raises(InputError, match="seed-2 is named twice"):
        compare([runs / "default", runs / "default/seed-2"])


def test_the_dashboard_finds_seeds_and_names_them_by_their_folder(runs):
    idea = {"idea/seed-1", "idea/seed-2"}
    assert set(find_runs([runs / "idea"])) == idea
    assert set(find_runs([runs])) == {"default/seed-1", "default/seed-2", "default/seed-3", *idea}


@pytest.mark.parametrize(
    ("changes", "folders", "names"),
    [
        ([{}, {"trackers": ["neptune"], "run": {"log_seconds": 1.0}}], [None, None], ["all", "all"]),
        ([{}, {"run": {"deterministic": True}}], [None, None], ["run.deterministic=False", "run.deterministic=True"]),
        (
            [{"learner": {"reuse": 1}}, *({"algorithm": "ppo", "learner": {"epochs": each}} for each in (2, 4))],
            [None] * 3,
            ["algorithm=vtrace", "algorithm=ppo, learner.epochs=2", "algorithm=ppo, learner.epochs=4"],
        ),
        ([{}, {"learner": {"bonus": 1}}], [None, None], ["no learner.bonus", "learner.bonus=1"]),
        ([{}] * 4, ["old", "new", "old", None], ["old", "new", "old", "single runs"]),
        ([{}, {}], ["/a/idea", "/b/idea"], ["/a/idea", "/b/idea"]),
        ([{}, {}], ["a\nb", "c"], [r"a\nb", "c"]),
        (
            [{}, {"algorithm": "ppo"}, {"algorithm": "ppo"}],
            ["default", "old", "new"],
            ["algorithm=vtrace", "old: algorithm=ppo", "new: algorithm=ppo"],
        ),
    ],
)
def test_groups_are_named_by_what_tells_them_apart(changes, folders, names):
    settings = [Settings.model_validate({"game": "go5", "seed": seed, **each}) for seed, each in enumerate(changes)]
    paths = [folder and Path(folder) for folder in folders]
    assert group_names(settings, paths) == names
    assert group_names(settings[::-1], paths[::-1]) == names[::-1]


@pytest.mark.parametrize(("seeds", "length"), [(2, 5), (3, 12), (5, 150)])
def test_the_band_is_students_interval_over_the_moves_that_every_seed_spans(seeds, length):
    random = np.random.default_rng(seeds)
    curves = [Curve(random.integers(1, 99, length).cumsum() * 1.0, random.normal(size=length)) for _ in range(seeds)]
    points = across_seeds(curves, (-math.inf, math.inf))
    assert 2 <= len(points) <= MAX_POINTS
    assert points[0]["moves"] == max(curve.moves[0] for curve in curves)
    assert points[-1]["moves"] == min(curve.moves[-1] for curve in curves)
    pairs = [list(zip(curve.moves, curve.values, strict=True)) for curve in curves]
    for point in points:
        low, high = point["interval"]
        assert [low, point["mean"], high] == pytest.approx(slow_band(point["moves"], pairs))


def test_seeds_that_share_no_moves_have_no_mean():
    assert across_seeds([Curve(np.array([moves]), np.array([0.5])) for moves in (10.0, 11.0)], (0, 1)) == []


def test_a_late_evaluation_is_placed_at_its_checkpoints_moves(tmp_path):
    run = RunDirectory(tmp_path)
    run.write_status(Status(state="running", run_dir="", game="kuhn_poker", step=40, moves=1000))
    lines = [
        {"step": 10, "progress/moves": 100},
        {"step": 20, "progress/moves": 600},
        {"step": 12, "eval/random/score": 0.6, "eval/random/return": 0.3, "eval/random/stakes_vary": 1.0},
        {"step": 12, "eval/earlier/score": 0.5, "eval/self/score": 0.5},
        {"step": 30, "exact/exploitability": 0.2},
        {"step": 35, "exact/exploitability": math.nan},
        ["not league's"],
    ]
    run.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines) + '{"step": 40, "exact/exploi')
    (curves,) = read_curves([run], make_game("kuhn_poker").spec)
    assert {name: (curve.moves.tolist(), curve.values.tolist()) for name, curve in curves.items()} == {
        "score against random": ([200], [0.6]),
        "mean_return against random": ([200], [0.3]),
        "exploitability": ([800], [0.2]),
    }


def test_stopped_seeds_resume_as_one_experiment_and_compare(tmp_path):
    def stop_in_the_second(status):
        if status["run_dir"].endswith("seed-2"):
            raise KeyboardInterrupt

    folder, settings = tmp_path / "seeds", SMALL | {"evaluation.opponents": []}
    with pytest.raises(KeyboardInterrupt):
        train("catch", run_dir=folder, seeds=[1, 2, 3], on_status=stop_in_the_second, **TINY | {"settings": settings})
    first, second = RunDirectory.of_seeds(folder)
    assert second.read_status().outcome == "interrupted"
    finished = first.metrics.read_bytes()

    resumed = train(run_dir=folder, seeds=[1, 2, 3], resume=True)  # The third seed takes the others' settings.
    assert [run["outcome"] for run in resumed["runs"]] == ["finished"] * 3
    assert first.metrics.read_bytes() == finished
    assert [len(run.read_manifest().starts) for run in RunDirectory.of_seeds(folder)] == [1, 2, 1]

    report = compare(folder, games=2, out=tmp_path / "out")
    (group,) = report["groups"]
    assert [run["seed"] for run in report["runs"]] == [1, 2, 3]
    assert list(group["curves"]) == ["mean_return in training", "mean_return in evaluation"]
    above = draw(report, read_curves(RunDirectory.of_seeds(folder), make_game("catch").spec)).subfigs[0]
    assert "Band: 95% interval" in above.get_suptitle()
    for panel, points in zip(above.axes, group["curves"].values(), strict=True):
        drawn = {tuple(corner) for corner in panel.collections[0].get_paths()[0].vertices}
        assert drawn == {(point["moves"], end) for point in points for end in point["interval"]}


def test_every_seed_starts_from_the_checkpoint_that_latest_meant_at_first(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(runs / "default/seed-1", "runs/parent")
    report = train(init="latest", seeds=[1, 2], **TINY)
    inits = [run.read_manifest().settings.init for run in RunDirectory.of_seeds(Path(report["run_dir"]))]
    assert [Path(each).parents[1].name for each in inits] == ["parent", "parent"]


def test_a_new_seed_runs_no_code_that_only_the_other_seeds_name(runs):
    with pytest.raises(InputError, match=r"add --algorithm gone\.py:Idea"):
        train(run_dir=runs / "idea", seeds=[7], resume=True)


def test_a_single_run_is_kept_out_of_a_folder_of_seeds(runs):
    with pytest.raises(InputError, match="add --seeds with --resume"):
        train("tic_tac_toe", run_dir=runs / "default", resume=True, **TINY)
